"""JPEG. The first frame of an MPO is a whole JPEG, and is read as one."""

import io
import re
import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from . import extras, jpeg_scans, pillow, previews, records, tags
from .picture import Picture, at_depth, present
from .series import Series

_MAX_EXIF = 65527  # A segment's length field counts itself and the prefix too.
_MARKER, _SCAN, _APP13 = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])"), 0xDA, 0xED
_APP15, _OURS = 0xEF, b"deblur\0"  # The record lies in as many of these segments as it needs.
_PER_SEGMENT = 65000
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_MPF_ENTRIES, _MPF_PREVIEW = 0xB002, 1


def read(path: Path, series: Series) -> Picture:
    stream = jpeg_scans.parse(path.read_bytes())
    image = JpegImageFile(io.BytesIO(stream.header_at_8_bits))  # Pillow gives up on any other depth.
    metadata = pillow.describe(image, "u1" if stream.bits <= 8 else "u2") | present(
        jpeg_comment=image.info.get("comment"),
        jpeg_photoshop=previews.out_of_photoshop([body for name, body in image.applist if name == "APP13"]),
        notes=_left_out(image, stream),
    )
    parts = [body.removeprefix(_OURS) for name, body in image.applist if name == "APP15" and body.startswith(_OURS)]
    metadata |= records.parsed(b"".join(parts) if parts else None)
    pixels = jpeg_scans.decode(stream, image.mode)
    if image.mode == "CMYK":  # Photoshop stores inks inverted, and all others follow it.
        np.subtract(2**stream.bits - 1, pixels, out=pixels)
    return tags.upright(at_depth(pixels, 2**stream.bits - 1, metadata))


def _left_out(image: JpegImageFile, stream: jpeg_scans.Stream) -> list[str]:
    """Cameras append previews, which an MPF index lists as such. They are not worth a word."""
    kinds = []
    with tags.lenient():
        index = tags.parse(image.info["mp"])
        kinds = [kind >> 16 & 0xFF for (kind,) in struct.iter_unpack(f"{index.endian}I12x", index[_MPF_ENTRIES])][1:]
    names = b"".join(body for _, body in image.applist if body.startswith((b"http://ns.adobe.com/x", b"urn:")))
    has_more = stream.appended > 0 and set(kinds) != {_MPF_PREVIEW}
    return extras.note(names, has_more or b"HasExtendedXMP" in names)


def write(file: BinaryIO, picture: Picture) -> None:
    metadata = picture.metadata
    options = present(
        dpi=metadata.get("dpi"), comment=metadata.get("jpeg_comment"), extra=_captions_and_record(picture)
    )
    options |= pillow.tag_options(picture, max_size=_MAX_EXIF)
    # Chroma subsampling would blur the colour edges that were just restored.
    pillow.encode(file, picture, "JPEG", quality=95, subsampling="4:4:4", **options)


def with_record(data: bytes, picture: Picture) -> bytes:
    """A JPEG's own coded pixels and tags, with the picture's record. As in `write`, no other picture comes along."""
    data, start, kept = jpeg_scans.parse(data).data, 2, list[bytes]()
    while (marker := _MARKER.search(data, start)) and (code := marker[1][0]) != _SCAN:
        start = marker.end() + max(2, int.from_bytes(data[marker.end() : marker.end() + 2]))
        if body := _kept(code, data[marker.end() + 2 : start]):
            kept.append(_segment(code, body))
    kept.insert(
        next(k for k, segment in enumerate(kept) if segment[1] not in (0xE0, 0xE1)), _captions_and_record(picture)
    )
    return b"".join([data[:2], *kept, data[start:], b"\xff\xd9"])


def _kept(code: int, body: bytes) -> bytes:
    if not 0xE0 <= code <= _APP15 or body.startswith((b"ICC_PROFILE\0", b"Adobe")):
        return body
    if body.startswith(b"JFIF\0"):
        return body[:12] + bytes(2)  # the size of its thumbnail
    if body.startswith(tags.EXIF_PREFIX):
        return tags.EXIF_PREFIX + previews.out_of_exif(body.removeprefix(tags.EXIF_PREFIX))
    xmp = extras.unclaimed(body.removeprefix(_XMP)) if body.startswith(_XMP) else b""
    return _XMP + xmp if 0 < len(xmp) <= _MAX_EXIF - 23 else b""


def _captions_and_record(picture: Picture) -> bytes:
    text = records.text_of(picture)
    parts = (_segment(_APP15, _OURS + text[at : at + _PER_SEGMENT]) for at in range(0, len(text), _PER_SEGMENT))
    return b"".join([*(_segment(_APP13, body) for body in picture.metadata.get("jpeg_photoshop", ())), *parts])


def _segment(code: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, code, len(body) + 2) + body
