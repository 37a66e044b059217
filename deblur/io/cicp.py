"""The colour codes of ITU-T H.273, which PNG calls cICP, and HEIF and AVIF call nclx."""

from typing import Any

import numpy as np

from .picture import present

_D65, _C = (0.3127, 0.3290), (0.310, 0.316)
_P3 = 0.680, 0.320, 0.265, 0.690, 0.150, 0.060
_PRIMARIES = {  # x, y of white, R, G, B. Code 1 is sRGB's, which is what no statement means.
    4: (*_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    **dict.fromkeys((6, 7), (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)),
    8: (*_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
    22: (*_D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
_TRANSFERS: dict[int, str | float] = {
    **dict.fromkeys((1, 6, 11, 12, 14, 15), "bt709"),
    4: 2.2,
    5: 2.8,
    8: 1.0,
    13: "srgb",
    16: "pq",
    18: "hlg",
}


def metadata(primaries: int, transfer: int) -> dict[str, Any]:
    """The entries for two codes. One that is unknown or says "unspecified" gives none."""
    return present(chromaticities=_PRIMARIES.get(primaries), transfer=_TRANSFERS.get(transfer))


def full_range(pixels: np.ndarray) -> np.ndarray:
    """Pixels in video's narrow range, where 8-bit black is 16 and white 235, stretched over their type. Alpha stays."""
    top = np.iinfo(pixels.dtype).max
    levels = (np.arange(top + 1) * 256 / (top + 1) - 16) / 219
    colours = np.atleast_3d(pixels)[..., : 3 if pixels.ndim == 3 and pixels.shape[-1] > 2 else 1]
    colours[...] = np.rint(top * levels.clip(0, 1)).astype(pixels.dtype)[colours]
    return pixels
