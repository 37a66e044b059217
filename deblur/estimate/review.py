"""A second look at a given PSF: whether the picture is clearly better explained by it resized or turned round.

The spectrum tells the size. A PSF that is turned round has the same spectrum, but scatters edges into ripples.
`benchmarks/quality.py` measures how often each limit is passed by right and by wrong PSFs.
"""

from typing import NamedTuple

import numpy as np

from ..errors import DeblurError
from ..psf.geometry import trim
from ..psf.sampling import resampled
from .kernel import extent
from .posterior import density
from .spectrum import Spectrum
from .views import View, Views

_SIDE, _WIDEST = 256, 40  # of the view, and of the PSF in it
_FACTORS = 0.87 * 0.96 ** np.arange(10)
# A rival's score over the given PSF's must be under these. A scene that is soft itself suits a wider PSF a little.
_NARROWER, _WIDER, _TURNED = 0.99, 0.85, 0.95


class Review(NamedTuple):
    psf: np.ndarray  # the one to use. It is never wider than the given one, as a narrow PSF only leaves some blur.
    size: float = 1.0  # of the blur, over the given PSF's
    turned: bool = False


def side(psf: np.ndarray) -> int:
    """How large a square of the picture `review` can use."""
    return round(_SIDE * _zoom(psf))


def review(image: np.ndarray, psf: np.ndarray) -> Review:
    """For a grey picture, with NaN where it is missing or clipped. If that cannot tell, the PSF stands."""
    if min(image.shape) < max(96, 4 * extent(psf)) or extent(psf) < 3 or psf.min() < 0:
        return Review(psf)
    try:
        view = Views(image).view(zoom := _zoom(psf), _SIDE)
    except DeblurError:  # It is flat, or only noise.
        return Review(psf)
    spectrum = Spectrum(view)

    def sized(factor: float) -> np.ndarray:
        return trim(resampled(psf, [factor] * 2))

    def misfit(factor: float) -> float:
        return spectrum.misfit(sized(factor / zoom))

    given, size = misfit(1), 1.0
    if misfit(0.8) * _allowance(view, spectrum.parameters(sized(0.8 / zoom))[0]) < _NARROWER * given:
        size = float(min(_FACTORS, key=misfit))
    elif misfit(1.2) < _WIDER * given:
        size = float(min(1 / _FACTORS, key=misfit))
    seen, turned = _odd(sized(size / zoom)), False
    if abs(seen - np.flip(seen)).sum() > 0.2:
        noise = spectrum.noise(seen)
        turned = density(view, [np.flip(seen)], noise) < _TURNED * density(view, [seen], noise)
    used = sized(size) if size < 1 else psf
    return Review(trim(np.flip(_odd(used))) if turned else used, size, turned)


def _allowance(view: View, slope: float) -> float:
    """Print has more fine detail than a photograph, so it too suits a narrower PSF, and needs more evidence.

    It shows as dark strokes on a light ground or, once those run together, as a spectrum that rises.
    """
    return float(np.exp(0.2 * max(0, -view.skew - 0.4) + 0.1 * max(0, slope + 0.2)))


def _zoom(psf: np.ndarray) -> float:
    return max(1.0, extent(psf) / _WIDEST)


def _odd(psf: np.ndarray) -> np.ndarray:
    """With its centre in the middle, about which it can be turned."""
    return np.pad(psf, [(0, 1 - n % 2) for n in psf.shape])
