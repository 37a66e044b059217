"""What the priors must know of a whole image: its contrast, its colours and its background."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter, uniform_filter

from ..problem import Statistics

_WHITE = 0.0142  # what `_coarse_noise` measures of white noise


def known(values: np.ndarray) -> np.ndarray:
    """A sample of the finite values of (crops, colours, ...)."""
    pixels = np.moveaxis(values, 1, 0).reshape(values.shape[1], -1)
    pixels = pixels[:, :: 1 + pixels.shape[1] // 200_000]
    return pixels[np.isfinite(pixels)] if np.isfinite(pixels).any() else values[np.isfinite(values)]


def measure(values: np.ndarray) -> tuple[Statistics, bool]:
    """Those of (crops, colours, ...) with NaN for missing pixels, and whether the values are sparse."""
    statistics = replace(Statistics.of(known(values)), colours=values.shape[1])
    sky = _sky(values, statistics.floor)
    statistics = replace(statistics, palette=_palette(values) if statistics.colours > 1 else None, sky=sky or 0.0)
    return replace(
        statistics, colour_noise=_colour_noise(values, statistics), redness=_coarse_noise(values)
    ), sky is not None


def _coarse_noise(values: np.ndarray) -> float:
    """From how sharp the hollows of the smoothed values are. Stars, however crowded, leave only shallow ones."""
    if values.ndim != 4 or min(values.shape[2:]) < 24:
        return 1.0
    some = np.concatenate(values[:: 1 + len(values) // 4, :1, :160, :160])
    smooth = gaussian_filter(some, 0.8, axes=(1, 2))
    middle, around = (
        smooth[:, 1:-1, 1:-1],
        [smooth[:, 2:, 1:-1], smooth[:, :-2, 1:-1], smooth[:, 1:-1, 2:], smooth[:, 1:-1, :-2]],
    )
    hollows, finest = (sum(around) - 4 * middle)[middle < np.min(around, 0)], abs(np.diff(np.diff(some, 4, 1), 4, 2))
    if not hollows.size or not (finest := finest[finest > 0]).size:
        return 1.0
    return float(np.clip(np.percentile(hollows, 25) / np.median(finest) / _WHITE, 1, 30))


def _colour_noise(values: np.ndarray, statistics: Statistics) -> float:
    if statistics.colours == 1 or min(values.shape[2:]) < 3:
        return 1.0
    some = values[:: 1 + values.size // 400_000]
    planes = statistics.mixed(np.concatenate(some)).reshape(some.shape)
    finest = np.nan_to_num(abs(np.diff(np.diff(planes, 2, -1), 2, -2)))
    return float(finest[:, 1:].mean() / (finest[:, 0].mean() or 1))


def _sky(values: np.ndarray, floor: float) -> float | None:
    """The level of the background, if nearly everything is close to it and a little stands far above."""
    filled = np.where(np.isfinite(values), values, floor)
    smooth = uniform_filter(filled, 3, axes=range(2, values.ndim))[np.isfinite(values)]
    if smooth.size < 100:
        return None
    sky, low, middle, high = np.percentile(smooth[:: 1 + smooth.size // 50_000], [2, 5, 50, 75])
    light = max(np.mean(np.maximum(smooth - middle, 0) ** 2) ** 0.5, (smooth.max() - middle) / 5 - (high - low) * 2)
    return float(sky) if light > 2 * (high - low) else None


def _palette(values: np.ndarray) -> np.ndarray:
    """The principal directions of the changes in colour from pixel to pixel, at a few pixels' distance.

    Each points to the brighter side.
    """
    step = min(4, values.shape[-1] - 1) or 1
    changes = np.nan_to_num(np.moveaxis(values[..., step:] - values[..., :-step], 1, 0)).reshape(values.shape[1], -1)
    directions = np.linalg.eigh(np.einsum("an,bn->ab", changes, changes, dtype=float))[1].T[::-1]
    return np.copysign(1, directions.sum(1, keepdims=True)).astype("f4") * directions.astype("f4")
