"""Arrays inside a record: PSFs in float32 and masks in bits, deflated and in base 64."""

import base64
import math
import zlib
from typing import Any

import numpy as np

from ..psf.field import Field, Kernel

_MOST_STORED = 1 << 20  # bytes, once deflated. Anything larger is left out of the record.
_MOST_BYTES = 1 << 27  # once inflated


def pack(array: Kernel, among: int = 1) -> dict[str, Any] | None:
    """A PSF, a field or a boolean mask as plain data; None if it is too large, alone or `among` so many."""
    values = array.psfs if isinstance(array, Field) else array
    kind = "field" if isinstance(array, Field) else "mask" if values.dtype == bool else "psf"
    raw = (np.packbits(values) if kind == "mask" else values.astype("<f4")).tobytes()
    if len(raw) > _MOST_BYTES or len(packed := zlib.compress(raw)) > _MOST_STORED * min(1, 3 / among):
        return None
    return {"kind": kind, "shape": list(values.shape), "data": base64.b64encode(packed).decode()}


def unpack(stored: dict[str, Any]) -> Kernel:
    """Damage raises ValueError, TypeError, KeyError or zlib.error."""
    kind, shape = stored["kind"], stored["shape"]
    if (
        kind not in ("psf", "field", "mask")
        or not 0 < len(shape) < 9
        or not all(type(n) is int and n > 0 for n in shape)
    ):
        raise ValueError("an array has no kind or shape")
    count = math.prod(shape)
    if (size := -(-count // 8) if kind == "mask" else 4 * count) > _MOST_BYTES:
        raise ValueError("an array is too large")
    inflater = zlib.decompressobj()
    raw = inflater.decompress(base64.b64decode(stored["data"], validate=True), size + 1)
    if len(raw) != size or not inflater.eof:
        raise ValueError("an array is not of its stated size")
    if kind == "mask":
        return np.unpackbits(np.frombuffer(raw, "u1"), count=count).view(bool).reshape(shape)
    values = np.frombuffer(raw, "<f4").reshape(shape).astype(float)
    return Field(values) if kind == "field" else values
