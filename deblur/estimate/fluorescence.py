"""The PSF of a fluorescence image or stack that states no optics: the model that best explains its power spectrum.

The specimen's own spectrum is taken to be a power law. A widefield microscope then shows as a cone of missing
frequencies about the axis, and any other as a Gaussian fall.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from .. import psf
from ..psf.microscope import useful_extent

_LENS, _PIXEL, _STEP = (1.3, 520, 1.515), 0.08, 0.1  # Other lenses give much the same shape at another scale.
_RINGS = 40
_OWN = 0.88  # The specimen's own thickness counts as blur in a spectrum, and too narrow a PSF does no harm.

Passed = Callable[[np.ndarray, np.ndarray, float, float], np.ndarray]


class Fitted(NamedTuple):
    spec: str
    lead: float  # the logarithm of the misfit with no blur over that with this one


def fit(block: np.ndarray) -> Fitted:
    """For a plane or a stack with no missing values."""
    spectrum = _Spectrum(block if block.ndim == 3 else block[None])
    unblurred, *_ = spectrum.fit(lambda *_: np.ones((len(spectrum.lags), 1)) * (spectrum.lags[:, None] == 0))
    misfit, across, along = spectrum.fit(_gaussian)
    sigmas = [along] * (block.ndim == 3) + [across] * (1 + (block.ndim == 3))
    spec = "gaussian:" + ",".join(f"{_OWN * sigma:.2f}" for sigma in sigmas)
    if (rival := spectrum.fit(_widefield))[0] < misfit:
        misfit, pixel, step = rival[0], _PIXEL / rival[1], 2 * _STEP / rival[2]
        optics = ",".join(f"{value:.3g}" for value in (*_LENS, pixel / _OWN**0.5, step / _OWN**0.5))
        extent = ",".join(f"{name}={size}" for name, size in useful_extent(*_LENS).items())
        radius = 0.61 * _LENS[1] / 1e3 / _LENS[0] / pixel
        spec = f"widefield:{optics},{extent}" if block.ndim == 3 else f"airy:{radius:.2f}"
    return Fitted(spec, float(np.log(unblurred / misfit)))


class _Spectrum:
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

    def fit(self, passed: Passed) -> tuple[float, float, float]:
        """The least misfit, and the two sizes that give it. `passed` is a model's transfer function in each plane."""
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
        return float(best.cost), float(np.exp(best.x[-2])), float(np.exp(best.x[-1]))


def _gaussian(planes: np.ndarray, radii: np.ndarray, across: float, along: float) -> np.ndarray:
    return np.exp(-0.5 * (planes / along) ** 2 - 2 * (np.pi * across * radii) ** 2)


def _widefield(planes: np.ndarray, radii: np.ndarray, across: float, along: float) -> np.ndarray:
    table = _table()
    places = np.broadcast_arrays(2 * abs(planes) / along, radii * across * 2 * (table.shape[1] - 1))
    return ndimage.map_coordinates(table, places, order=1)


@functools.cache
def _table() -> np.ndarray:
    """The lens's transfer function, by plane from the focus and by lateral frequency."""
    lines = psf.widefield(*_LENS, _PIXEL, _STEP).sum(1)
    padded = np.pad(lines[len(lines) // 2 :], [(0, 0), (256 - lines.shape[1] // 2, 255 - lines.shape[1] // 2)])
    return fft.rfft(fft.ifftshift(padded, 1)).real
