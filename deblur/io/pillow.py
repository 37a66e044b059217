"""What the formats that go through Pillow share."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageFile

from ..errors import DeblurError
from . import limits, tags
from .faults import animation
from .picture import Picture, present

_SHOWN = {"1": "L", "P": "RGB", "PA": "RGBA", "RGBX": "RGB", "YCbCr": "RGB"}


class WholeFile(io.BufferedReader):
    """A file that, once `strict`, fails at its end. A host program can tell Pillow to fill in what is missing."""

    strict = False

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if self.strict and size and not data:
            raise RuntimeError("the pixels end early")  # Pillow catches OSError and ValueError.
        return data


def decode(path: Path, plugin: Callable[[BinaryIO], ImageFile.ImageFile]) -> Picture:
    """Read with one of Pillow's plugins. `Image.open` would put its own size limit in place of ours."""
    with WholeFile(path) as file:
        image: Image.Image = plugin(file)
        metadata = describe(image)
        mode = shown_mode(image.mode, image.info)
        file.strict = True
        pixels = np.array(image if mode == image.mode else image.convert(mode))
    return tags.upright(Picture(pixels, "YXS"[: pixels.ndim], metadata))


def shown_mode(mode: str, info: dict[Any, Any]) -> str:
    """The mode in which values are grey or colours, and transparency is alpha."""
    if mode in ("LAB", "HSV"):
        raise DeblurError(f"its colours are stored as {mode}; convert it to RGB or grey")
    if "transparency" in info and mode in ("P", "L"):
        return "RGBA" if mode == "P" else "LA"
    return _SHOWN.get(mode, mode)


def describe(image: Image.Image, dtype: str = "u1") -> dict[str, Any]:
    """The metadata of an image whose header alone has been read, if it is a still of a size that can be held."""
    if image.format != "PSD" and getattr(image, "is_animated", False):  # A Photoshop file's frames are its layers.
        raise animation()
    bands = Image.getmodebands(shown_mode(image.mode, image.info))
    limits.check_in_memory((image.height, image.width, bands), dtype)
    return tagged(image.info) | present(cmyk=image.mode == "CMYK")


def tagged(info: dict[Any, Any]) -> dict[str, Any]:
    """Metadata from the `info` of Pillow, or of a library that copies its keys."""
    dpi = tuple(map(float, info.get("dpi", ())))
    metadata = present(
        icc=info.get("icc_profile"),
        exif=info.get("exif"),
        xmp=info.get("xmp"),
        dpi=dpi if all(0 < n < 65536 for n in dpi) else None,
    )
    if "exif" in metadata and "icc" not in metadata:
        metadata |= tags.exif_encoding(metadata["exif"])
    return metadata


def encode(file: BinaryIO, picture: Picture, name: str, **options: Any) -> None:
    mode = "CMYK" if picture.metadata.get("cmyk") else ("L", "LA", "RGB", "RGBA")[picture.samples - 1]
    image = Image.frombuffer(mode, picture.pixels.shape[1::-1], picture.pixels, "raw", mode, 0, 1)
    encoded = io.BytesIO()  # Given a real file, Pillow's C code writes to it and can miss a short write.
    image.save(encoded, name, **options)
    file.write(encoded.getbuffer())


def tag_options(picture: Picture, *, max_size: float, must_match: bool = False) -> dict[str, Any]:
    """Pillow's options for the profile, EXIF and XMP, less any block of more than `max_size` bytes."""
    exif, xmp = tags.exif_for(picture), picture.metadata.get("xmp", b"")
    exif = tags.EXIF_PREFIX + exif if 0 < len(exif) <= max_size else b""
    stated = tags.exif_encoding(exif) if exif else {}
    exif_suffices = all(stated.get(key) == picture.metadata.get(key) for key in ("icc", "transfer", "chromaticities"))
    return present(
        icc_profile=None if exif_suffices else tags.profile_for(picture, must_match=must_match, for_show=True),
        exif=exif,
        xmp=xmp if len(xmp) <= max_size - 23 else None,  # XMP's prefix is that much longer than EXIF's.
    )
