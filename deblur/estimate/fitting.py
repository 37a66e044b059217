"""Fitting a model's parameters to a spectrum."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .. import psf
from .kernel import POINT
from .spectrum import Spectrum


class Fit(NamedTuple):
    misfit: float
    kernel: np.ndarray
    model: str | None = None  # None for a free form
    size: float = 0.0
    angle: float | None = None

    def spec(self, zoom: float) -> str:
        """The model's spec for the image at its own scale."""
        angle = "" if self.angle is None else f",{round(self.angle, 1) % 180:g}"
        return f"{self.model}:{round(self.size * zoom, 2):g}{angle}"


def gaussian(spectrum: Spectrum) -> Fit:
    return _round_model(spectrum, "gaussian", psf.gaussian, np.geomspace(0.3, spectrum.side / 12, 9))


def disk(spectrum: Spectrum) -> Fit:
    # The steps are small enough not to jump over the narrow minimum where the dark rings line up.
    return _round_model(spectrum, "disk", psf.disk, 0.7 * 1.09 ** np.arange(math.log(spectrum.side / 4, 1.09)))


def motion(spectrum: Spectrum) -> Fit:
    """Try the deepest dips of the cepstrum as the line's end-to-end offset, and polish the best."""
    from scipy import optimize

    longest = 0.4 * spectrum.side

    def fit(offset: Sequence[float] | np.ndarray) -> Fit:
        length = float(np.clip(np.hypot(*offset), 1, longest))
        angle = float(np.degrees(np.arctan2(-offset[0], offset[1])))
        kernel = psf.motion(length, angle)
        return Fit(spectrum.misfit(kernel), kernel, "motion", length, angle)

    cepstrum = spectrum.cepstrum(POINT)
    offsets = np.indices(cepstrum.shape) - spectrum.side // 2
    distance = np.hypot(*offsets)
    dips = (cepstrum == ndimage.minimum_filter(cepstrum, 3)) & (offsets[1] >= 0)
    dips &= (distance >= 2) & (distance < longest)
    deepest = offsets[:, dips].T[np.argsort((cepstrum * np.sqrt(distance))[dips])[:10]]
    start = min([*deepest, (0, 2), (2, 0), (2, 2), (-2, 2)], key=lambda offset: fit(offset).misfit)
    simplex = np.add(start, [(-0.3, -0.3), (0.6, 0), (0, 0.6)])
    options = {"initial_simplex": simplex, "xatol": 0.03, "fatol": 1.0, "maxfev": 40}
    return fit(optimize.minimize(lambda offset: fit(offset).misfit, start, method="Nelder-Mead", options=options).x)


MODELS = {"gaussian": gaussian, "disk": disk, "motion": motion}


def _round_model(spectrum: Spectrum, name: str, model: Callable[[float], np.ndarray], sizes: np.ndarray) -> Fit:
    from scipy import optimize

    def misfit(size: float) -> float:
        return spectrum.misfit(model(size))

    best = int(np.argmin([misfit(size) for size in sizes]))
    bounds = sizes[max(best - 1, 0)], sizes[min(best + 1, len(sizes) - 1)]
    found = optimize.minimize_scalar(misfit, bounds=bounds, method="bounded", options={"xatol": 0.01})
    return Fit(float(found.fun), model(found.x), name, float(found.x))
