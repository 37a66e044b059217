"""Hot and dead pixels and cosmic rays: what is sharper than anything that the blur could have made.

Sharpness is what stands out at a pixel, over how busy its surroundings are once that is taken away. It does not
grow with brightness, so the brightest star is no sharper than the PSF itself, which sets the limits.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..backend import compiled, threads
from ..noise import Noise

_REACH = 4
_LEAST = 4.0, 5.0  # limits for a lone pixel and for a track, above the sharpness of a star two pixels wide
_MARGIN = 2.0  # over the PSF's own sharpness
_DEVIATIONS = 8.0  # of the noise, which an outlier must exceed
_SHARE = 0.04  # of the image's range, likewise


@dataclass(frozen=True)
class Screen:
    """The test for outliers in one image."""

    lone: float
    track: float
    floor: float
    white: float  # Where the surroundings are clipped, the mere tip of something dark looks thin.
    noise: Noise

    @classmethod
    def of(cls, psf: np.ndarray, noise: Noise, values: np.ndarray, white: float) -> "Screen":
        """For an image with this PSF and noise, a sample of its values, and the value at which they are clipped."""
        planes = np.atleast_2d(psf).reshape(-1, *np.atleast_2d(psf).shape[-2:])
        point = np.pad(planes[planes.max((1, 2)).argmax()], 2 * _REACH).astype("f4")
        across = ndimage.correlate1d(point, _HALF_STEP, 1)
        points = np.stack([point, across, *(ndimage.correlate1d(each, _HALF_STEP, 0) for each in (point, across))])
        lone, track = np.maximum(_MARGIN * np.array(_sharpest(points, 0.05 * point.max())), _LEAST)
        return cls(lone, track, _SHARE * float(np.ptp(np.percentile(values, [1, 99]))), white, noise)

    def find(self, planes: np.ndarray) -> np.ndarray:
        """Where the outliers are, in float32 planes with no missing values."""
        found = np.zeros(planes.shape, bool)
        if planes.ndim > 2 and min(planes.shape[-2:]) > _REACH:
            flat = planes.reshape(-1, *planes.shape[-2:])
            padded, rows = np.pad(flat, [(0, 0), (_REACH,) * 2, (_REACH,) * 2], "reflect"), len(flat) * flat.shape[1]
            limits = self.lone, self.track, self.floor, self.white, self.noise.sigma, self.noise.gain, self.noise.offset
            threads.split(_screen, rows, planes.size // 4, padded, found.reshape(flat.shape), *map(float, limits))
        return found


_HALF_STEP = np.array([3, -25, 150, 150, -25, 3]) / 256  # interpolates between pixels, where stars lie too


@compiled
def _curl(p: np.ndarray, y: int, x: int) -> float:
    """The second difference along both axes: a lone pixel's whole excess, and nothing of a straight edge."""
    sides = p[y - 1, x] + p[y + 1, x] + p[y, x - 1] + p[y, x + 1]
    corners = p[y - 1, x - 1] + p[y - 1, x + 1] + p[y + 1, x - 1] + p[y + 1, x + 1]
    return np.float64(p[y, x]) - sides / 2 + corners / 4


@compiled
def _around_lone(p: np.ndarray, y: int, x: int, excess: float) -> float:
    """The largest excess of a neighbour, once this pixel's is taken away."""
    most = 0.0
    for i in range(-1, 2):
        for j in range(-1, 2):
            most = max(most, abs(_curl(p, y + i, x + j) - excess * (-0.5) ** (abs(i) + abs(j))))
    return most


@compiled
def _opened(p: np.ndarray, y: int, x: int, sign: float) -> float:
    """The value without whatever is too thin to hold a cross of five pixels: bright things, or for -1 dark ones."""
    best = -np.inf
    for v, u in (y, x), (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1):
        best = max(
            best, min(sign * p[v, u], sign * p[v - 1, u], sign * p[v + 1, u], sign * p[v, u - 1], sign * p[v, u + 1])
        )
    return sign * best


@compiled
def _around_track(p: np.ndarray, y: int, x: int, sign: float, enough: float) -> float:
    """The range of the opened values around a pixel, or as much of it as exceeds `enough`."""
    low, high = np.inf, -np.inf
    for i in range(-2, 3):
        for j in range(-2, 3):
            value = _opened(p, y + i, x + j, sign)
            low, high = min(low, value), max(high, value)
            if high - low > enough:
                return high - low
    return high - low


@compiled
def _sharpest(points: np.ndarray, floor: float) -> tuple[float, float]:
    lone = track = 0.0
    for p in points:
        for y in range(_REACH, p.shape[0] - _REACH):
            for x in range(_REACH, p.shape[1] - _REACH):
                if p[y, x] > floor:
                    excess, top = _curl(p, y, x), p[y, x] - _opened(p, y, x, 1.0)
                    if abs(excess) > floor:
                        lone = max(lone, abs(excess) / _around_lone(p, y, x, excess))
                    if top > floor:
                        track = max(track, top / _around_track(p, y, x, 1.0, np.inf))
    return lone, track


@compiled
def _screen(
    first: int, last: int, planes: np.ndarray, found: np.ndarray, lone: float, track: float,
    floor: float, white: float, sigma: float, gain: float, offset: float,
) -> None:  # fmt: skip
    least, width = max(floor, _DEVIATIONS * sigma), found.shape[2]
    bends = np.empty(width, np.float32)
    for row in range(first, last):
        k, y = row // found.shape[1], row % found.shape[1] + _REACH
        p = planes[k]
        above, left, here, right, below = p[y - 1, _REACH:], p[y, 3:], p[y, _REACH:], p[y, 5:], p[y + 1, _REACH:]
        for i in range(width):
            bends[i] = max(abs(here[i] + here[i] - left[i] - right[i]), abs(here[i] + here[i] - above[i] - below[i]))
        for i in range(width):
            if bends[i] <= least:
                continue
            x, value = i + _REACH, p[y, i + _REACH]
            mirrored = 1 + (i in (0, width - 1) or y - _REACH in (0, found.shape[1] - 1))  # It makes a slope a ridge.
            for test in range(3):
                sign = 1.0 if test == 1 else -1.0
                excess = value - _opened(p, y, x, sign) if test else _curl(p, y, x)
                size, base = abs(excess), value - excess
                if size < least or size**2 < _DEVIATIONS**2 * (sigma**2 + gain * (base + excess / 2 - offset)):
                    continue
                if base > white:
                    continue
                around = _around_track(p, y, x, sign, size / track) if test else _around_lone(p, y, x, excess)
                found[k, y - _REACH, i] |= size > around * (track if test else lone) * mirrored
