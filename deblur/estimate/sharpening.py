"""A camera's own sharpening: an unsharp mask after the blur, whose halos a deconvolution would sharpen again.

It lifts the middle of the spectrum, and comes with noise that has been processed. Neither is proof, so the estimate is
a posterior mean. `training/sharpening.py` fits the weights.
"""

import math

import numpy as np
from scipy import ndimage, special

from ..errors import DeblurError
from .grey import without_lights
from .score import FITTED, log_odds
from .spectrum import Spectrum
from .views import Views

SIDE = 320  # of the window that is looked at
HALO = 1.5  # pixels: the deviation of a typical mask's Gaussian
LEAST, MOST = 0.25, 1.2  # amounts


def sharpened(psf: np.ndarray, amount: float) -> np.ndarray:
    """k + amount (k - Gk)"""
    psf = np.pad(psf, reach := round(2.5 * HALO))
    return psf + amount * (psf - ndimage.gaussian_filter(psf, HALO, mode="constant", radius=reach))


def amount_in(planes: np.ndarray, psf: np.ndarray, colour_noise: float) -> float:
    """For a window of light under this PSF. It is 0 unless there is enough to matter."""
    try:
        amount = MOST * special.expit(log_odds(FITTED["sharpening"], features(planes, psf, colour_noise)))
    except DeblurError:  # The window is too small or too plain to tell.
        return 0.0
    return round(float(amount), 1) if amount > LEAST else 0.0


def features(planes: np.ndarray, psf: np.ndarray, colour_noise: float) -> dict[str, float]:
    """What the weights multiply."""
    spectrum = Spectrum(without_lights(Views(planes.mean(0, dtype=float))).view(1, SIDE))
    slope, lens, _, middle, high = spectrum.parameters(psf)
    return {
        "one": 1.0,
        "misfit": math.tanh(15 * math.log(spectrum.misfit(sharpened(psf, 0.8)) / spectrum.misfit(psf))),
        "slope": math.tanh(slope),
        "lens": math.tanh(2 * lens),
        "middle noise": math.tanh(middle / 2),
        "high noise": math.tanh(high / 2),
        "colour noise": min(colour_noise, 1) if np.any(planes > planes[0]) else 1,  # Grey may be stored as RGB.
    }
