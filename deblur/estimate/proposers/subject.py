"""A subject that moved in a line before a sharp ground (compare Chakrabarti, Zickler and Freeman 2010).

Motion removes some frequencies along its direction. The subject is where the picture lacks just those.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from ... import psf
from ...backend import fourier, threads
from ...errors import DeblurError
from ..candidate import Candidate
from ..search import Search
from ..spectrum import Spectrum
from . import models

_SIDE = 900  # the frame is reduced to about this
_CELL = 160
_SHORTEST = 5  # pixels
_MOST = 0.7  # of the frame, for a subject


def propose(search: Search) -> Iterator[Candidate]:
    """The line that best explains any cell, for the connected area around that cell which has the line's gaps."""
    views = search.views()
    zoom = max(1.0, float(np.sqrt(views.shape.prod())) / _SIDE)
    cells = views.cells(int(min(views.shape.min() / zoom // 100, 5)), 1.5)
    if len(cells) < 4:
        return
    likeliest = sorted(threads.stream(lambda cell: Spectrum(views.view(zoom, _CELL, cell)), cells), key=_deepest_dip)[
        :3
    ]
    fits = zip(likeliest, threads.stream(models.motion, likeliest), strict=True)
    spectrum, (length, angle) = min(fits, key=lambda fit: fit[0].log_ratio(psf.motion(*fit[1])))
    line = psf.motion(length, angle)
    odds = _odds(views.whole(zoom), line, angle, spectrum.noise(line) * spectrum.view.unit)
    labels, _ = ndimage.label(ndimage.gaussian_filter(odds, max(6, 0.7 * length)) > 0)
    label = labels[tuple(((views.frame[0] + spectrum.view.middle * np.ptp(views.frame, axis=0)) / zoom).astype(int))]
    mask = ndimage.binary_fill_holes(labels == label)
    if length < _SHORTEST or not label or mask.mean() > _MOST:
        return
    mask = mask[np.ix_(*(np.arange(n) * m // n for n, m in zip(views.shape, mask.shape, strict=True)))]
    ((rows, columns),) = ndimage.find_objects(mask.view("u1"))
    where = f"{columns.start},{rows.start},{columns.stop - columns.start},{rows.stop - rows.start}"
    with suppress(DeblurError):  # It may be too small or too plain to be tested.
        (moving,) = models.fitted(search, "motion", Candidate(line, zoom, subject=mask))
        reason = f"A subject moved, within {where}, and the PSF is for it alone. The blur was fitted as {moving.spec}."
        yield from (replace(moving, reason=reason, tone=tone) for tone in range(len(search.tones)))


def _deepest_dip(spectrum: Spectrum) -> float:
    cepstrum, _, distance = spectrum.cepstrum()
    return float((cepstrum * np.sqrt(distance) * (distance >= _SHORTEST)).min())


def _odds(image: np.ndarray, line: np.ndarray, degrees: float, noise: float) -> np.ndarray:
    """At each pixel, from -1 to 1: how much likelier the energy in the line's gaps is if it is blurred than if not.

    The energy between the gaps says how strong the scene is there, whose spectrum is taken to fall as 1 / f².
    """
    margin = len(line) + 8
    shape = fourier.fast_shape(np.add(image.shape, 2 * margin).tolist())
    spectrum = fft.rfft2(np.pad(image - image.mean(), margin, "symmetric"), shape)
    (y, x), angle = fourier.frequencies(shape), np.radians(degrees)
    along, passed = x * np.cos(angle) - y * np.sin(angle), fourier.power(fourier.transfer(line, shape, "f4"))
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
