"""JPEG 2000: Pillow for the header and imagecodecs for the pixels, since Pillow cuts colour to 8 bits."""

import io
import re
from pathlib import Path

import imagecodecs
from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

from . import pillow
from .picture import Picture, at_depth
from .series import Series

_DEPTH = 42  # bytes from the start of the code stream to the first component's depth (ITU-T T.800, A.5.1)
_SRGB = b"\x10", b"\x11", b"\x12"  # the codes of sRGB, of grey with its curve, and of sYCC


def read(path: Path, series: Series) -> Picture:
    data = path.read_bytes()
    start = data.index(b"\xff\x4f\xff\x51")
    bits = data[start + _DEPTH] % 128 + 1
    metadata = pillow.describe(Jpeg2KImageFile(io.BytesIO(data)), "u1" if bits <= 8 else "u2")
    if colour := re.search(rb"(.{4})colr(.)..", data[:start], re.DOTALL):
        body = data[colour.end() : colour.start() + int.from_bytes(colour[1])]
        if colour[2] != b"\1":
            metadata["icc"] = body
        elif bits <= 8 and body[3:] in _SRGB:  # A file has to name some colour space, even if it holds measurements.
            metadata["transfer"] = "srgb"
    return at_depth(imagecodecs.jpeg2k_decode(data, planar=False), 2**bits - 1, metadata)
