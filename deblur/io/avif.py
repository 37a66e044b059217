"""AVIF: Pillow for the header and imagecodecs for the pixels, since Pillow cuts them to 8 bits."""

import io
import re
import struct
from pathlib import Path

import imagecodecs
from PIL.AvifImagePlugin import AvifImageFile

from . import cicp, pillow, tags
from .picture import Picture, stretched
from .series import Series

_TWELVE_BITS = 0x20  # a flag of the AV1 configuration


def read(path: Path, series: Series) -> Picture:
    data = path.read_bytes()
    metadata = pillow.describe(AvifImageFile(io.BytesIO(data)), "u2")
    properties = data[data.index(b"ipco") :]  # Those of the picture come before those of its alpha or gain map.
    pixels = imagecodecs.avif_decode(data)
    if pixels.itemsize > 1:
        twelve = properties[properties.index(b"av1C") + 6] & _TWELVE_BITS
        pixels = stretched(pixels, 4095 if twelve else 1023)
    if "icc" not in metadata:
        codes = re.search(rb"colrnclx(.{4})", properties, re.DOTALL)
        metadata = {"transfer": "srgb"} | metadata | (cicp.metadata(*struct.unpack(">HH", codes[1])) if codes else {})
    return tags.upright(Picture(pixels, "YXS"[: pixels.ndim], metadata))
