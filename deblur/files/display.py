"""From a file's values to the tones of a screen."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..io import SRGB, Picture
from ..io.curves import tone_mapped
from ..psf.field import Field, Kernel


def tones(picture: Picture, values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A photograph is shown as a viewer shows it. Other data, and a picture that would be black, are stretched."""
    if (curve := picture.curve) and curve.headroom > 1:
        top = picture.white or 1
        return lambda pixels: SRGB.encode(
            tone_mapped(curve.decode(np.nan_to_num(pixels / top)).clip(0), curve.headroom)
        )
    values = values[np.isfinite(values)]
    low, middle, bright, high = np.percentile(values, [0.05, 50, 99, 99.9]) if values.size else (0, 0, 0, 1)
    white, power = picture.white or 1, 1.0
    if (picture.curve or picture.white == 255) and bright > 0.15 * white:
        low, high = 0, white
    elif low < middle < low + 0.2 * (high - low):  # Bring the median up to a fifth.
        power = max(0.3, np.log(0.2) / np.log((middle - low) / (high - low)))
    return lambda pixels: np.nan_to_num((pixels - low) / (high - low or 1)).clip(0, 1) ** power


def psf_picture(psf: Kernel) -> np.ndarray:
    """In tones from 0 to 1. A field is its PSFs at three by three places, and a 3-D PSF its top and side views."""
    rows: list[list[Any]] = [[psf]]
    if isinstance(psf, Field):
        rows = [[psf.at((*[0.5] * (psf.ndim - 2), y, x)) for x in (0, 0.5, 1)] for y in (0, 0.5, 1)]
    elif psf.ndim == 3:
        rows = [[np.vstack([psf.max(0), np.zeros((1, psf.shape[2])), psf[:, psf.shape[1] // 2]])]]
    flat = [[each.sum(tuple(range(each.ndim - 2))).clip(0) for each in row] for row in rows]
    return np.block([[np.pad(np.sqrt(each / each.max()), 1) for each in row] for row in flat])
