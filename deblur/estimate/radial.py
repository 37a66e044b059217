"""A round blur from the power spectrum alone: the scene's is taken to be a power law, and the noise's is level."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from ..camera.holes import filled
from .search import Search

LEAD = 0.4  # the least by which a model must explain the spectrum better than no blur does
_RINGS, _BLOCKS = 40, {2: (512, 512), 3: (48, 256, 256)}  # the most of a plane or a stack that a model is fitted to

# A model's transfer function: from the planes' distances to the focus, the lateral frequencies, and its two sizes.
Passed = Callable[[np.ndarray, np.ndarray, float, float], np.ndarray]


class Fit(NamedTuple):
    misfit: float
    sizes: Sequence[float]


def detail(block: np.ndarray) -> float:
    return np.ma.masked_invalid(np.diff(block[..., ::4, ::4])).var() or 0


def busiest(search: Search, channel: int, by: Callable[[np.ndarray], float] = detail) -> np.ndarray:
    """Of a few blocks of the first frame, the one with most detail, without holes and hot pixels."""
    scene, spans, tone = search.channels, [], search.tones[0] or np.asarray
    for span, most in zip(search.box, _BLOCKS[len(search.box)], strict=True):
        side = min(length := span.stop - span.start, most)
        starts = np.linspace(span.start, span.stop - side, min(3, -(-length // side))).astype(int).tolist()
        spans.append([slice(at, at + side) for at in starts])
    blocks = (tone(scene.read(scene.axes.region(channel, 0, box))).mean(0, dtype=float) for box in product(*spans))
    block = max(blocks, key=by)
    block = filled(block, ~np.isfinite(block))
    usual = ndimage.median_filter(block, 3, axes=(-2, -1))
    return np.where(block - usual > 5 * np.percentile(abs(block - usual), 99.9), usual, block)


def no_blur(planes: np.ndarray, radii: np.ndarray, *_: float) -> np.ndarray:
    return 1.0 * (planes == 0)


class RadialSpectrum:
    """A stack's power by axial frequency (rows) and by ring of lateral frequency."""

    def __init__(self, block: np.ndarray) -> None:
        depth, height, width = block.shape
        z, y, x = (np.hanning(n + 2)[1:-1] for n in block.shape)
        taper = z[:, None, None] * np.outer(y, x)
        power = abs(fft.rfftn((block - np.sum(block * taper) / taper.sum()) * taper)) ** 2
        radius = np.hypot(fft.fftfreq(height)[:, None], fft.rfftfreq(width))
        edges = np.linspace(np.sqrt(2.5 / min(height, width)), np.sqrt(0.5), _RINGS + 1) ** 2
        rings = np.digitize(radius, edges).ravel()
        counts = np.bincount(rings, minlength=_RINGS + 2)
        used = np.flatnonzero(counts[1:-1]) + 1

        def averaged(plane: np.ndarray) -> np.ndarray:
            return np.bincount(rings, plane.ravel())[used] / counts[used]

        self.radii, rows = averaged(radius), np.array([averaged(plane) for plane in power])
        rows = (rows + np.roll(rows[::-1], 1, 0))[: depth // 2 + 1]
        self.observed = np.log(rows / rows.max() + 1e-14)
        weights = np.ones_like(rows) / (1 / counts[used] + 0.03)  # the scatter of a mean, and the model's own error
        self.weights = np.sqrt(weights / weights.sum())
        # The model is worked out on a finer grid of axial frequencies, and then smeared as the taper smears the data.
        self.lags = np.rint(fft.fftfreq(fine := 4 * depth - 3 * (depth == 1)) * fine)
        shifts = np.exp(-2j * np.pi * np.arange(len(rows))[:, None] * np.arange(depth) / depth) * z
        self.smear = abs(fft.ifft(shifts, fine)) ** 2
        self.smear /= self.smear.sum(1, keepdims=True)
        self.axial = fft.fftfreq(fine)[:, None]

    def fit(self, passed: Passed) -> Fit:
        """The least misfit, and the sizes that give it."""
        from scipy import optimize

        def residuals(values: np.ndarray) -> np.ndarray:
            level, noise, slope, aspect, knee, across, along = values
            transfer = fft.fft(passed(self.lags[:, None], self.radii, np.exp(across), np.exp(along)), axis=0)
            scene = (self.radii**2 + (self.axial / np.exp(aspect)) ** 2 + np.exp(2 * knee)) ** (-slope / 2)
            model = self.smear @ (abs(transfer / transfer[0, 0]) ** 2 * scene / scene[0, 0])
            misses = self.weights * (self.observed - np.log(np.exp(level) * model + np.exp(noise)))
            return np.append(misses, [0.02 * (slope - 2), 0.03 * (aspect - 0.7), 0.01 * (knee + 4)])

        bounds = [-9, -33, 0, -1, -7, -1.5, -1.5], [9, 1, 4.5, 3, -2.5, 2.3, 2.3]
        starts = ([0, np.percentile(self.observed, 10), 2, 0.7, -4, size, size] for size in (0, 0.8))
        fits = (optimize.least_squares(residuals, start, bounds=bounds, max_nfev=40, ftol=1e-4) for start in starts)
        best = min(fits, key=lambda found: found.cost)
        return Fit(float(best.cost), np.exp(best.x[-2:]).tolist())
