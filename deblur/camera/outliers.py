"""Hot and dead pixels and cosmic rays: what is sharper than anything that the blur could have made.

Sharpness is what stands out at a pixel, over how busy its surroundings are once that is taken away. It does not
grow with brightness, so the brightest star is no sharper than the PSF itself, which sets the limits.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import ndimage

from ..backend import threads
from ..noise import Noise

_REACH = 4
_BAND = 100_000  # pixels that are screened at once, in the cache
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
        is_bounded = min(self.lone, self.track) < np.inf  # Under no blur, nothing is too sharp.
        if is_bounded and planes.ndim > 2 and min(planes.shape[-2:]) > _REACH:
            flat = planes.reshape(-1, *planes.shape[-2:])
            padded, marks = np.pad(flat, [(0, 0), (_REACH,) * 2, (_REACH,) * 2], "reflect"), found.reshape(flat.shape)
            rows = max(1, _BAND // flat.shape[2])
            bands = [(k, top) for k in range(len(flat)) for top in range(0, flat.shape[1], rows)]

            def screen(first: int, last: int) -> None:
                for k, top in bands[first:last]:
                    self._mark(padded[k], marks[k], top, rows)

            threads.split(screen, len(bands), planes.size // 4)
        return found

    def _mark(self, padded: np.ndarray, found: np.ndarray, top: int, rows: int) -> None:
        """In some rows of a plane. Each step looks further around fewer pixels."""
        noise, least = self.noise, max(self.floor, _DEVIATIONS * self.noise.sigma)
        band = padded[_REACH - 1 : 1 - _REACH, _REACH - 1 : 1 - _REACH][top : top + rows + 2]
        twice = 2 * band[1:-1, 1:-1]
        bends = np.maximum(abs(twice - band[1:-1, :-2] - band[1:-1, 2:]), abs(twice - band[:-2, 1:-1] - band[2:, 1:-1]))
        y, x = np.divmod(np.flatnonzero(bends > least) + top * found.shape[1], found.shape[1])
        if not y.size:
            return
        near = _patches(padded, y, x, 2)
        value = near[2, 2]
        for sign in 0, 1, -1:  # a lone pixel, a bright track and a dark one
            excess = value - _opened(near, sign)[0, 0] if sign else _curl(near)[1, 1]
            size, base = abs(excess), value - excess
            variance = noise.sigma**2 + noise.gain * (base + excess / 2 - noise.offset)
            if not (far := (size >= least) & (size**2 >= _DEVIATIONS**2 * variance) & (base <= self.white)).any():
                continue
            v, u = y[far], x[far]
            around = _around_track(_patches(padded, v, u, _REACH), sign) if sign else _around_lone(near[..., far])
            # At the edge, the mirror makes a slope a ridge.
            mirrored = 1 + ((v == 0) | (u == 0) | (v == found.shape[0] - 1) | (u == found.shape[1] - 1))
            found[v, u] |= size[far] / (self.track if sign else self.lone) > around * mirrored


_HALF_STEP = np.array([3, -25, 150, 150, -25, 3]) / 256  # interpolates between pixels, where stars lie too
_LONE = np.outer([-0.5, 1, -0.5], [-0.5, 1, -0.5])[..., None]  # the curl of a lone pixel


def _patches(padded: np.ndarray, y: np.ndarray, x: np.ndarray, radius: int) -> np.ndarray:
    """The squares around some pixels, as (rows, columns, pixels). The functions below give smaller squares."""
    steps, width = np.arange(-radius, radius + 1) + _REACH, padded.shape[1]
    return padded.take(np.add.outer(np.add.outer(steps * width, steps), y * width + x)).astype(float)


def _curl(p: np.ndarray) -> np.ndarray:
    """The second difference along both axes: a lone pixel's whole excess, and nothing of a straight edge."""
    return np.diff(np.diff(p, 2, 0), 2, 1) / 4


def _around_lone(p: np.ndarray) -> np.ndarray:
    """The largest excess of a neighbour, once the middle pixel's is taken away."""
    curl = _curl(p)
    return abs(curl - curl[1, 1] * _LONE).max((0, 1))


def _opened(p: np.ndarray, sign: int) -> np.ndarray:
    """The values without whatever is too thin to hold a cross of five pixels: bright things, or for -1 dark ones."""
    for extreme in (np.minimum, np.maximum)[::sign]:
        p = reduce(extreme, (p[1:-1, 1:-1], p[:-2, 1:-1], p[2:, 1:-1], p[1:-1, :-2], p[1:-1, 2:]))
    return p


def _around_track(p: np.ndarray, sign: int) -> np.ndarray:
    return np.ptp(_opened(p, sign), (0, 1))


def _sharpest(points: np.ndarray, floor: float) -> tuple[float, float]:
    """Of these images of a point, as a lone pixel and as a track."""
    inner = np.s_[_REACH:-_REACH, _REACH:-_REACH]
    places = (np.nonzero(each[inner] > floor) for each in points)
    wide = np.concatenate([_patches(each, at[0], at[1], _REACH) for each, at in zip(points, places, strict=True)], 2)
    near = wide[2:-2, 2:-2]
    excess, top = abs(_curl(near)[1, 1]), near[2, 2] - _opened(near, 1)[0, 0]
    with np.errstate(divide="ignore"):
        lone = excess[excess > floor] / _around_lone(near[..., excess > floor])
        track = top[top > floor] / _around_track(wide[..., top > floor], 1)
    return lone.max(initial=0), track.max(initial=0)
