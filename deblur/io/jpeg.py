"""JPEG. The first frame of an MPO is a whole JPEG, and is read as one."""

import struct
from pathlib import Path
from typing import BinaryIO

from PIL.JpegImagePlugin import JpegImageFile

from . import pillow
from .picture import Picture, present

_MAX_EXIF = 65527  # A segment's length field counts itself and the prefix too.


def read(path: Path) -> Picture:
    return pillow.decode(path, JpegImageFile)


def write(file: BinaryIO, picture: Picture) -> None:
    metadata = picture.metadata
    captions = (struct.pack(">HH", 0xFFED, len(b) + 2) + b for b in metadata.get("jpeg_photoshop", ()))
    options = present(dpi=metadata.get("dpi"), comment=metadata.get("jpeg_comment"), extra=b"".join(captions))
    options |= pillow.tag_options(picture, max_size=_MAX_EXIF)
    # Chroma subsampling would blur the colour edges that were just restored.
    pillow.encode(file, picture, "JPEG", quality=95, subsampling="4:4:4", **options)
