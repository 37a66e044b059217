"""A subject that moved in a line before a sharp ground (compare Chakrabarti, Zickler and Freeman 2010).

Motion removes some frequencies along its direction. The subject is where the picture lacks just those.
"""

import numpy as np
from scipy import fft, ndimage

from ..backend import fourier, threads
from . import fitting
from .kernel import POINT
from .spectrum import Spectrum
from .views import Views

_SIDE = 900  # the frame is reduced to about this
_CELL = 160
_CLEAR = -0.45  # the misfit, as in a `Candidate`, that a line must reach in some part
_SHORTEST = 5  # pixels
_MOST = 0.7  # of the frame, for a subject


def find(views: Views) -> np.ndarray | None:
    """The subject's mask."""
    zoom = max(1.0, float(np.sqrt(views.shape.prod())) / _SIDE)
    parts = [views.view(zoom, _CELL, cell) for cell in views.cells(int(min(views.shape.min() / zoom // 100, 5)), 1.5)]
    if len(parts) < 4:
        return None
    spectra = list(threads.stream(Spectrum, parts))
    likeliest = np.argsort([_deepest_dip(spectrum) for spectrum in spectra])[:3]
    lines = list(threads.stream(fitting.motion, [spectra[k] for k in likeliest]))
    misfits = [np.log(line.misfit / spectra[k].misfit(POINT)) for line, k in zip(lines, likeliest, strict=True)]
    line, k = lines[np.argmin(misfits)], likeliest[np.argmin(misfits)]
    if min(misfits) > _CLEAR or line.size < _SHORTEST:
        return None
    odds = _odds(views.whole(zoom)[0], line, spectra[k].noise(line.kernel) * parts[k].unit)
    labels, _ = ndimage.label(ndimage.gaussian_filter(odds, max(6, 0.7 * line.size)) > 0)
    label = labels[tuple((parts[k].middle / zoom).astype(int).clip(0, np.subtract(labels.shape, 1)))]
    mask = ndimage.binary_fill_holes(labels == label)
    if not label or mask.mean() > _MOST:
        return None
    return mask[np.ix_(*(np.arange(n) * m // n for n, m in zip(views.shape, mask.shape, strict=True)))]


def _deepest_dip(spectrum: Spectrum) -> float:
    cepstrum = spectrum.cepstrum(POINT)
    distance = np.hypot(*np.indices(cepstrum.shape) - spectrum.side // 2)
    return float((cepstrum * np.sqrt(distance) * (distance >= _SHORTEST)).min())


def _odds(image: np.ndarray, line: fitting.Fit, noise: float) -> np.ndarray:
    """At each pixel, from -1 to 1: how much likelier the energy in the line's gaps is if it is blurred than if not.

    The energy between the gaps says how strong the scene is there, whose spectrum is taken to fall as 1 / f².
    """
    margin = len(line.kernel) + 8
    shape = fourier.fast_shape(np.add(image.shape, 2 * margin).tolist())
    spectrum = fft.rfft2(np.pad(image - image.mean(), margin, "symmetric"), shape)
    (y, x), angle = fourier.frequencies(shape), np.radians(line.angle or 0)
    along, passed = x * np.cos(angle) - y * np.sin(angle), fourier.power(fourier.transfer(line.kernel, shape, "f4"))
    slope, scene = abs(along) * np.exp(-((y**2 + x**2) / 0.06)), 1 / (y**2 + x**2 + 1e-4)
    gaps = 0.01 / (0.01 + passed)
    bands = []
    for band in slope * gaps, slope * (1 - gaps):
        filtered = fft.irfft2(spectrum * band, shape)[tuple(slice(margin, margin + n) for n in image.shape)]
        expected = (np.mean(band**2 * power) for power in (scene, scene * passed, noise**2))
        bands.append((ndimage.gaussian_filter(filtered**2, 4), *expected))
    (energy, *in_gaps, floor), (strength, *between, under) = bands
    signal = (strength - under).clip(0)
    sharp, blurred = (signal * gap / rest + floor + 1e-30 for gap, rest in zip(in_gaps, between, strict=True))
    return np.tanh(np.log(sharp / blurred) + energy / sharp - energy / blurred)
