"""The PSF of a planet, the Moon or the Sun: a Moffat profile, whose wings are wide.

The sky past a limb is empty, so the right PSF is the one that leaves it so: a narrower one leaves a halo, and a wider
one digs a ring. With no limb in the frame, the spectrum gives the core alone.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy import fft, ndimage, special

from ... import noise, psf
from ..candidate import Candidate
from ..radial import LEAD, RadialSpectrum, busiest, no_blur
from ..search import Search
from ..views import MIN_SIDE

_SKY = 0.03  # the least share of a block that is sky, and how far above the darkest that lies, over the range
_OUTSIDE = 0.2  # what is under this share of the light near it lies outside the limb
_BETA, _OWN = 3.0, 0.8  # for a surface, whose own grain counts as blur in a spectrum
_TYPICAL = 3.0  # pixels across a core


def propose(search: Search) -> Iterator[Candidate]:
    if search.candidates or len(search.box) != 2 or min(span.stop - span.start for span in search.box) < MIN_SIDE:
        return
    block = busiest(search, 0, lambda each: np.ma.masked_invalid(each).var() or 0)  # A limb has most contrast.
    if not np.ptp(block):
        return
    block = (block - block.min()) / np.ptp(block)
    # A dark plain can pass for the sky, but it shows next to no blur.
    fits = filter(None, [at_limb := _from_limb(block), _from_spectrum(block)])
    if found := min(fits, key=lambda each: float(_transfer(np.array(0.1), *each)), default=None):
        spec = "moffat:{:.2f},{:.2f}".format(*found)
        reason = f"The blur was fitted as {spec}, from the {'sky at the limb' if found is at_limb else 'spectrum'}."
        yield Candidate.of_instrument((psf.Loaded(psf.load(spec).kernel, (), None, spec, spec),), reason, 1.0)


def _from_limb(block: np.ndarray) -> tuple[float, float] | None:
    """The FWHM and β that minimise the mean absolute light outside the limb, after Wiener's filter."""
    from scipy import optimize

    smooth = ndimage.gaussian_filter(block, 1.5)
    sky, top = np.percentile(smooth, [1, 99.5])
    light, near = smooth - sky, ndimage.maximum_filter(smooth - sky, 65)
    outside = (light < _OUTSIDE * near) & (near > 0.3 * (top - sky))
    if np.mean(light < _SKY * (top - sky)) < _SKY or not outside.any():
        return None
    spectrum, radii = fft.dctn(block - sky, norm="ortho"), np.linspace(0, 0.71, 256)
    frequency = np.hypot(*np.ix_(*(np.arange(n) / (2 * n) for n in block.shape)))
    edges = np.mean((spectrum**2 * frequency**3)[(frequency > 0.02) & (frequency < 0.05)])  # An edge's falls as f⁻³.
    ratio = (noise.estimate(block).variance(top) + 1e-10) * frequency**3 / edges

    def model(logs: np.ndarray) -> tuple[float, float]:
        return float(np.exp(logs[0])), float(1 + np.exp(logs[1]))

    def left(logs: np.ndarray) -> float:
        passed = np.interp(frequency, radii, _transfer(radii, *model(logs)))
        return float(abs(fft.idctn(spectrum * passed / (passed**2 + ratio), norm="ortho")[outside]).mean())

    start = min(np.log(list(product([1.5, 2.5, 4, 6.5, 10], [0.4, 1, 2.5]))), key=left)
    options = {"xatol": 0.03, "fatol": np.inf, "initial_simplex": start + np.array([[0, 0], [0.2, 0], [0, 0.3]])}
    return model(optimize.minimize(left, start, method="Nelder-Mead", bounds=[(-1, 3), (-1.2, 1.3)], options=options).x)


def _from_spectrum(block: np.ndarray) -> tuple[float, float] | None:
    spectrum = RadialSpectrum(block[None])
    misfit, (size, _) = spectrum.fit(lambda planes, radii, size, _: _transfer(radii, _TYPICAL * size, _BETA)[None])
    return (_OWN * _TYPICAL * size, _BETA) if np.log(spectrum.fit(no_blur).misfit / misfit) > LEAD else None


def _transfer(radii: np.ndarray, fwhm: float, beta: float) -> np.ndarray:
    """The Hankel transform of a Moffat profile."""
    u = np.maximum(np.pi * radii * fwhm / np.sqrt(2 ** (1 / beta) - 1), 1e-9)
    return 2 * (u / 2) ** (beta - 1) * special.kv(beta - 1, u) / special.gamma(beta - 1)
