"""PBM, PGM, PPM, PAM and PFM, through netpbmfile, since Pillow cuts their colour to 8 bits."""

from pathlib import Path

import numpy as np
from netpbmfile import NetpbmFile

from . import limits
from .faults import animation
from .picture import Picture, at_depth, present
from .series import Series


def read(path: Path, series: Series) -> Picture:
    with path.open("rb") as file, NetpbmFile(file) as image:
        limits.check_in_memory(image.shape, image.dtype)
        if image.frames > 1 and image.frames * image.height * image.width > 64:  # Else they are blanks at the end.
            raise animation()
        pixels = image.asarray().reshape(-1, image.height, image.width, image.depth)[0]
        pixels = (pixels if image.depth > 1 else pixels[..., 0]).astype(pixels.dtype.newbyteorder("="))
    if pixels.dtype.kind == "f":
        return Picture(np.ascontiguousarray(pixels[::-1]), "YXS"[: pixels.ndim])  # PFM starts at the bottom.
    if pixels.dtype == bool:
        return Picture(np.uint8(255) * ~pixels, "YX")  # 1 is ink.
    kind = image.tupltype.upper()
    metadata = present(cmyk=kind.startswith("CMYK")) | {"alpha": kind.endswith("_ALPHA")}
    return at_depth(pixels, image.maxval, metadata)
