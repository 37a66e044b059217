"""Testing a kernel by how well it explains a view's power spectrum.

A sharp scene's spectrum is smooth: near a power law, with a strength for each direction. Blur multiplies it
by the kernel's own, valleys and all, and noise adds a floor. This makes no use of edges, so it is an
independent test of a kernel that was found from them.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from ..backend import fourier
from ..backend.fourier import power
from .kernel import POINT
from .views import View

_DIRECTIONS = 16
# The parameters of the log spectrum: what is usual for each, and how firmly it is held there.
_USUAL, _STIFFNESS = np.array(
    [
        *[(0, 0)] * _DIRECTIONS,  # the scene's strength in each direction
        (0, 0.02),  # the power of its gradients' spectrum
        (0.5**2, 0.3),  # the variance of a sharp lens's blur
        (0, 0),  # the noise's level
        (0, 0.001),  # how far demosaicing and compression lower the noise at middle frequencies
        (0, 0.001),  # and at high ones
    ]
).T
_SCENE, _NOISE = np.s_[:-3], np.s_[-3:]


class _Solution(NamedTuple):
    misfit: float
    values: np.ndarray
    residual: np.ndarray
    share: np.ndarray  # of the signal in each bin


class Spectrum:
    """Welch's estimate of the spectrum of a view's gradients."""

    def __init__(self, view: View) -> None:
        self.view, shorter = view, min(view.pixels.shape)
        self.side = side = 192 if shorter >= 400 else min(128, shorter // 12 * 8)
        self.shape = side, side
        y, x = np.broadcast_arrays(*fourier.frequencies(self.shape))
        radius = np.hypot(y, x)
        self.bins = (radius > 2.5 / side) & (radius < 0.5) & ((x > 0) | (y > 0))
        # Neighbouring bins say much the same, so half of the many high ones will do.
        thinned = (radius > 0.15) & (np.indices(radius.shape).sum(0) % 2 == 1)
        self.bins &= ~thinned

        taper = np.hanning(side + 2)[1:-1].astype(np.float32)
        taper /= np.sqrt((taper**2).mean())
        self.observed = np.log(_welch(view, np.outer(taper, taper))[self.bins] + 1e-12)
        overlap = np.correlate(taper, taper, "full")[side - 1 :] / side
        overlap = overlap[np.minimum(np.arange(side), side - np.arange(side))]
        self.overlap = np.outer(overlap, overlap)
        self.white = np.log(fourier.roughness(self.shape, np.float32)[self.bins])

        radius, angle = radius[self.bins], np.arctan2(y, x)[self.bins] / np.pi
        turns = (angle - np.arange(_DIRECTIONS)[:, None] / _DIRECTIONS + 0.5) % 1 - 0.5
        scene = [*(1 - _DIRECTIONS * abs(turns)).clip(0), np.log(radius / 0.1), -((2 * np.pi * radius) ** 2)]
        noise = [np.ones_like(radius), *(-1 / (1 + np.exp((knee - radius) / 0.05)) for knee in (0.25, 0.37))]
        self.basis = np.array(scene + noise, np.float32)
        self.counts = np.where(radius > 0.15, np.float32(2), np.float32(1))
        self.weights = self.counts / (radius + 0.05)
        self.weights /= self.weights.sum()
        self.start = _USUAL.copy()
        self.start[:_DIRECTIONS] = np.median(self.observed[radius < 6 / side])
        self.start[-3] = np.percentile(self.observed - self.white, 25)

    @cached_property
    def _plain(self) -> _Solution:
        return self._solve(POINT)

    @property
    def unblurred(self) -> float:
        return self._plain.misfit

    def misfit(self, kernel: np.ndarray) -> float:
        """The mean square error in the log spectrum, with the best scene and noise for this kernel."""
        return self._solve(kernel).misfit

    def log_ratio(self, *kernels: np.ndarray) -> float:
        """Of the misfit to that with no blur. Several kernels each blur an equal share of the view."""
        return float(np.log(self._solve(*kernels).misfit / self.unblurred))

    def noise(self, kernel: np.ndarray) -> float:
        """The noise's standard deviation at the lower frequencies, where compression does not hide it."""
        return float(np.exp((self._plain if kernel is POINT else self._solve(kernel)).values[-3] / 2))

    def middle_noise(self, kernel: np.ndarray) -> float:
        """The same at a quarter of a cycle a pixel, where a kernel's shape shows, if it is less there."""
        level, fall, _ = self._solve(kernel).values[_NOISE]
        return float(np.exp((level - max(fall, 0) / 2) / 2))

    def parameters(self, kernel: np.ndarray) -> list[float]:
        """The last five of the table above. The first is the slope of the spectrum of the sharp scene's gradients."""
        return self._solve(kernel).values[_DIRECTIONS:].tolist()

    def cepstrum(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The transform of what no blur leaves unexplained, its offsets and their lengths. Motion leaves a dip."""
        full, offsets = np.zeros(self.bins.shape, np.complex64), np.indices(self.shape) - self.side // 2
        full[self.bins] = self._plain.residual * self._plain.share * self.counts
        return np.fft.fftshift(self._inverse(full)), offsets, np.hypot(*offsets)

    def linearised(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For trying thousands of kernels roughly: with the noise taken off, the best scene is a linear fit.

        Gives the log spectrum, its weights, the scene's basis, and the map from a log spectrum to values in that basis.
        """
        share, basis = self._plain.share, self.basis[_SCENE]
        weights = self.weights * share**2
        weights /= max(weights.sum(), 0.5)
        solver = np.linalg.solve((basis * weights) @ basis.T + np.diag(_STIFFNESS[_SCENE] + 1e-6), basis * weights)
        return self.observed + np.log(share + 1e-6) - _USUAL[_SCENE] @ basis, weights, basis, solver

    def _solve(self, *kernels: np.ndarray) -> _Solution:
        """Fit the scene's and the noise's parameters by Levenberg-Marquardt, on the normal equations for speed."""
        correlation = self._inverse(np.mean([power(fourier.transfer(k, self.shape, np.float32)) for k in kernels], 0))
        blur = fourier.forward(correlation * self.overlap, 2).real[self.bins].clip(1e-7)  # as the taper smears it

        def evaluate(values: np.ndarray) -> _Solution:
            scene, noise = (values[part].astype(np.float32) @ self.basis[part] for part in (_SCENE, _NOISE))
            signal = blur * np.exp(scene.clip(-40, 40))
            total = signal + np.exp((noise + self.white).clip(-40, 40))
            residual = self.observed - np.log(total)
            misfit = float(self.weights @ residual**2 + _STIFFNESS @ (values - _USUAL) ** 2)
            return _Solution(misfit, values, residual, signal / total)

        best, damping = evaluate(self.start), 3e-4
        for _ in range(15):
            slopes = np.vstack([self.basis[_SCENE] * best.share, self.basis[_NOISE] * (1 - best.share)])
            weighted = slopes * self.weights
            downhill = weighted @ best.residual - _STIFFNESS * (best.values - _USUAL)
            step = np.linalg.solve(weighted @ slopes.T + np.diag(_STIFFNESS + damping), downhill)
            trial = evaluate(best.values + step)
            gain = best.misfit - trial.misfit
            best, damping = (trial, damping / 3) if gain > 0 else (best, damping * 30)
            if abs(gain) < 1e-3 * best.misfit:
                break
        return best

    def _inverse(self, spectrum: np.ndarray) -> np.ndarray:
        return fourier.inverse(spectrum.astype(np.complex64), 2, np.empty(self.shape, np.float32))


def _welch(view: View, taper: np.ndarray) -> np.ndarray:
    side, pixels = len(taper), view.pixels
    gradients = np.stack([np.diff(pixels, axis=0)[:, :-1], np.diff(pixels, axis=1)[:-1]])
    if view.missing.any():  # fade out near large holes
        gradients *= (1 - 2 * ndimage.gaussian_filter(view.missing[1:, 1:].astype(np.float32), 4)).clip(0.02)
    tops, lefts = (np.linspace(0, n - side, 1 + -(-3 * (n - side) // side)).astype(int) for n in gradients.shape[1:])
    tiles = sliding_window_view(gradients, taper.shape, (1, 2))[:, tops[:, None], lefts]
    spectra = power(fourier.forward(tiles * taper, 2)).sum(0).reshape(-1, side, side // 2 + 1)
    # Partly even out the tiles, so that a few strong edges do not stand for the whole view.
    energy = spectra.mean((1, 2))
    return np.average(spectra, 0, (energy + 0.1 * energy.mean() + 1e-20) ** -0.5)
