"""SER, the video of planetary cameras: a header and raw frames (Hahn, "SER format description, version 3", 2014)."""

import struct
from pathlib import Path

import numpy as np

from ..errors import DeblurError
from .faults import cut_off
from .lazy import RawArray, reordered
from .picture import Picture, present
from .series import Series

_HEADER = struct.Struct("<18x6i136x")
_RGB, _BGR, _MOSAICS = 100, 101, {0: None, 8: "RGGB", 9: "GRBG", 10: "GBRG", 11: "BGGR"}


def read(path: Path, series: Series) -> Picture:
    with path.open("rb") as file:
        colour, _, width, height, bits, count = _HEADER.unpack(file.read(_HEADER.size))
    if min(width, height, count) < 1 or not 1 <= bits <= 16:
        raise cut_off("its header is not valid")
    if colour not in (_RGB, _BGR, *_MOSAICS):
        raise DeblurError(f"its colour code is {colour}, which is neither grey, RGB nor a Bayer mosaic; save it as RGB")
    shape = (count, height, width, *[3] * (colour >= _RGB))
    # Most programs set the flag for the byte order against the format's text, so the smoother rows decide.
    orders = [RawArray(path, _HEADER.size, shape, stored) for stored in (["<u2", ">u2"] if bits > 8 else ["u1"])]
    pixels = min(
        orders, key=lambda each: abs(np.diff(each[:1, height // 2 : height // 2 + 8].astype(int), axis=2)).sum()
    )
    metadata = present(bayer=_MOSAICS.get(colour))
    return Picture(reordered(pixels, [2, 1, 0]) if colour == _BGR else pixels, "TYXS"[: len(shape)], metadata)
