"""The long tail of 8-bit formats, through imageio."""

from pathlib import Path

import imageio.v3 as imageio
from PIL import Image

from ..errors import DeblurError
from . import limits, pillow, tags
from .picture import Picture, present
from .series import Series


def read(path: Path, series: Series) -> Picture:
    with pillow.WholeFile(path) as file:  # imageio would take a name for a URL, or for a place in a zip archive.
        try:
            reader = imageio.imopen(file, "r", plugin="pillow")
        except OSError as error:
            if isinstance(error.__cause__, Image.DecompressionBombError):
                raise DeblurError("it has more pixels than Pillow allows; convert it to TIFF") from error
            raise
        with reader:
            info = reader.metadata(index=0)
            mode = pillow.shown_mode(info["mode"], info)
            limits.check_in_memory((*info["shape"][::-1], Image.getmodebands(mode)), "u1")
            file.strict = True
            pixels = reader.read(index=0, mode=mode)
    metadata = pillow.tagged(info) | present(cmyk=mode == "CMYK")
    return tags.upright(Picture(pixels, "YXS"[: pixels.ndim], metadata))
