"""WebP, always written losslessly."""

import io
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np

from . import limits, pillow, records, tags
from .faults import animation, cut_off
from .picture import Picture
from .series import Series

_TAGS = {b"ICCP": "icc_profile", b"EXIF": "exif", b"XMP ": "xmp"}
_RECORD = b"dblr"


def read(path: Path, series: Series) -> Picture:
    """Not through Pillow, which would obey a host program's limit on pixels."""
    data = path.read_bytes()
    chunks = dict(_chunks(data))
    if b"ANMF" in chunks:
        raise animation()
    limits.check_in_memory((*_size(chunks), 4), "u1")
    metadata = pillow.tagged({key: chunks.get(kind) for kind, key in _TAGS.items()})
    metadata |= records.parsed(chunks.get(_RECORD))
    return tags.upright(Picture(imagecodecs.webp_decode(data), "YXS", metadata))


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    start, end = 12, 8 + int.from_bytes(data[4:8], "little")
    if end > len(data):
        raise cut_off()
    while start + 8 <= end:
        kind, size = struct.unpack_from("<4sI", data, start)
        yield kind, data[start + 8 : start + 8 + size]
        start += 8 + size + size % 2


def _size(chunks: dict[bytes, bytes]) -> tuple[int, int]:
    """The height and width, which have 14 bits each (RFC 9649)."""
    if b"VP8L" in chunks:
        bits = int.from_bytes(chunks[b"VP8L"][1:5], "little")
        return (bits >> 14) % 2**14 + 1, bits % 2**14 + 1
    width, height = struct.unpack_from("<HH", chunks[b"VP8 "], 6)
    return height % 2**14, width % 2**14


def write(file: BinaryIO, picture: Picture) -> None:
    if picture.samples < 3:  # WebP has no grey.
        pixels = np.atleast_3d(picture.pixels).take([0, 0, 0, 1][: picture.samples + 2], axis=2)
        picture = Picture(pixels, "YXS", picture.metadata)
    options = pillow.tag_options(picture, max_size=math.inf, must_match=True)
    pillow.encode(encoded := io.BytesIO(), picture, "WEBP", lossless=True, exact=True, **options)
    chunks = dict(_chunks(encoded.getvalue()))
    if record := records.text_of(picture):  # Only the extended layout may have other chunks.
        has_alpha = chunks[b"VP8L"][4] & 0x10
        sides = b"".join((n - 1).to_bytes(3, "little") for n in _size(chunks)[::-1])
        chunks = {b"VP8X": struct.pack("<I", has_alpha) + sides} | chunks | {_RECORD: record}
    body = b"".join(struct.pack("<4sI", kind, len(data)) + data + bytes(len(data) % 2) for kind, data in chunks.items())
    file.writelines([struct.pack("<4sI4s", b"RIFF", 4 + len(body), b"WEBP"), body])
