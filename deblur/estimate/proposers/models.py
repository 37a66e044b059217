"""A Gaussian, a disk or a line, with the parameters that best explain the spectrum."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ... import psf
from ..candidate import Candidate
from ..search import Search
from ..spectrum import Spectrum
from . import shake


def propose(name: str, search: Search) -> Iterator[Candidate]:
    """At the zoom of the best sketch, which tells how large the blur is."""
    sketch = shake.sketched(search) if search.model else search.leader
    return fitted(search, name, sketch)


def fitted(search: Search, name: str, like: Candidate, *start: float) -> Iterator[Candidate]:
    """The model for the zoom, tone curve and subject of another candidate."""
    size, *angle = MODELS[name](search.sample(like).spectrum, *start)
    # A Gaussian's spectrum counts the scene's own softness in, so narrower ones are offered too.
    for share in (1, 0.9, 0.8) if name == "gaussian" else (1,):
        numbers = round(share * size * like.zoom, 2), *(round(each, 1) % 180 for each in angle)
        spec = f"{name}:" + ",".join(f"{number:g}" for number in numbers)
        yield replace(like, kernel=getattr(psf, name)(share * size, *angle), spec=spec)


def gaussian(spectrum: Spectrum) -> tuple[float, ...]:
    return _size(spectrum, psf.gaussian, np.geomspace(0.3, spectrum.side / 12, 9))


def disk(spectrum: Spectrum) -> tuple[float, ...]:
    # The steps are small enough not to jump over the narrow minimum where the dark rings line up.
    return _size(spectrum, psf.disk, 0.7 * 1.09 ** np.arange(math.log(spectrum.side / 4, 1.09)))


def motion(spectrum: Spectrum, *start: float) -> tuple[float, ...]:
    """Polish the line's end-to-end offset, from a start or else from the best of the cepstrum's deepest dips."""
    from scipy import optimize

    longest = 0.4 * spectrum.side

    def line(offset: Sequence[float]) -> tuple[float, float]:
        return min(max(math.hypot(*offset), 1), longest), math.degrees(math.atan2(-offset[0], offset[1]))

    def misfit(offset: Sequence[float]) -> float:
        return spectrum.misfit(psf.motion(*line(offset)))

    cepstrum, offsets, distance = spectrum.cepstrum()
    dips = (cepstrum == ndimage.minimum_filter(cepstrum, 3)) & (offsets[1] >= 0)
    dips &= (distance >= 2) & (distance < longest)
    deepest = offsets[:, dips].T[np.argsort((cepstrum * np.sqrt(distance))[dips])[:10]]
    start = start or min([*deepest, (0, 2), (2, 0), (2, 2), (-2, 2)], key=misfit)
    simplex = np.add(start, [(-0.3, -0.3), (0.6, 0), (0, 0.6)])
    options = {"initial_simplex": simplex, "xatol": 0.03, "fatol": 1.0, "maxfev": 40}
    return line(optimize.minimize(misfit, start, method="Nelder-Mead", options=options).x)


MODELS: dict[str, Callable[..., tuple[float, ...]]] = {"gaussian": gaussian, "disk": disk, "motion": motion}


def _size(spectrum: Spectrum, model: Callable[[float], np.ndarray], sizes: np.ndarray) -> tuple[float]:
    from scipy import optimize

    def misfit(size: float) -> float:
        return spectrum.misfit(model(size))

    best = int(np.argmin([misfit(size) for size in sizes]))
    bounds = sizes[max(best - 1, 0)], sizes[min(best + 1, len(sizes) - 1)]
    return (float(optimize.minimize_scalar(misfit, bounds=bounds, method="bounded", options={"xatol": 0.01}).x),)
