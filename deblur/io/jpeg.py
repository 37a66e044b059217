"""JPEG. The first frame of an MPO is a whole JPEG, and is read as one."""

import io
import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from . import jpeg_scans, pillow, records, tags
from .picture import Picture, at_depth, present
from .series import Series

_MAX_EXIF = 65527  # A segment's length field counts itself and the prefix too.
_APP15, _OURS = 0xEF, b"deblur\0"  # The record lies in as many of these segments as it needs.
_PER_SEGMENT = 65000


def read(path: Path, series: Series) -> Picture:
    stream = jpeg_scans.parse(path.read_bytes())
    image = JpegImageFile(io.BytesIO(stream.header_at_8_bits))  # Pillow gives up on any other depth.
    metadata = pillow.describe(image, "u1" if stream.bits <= 8 else "u2") | present(
        jpeg_comment=image.info.get("comment"),
        jpeg_photoshop=[body for name, body in image.applist if name == "APP13"],
    )
    parts = [body.removeprefix(_OURS) for name, body in image.applist if name == "APP15" and body.startswith(_OURS)]
    metadata |= records.parsed(b"".join(parts) if parts else None)
    pixels = jpeg_scans.decode(stream, image.mode)
    if image.mode == "CMYK":  # Photoshop stores inks inverted, and all others follow it.
        np.subtract(2**stream.bits - 1, pixels, out=pixels)
    return tags.upright(at_depth(pixels, 2**stream.bits - 1, metadata))


def write(file: BinaryIO, picture: Picture) -> None:
    metadata = picture.metadata
    captions = (struct.pack(">HH", 0xFFED, len(b) + 2) + b for b in metadata.get("jpeg_photoshop", ()))
    extra = b"".join(captions) + _record_segments(picture)
    options = present(dpi=metadata.get("dpi"), comment=metadata.get("jpeg_comment"), extra=extra)
    options |= pillow.tag_options(picture, max_size=_MAX_EXIF)
    # Chroma subsampling would blur the colour edges that were just restored.
    pillow.encode(file, picture, "JPEG", quality=95, subsampling="4:4:4", **options)


def with_record(data: bytes, picture: Picture) -> bytes:
    """A JPEG's own bytes, with the picture's record in place of any that they had.

    JFIF and EXIF must come first. The record goes straight after them, since an MPO's offsets count from a later
    segment and must not be moved apart from it.
    """
    segments, start = [], 2
    while data[start] == 0xFF and 0xE0 <= data[start + 1] <= _APP15:
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if data[start + 1] != _APP15 or not data.startswith(_OURS, start + 4):
            segments.append(data[start:end])
        start = end
    leading = next((k for k, segment in enumerate(segments) if segment[1] > 0xE1), len(segments))
    return b"".join([data[:2], *segments[:leading], _record_segments(picture), *segments[leading:], data[start:]])


def _record_segments(picture: Picture) -> bytes:
    text = records.text_of(picture)
    parts = (_OURS + text[start : start + _PER_SEGMENT] for start in range(0, len(text), _PER_SEGMENT))
    return b"".join(struct.pack(">BBH", 0xFF, _APP15, len(part) + 2) + part for part in parts)
