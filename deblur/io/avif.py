"""AVIF: Pillow for the header and imagecodecs for the pixels, since Pillow cuts them to 8 bits."""

import io
import struct
from pathlib import Path

import imagecodecs
import numpy as np
from PIL.AvifImagePlugin import AvifImageFile

from . import boxes, cicp, extras, pillow, tags
from .faults import cut_off
from .picture import Picture, present, stretched
from .series import Series

_TWELVE_BITS = 0x20  # a flag of the AV1 configuration


def read(path: Path, series: Series) -> Picture:
    data = path.read_bytes()
    metadata = pillow.describe(AvifImageFile(io.BytesIO(data)), "u2")
    properties, pixels = boxes.primary_properties(data), imagecodecs.avif_decode(data)
    if pixels.itemsize > 1:  # A picture's configuration, or that of its tiles, comes before its alpha's.
        twelve = data[data.index(b"av1C", data.index(b"ipco")) + 6] & _TWELVE_BITS
        pixels = stretched(pixels, 4095 if twelve else 1023)
    if aperture := dict(properties).get(b"clap"):
        pixels = _cropped(pixels, aperture)
    codes = next((body for name, body in properties if name == b"colr" and body.startswith(b"nclx")), bytes(8))
    metadata = cicp.beside_profile(metadata, *struct.unpack_from(">HH", codes, 4))
    has_map = b"tmap" in boxes.child(data, b"ftyp")
    metadata |= present(notes=extras.note(metadata.get("xmp", b"") + b"GainMap" * has_map))
    # The container alone says how to turn the picture, and Pillow has put that in its EXIF.
    return tags.upright(Picture(pixels, "YXS"[: pixels.ndim], metadata), None if "exif" in metadata else 1)


def _cropped(pixels: np.ndarray, aperture: bytes) -> np.ndarray:
    """libavif leaves this to its caller. The box has a size, and its centre's offset, as fractions."""
    numbers = struct.unpack(">8i", aperture)
    width, height, right, down = (top / bottom for top, bottom in zip(numbers[::2], numbers[1::2], strict=True))
    size = np.rint([height, width]).astype(int)
    start = np.floor((pixels.shape[:2] - size) / 2 + (down, right)).astype(int)
    if size.min() < 1 or start.min() < 0 or (start + size > pixels.shape[:2]).any():
        raise cut_off("its clean aperture lies outside its picture")
    return np.ascontiguousarray(pixels[*map(slice, start, start + size)])
