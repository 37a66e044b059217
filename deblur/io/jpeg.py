"""JPEG. The first frame of an MPO is a whole JPEG, and is read as one."""

import io
import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from . import jpeg_scans, pillow, tags
from .picture import Picture, at_depth, present
from .series import Series

_MAX_EXIF = 65527  # A segment's length field counts itself and the prefix too.


def read(path: Path, series: Series) -> Picture:
    stream = jpeg_scans.parse(path.read_bytes())
    image = JpegImageFile(io.BytesIO(stream.header_at_8_bits))  # Pillow gives up on any other depth.
    metadata = pillow.describe(image, "u1" if stream.bits <= 8 else "u2") | present(
        jpeg_comment=image.info.get("comment"),
        jpeg_photoshop=[body for name, body in image.applist if name == "APP13"],
    )
    pixels = jpeg_scans.decode(stream, image.mode)
    if image.mode == "CMYK":  # Photoshop stores inks inverted, and all others follow it.
        np.subtract(2**stream.bits - 1, pixels, out=pixels)
    return tags.upright(at_depth(pixels, 2**stream.bits - 1, metadata))


def write(file: BinaryIO, picture: Picture) -> None:
    metadata = picture.metadata
    captions = (struct.pack(">HH", 0xFFED, len(b) + 2) + b for b in metadata.get("jpeg_photoshop", ()))
    options = present(dpi=metadata.get("dpi"), comment=metadata.get("jpeg_comment"), extra=b"".join(captions))
    options |= pillow.tag_options(picture, max_size=_MAX_EXIF)
    # Chroma subsampling would blur the colour edges that were just restored.
    pillow.encode(file, picture, "JPEG", quality=95, subsampling="4:4:4", **options)
