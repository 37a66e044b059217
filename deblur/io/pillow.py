"""What JPEG, BMP and WebP share, since Pillow decodes all three."""

import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageFile

from . import limits, tags
from .faults import animation
from .picture import Picture, present


def decode(path: Path, plugin: Callable[[BinaryIO], ImageFile.ImageFile]) -> Picture:
    """Read with one of Pillow's plugins. `Image.open` would put its own size limit in place of ours."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # Damaged EXIF only warns.
        image: Image.Image = plugin(file)
        if getattr(image, "is_animated", False):
            raise animation()
        mode = {"1": "L", "P": "RGB", "RGBX": "RGB"}.get(image.mode, image.mode)
        limits.check_in_memory((image.height, image.width, Image.getmodebands(mode)), np.uint8)
        pixels = np.array(image if mode == image.mode else image.convert(mode))
        info, dpi = image.info, tuple(map(float, image.info.get("dpi", ())))
        metadata = present(
            icc=info.get("icc_profile"),
            exif=info.get("exif"),
            xmp=info.get("xmp"),
            dpi=dpi if all(0 < n < 65536 for n in dpi) else None,
            jpeg_comment=info.get("comment"),
            jpeg_photoshop=[b for name, b in getattr(image, "applist", ()) if name == "APP13"],
            cmyk=mode == "CMYK",
        )
        if "exif" in metadata and "icc" not in metadata:
            metadata |= tags.exif_encoding(metadata["exif"])
        orientation = tags.orientation(metadata.get("exif", b""))
        if orientation is None and "xmp" in metadata:
            orientation = tags.xmp_orientation(metadata["xmp"])
    return tags.upright(Picture(pixels, "YXS"[: pixels.ndim], metadata), orientation)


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
    stated = tags.exif_encoding(exif).get("transfer") if exif else None
    exif_suffices = "icc" not in picture.metadata and stated == picture.metadata.get("transfer")
    return present(
        icc_profile=None if exif_suffices else tags.profile_for(picture, must_match=must_match),
        exif=exif,
        xmp=xmp if len(xmp) <= max_size - 23 else None,  # XMP's prefix is that much longer than EXIF's.
    )
