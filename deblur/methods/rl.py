"""Expectation-maximisation for photon counts (Richardson 1972, Lucy 1974)."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.ndimage import minimum_filter, uniform_filter

from ..errors import DeblurError
from ..kernels import vectors
from ..problem import Point, Problem


def richardson_lucy(problem: Problem) -> Iterator[Point]:
    """x <- x * Aᵀ(b / Ax) / Aᵀ1, from a flat start."""
    return _iterate(problem, accelerated=False)


def accelerated(problem: Problem) -> Iterator[Point]:
    """The same with Nesterov's momentum, so that k steps go about as far as k² / 16 plain ones.

    The momentum does not depend on the data, so all the tiles of an image move alike.
    """
    return _iterate(problem, accelerated=True)


def _iterate(problem: Problem, accelerated: bool) -> Iterator[Point]:
    """Both kinds of iteration.

    Negative data, as background subtraction leaves them, are taken as counts on a known pedestal, which is added
    to both b and Ax (Snyder, Hammoud and White 1993). A saturated pixel pulls only while Ax is below it.
    In a sparse image only the light above the sky is kept positive, which is what stops stars from ringing.
    """
    operator, traits, real = problem.operator, problem.traits, problem.observed.dtype.type
    ratio = np.ones_like(problem.observed) if problem.missing is None else (~problem.missing).astype(real)
    seen = operator.adjoint(ratio)
    if seen.min() < -0.05 * seen.max():
        raise DeblurError("Richardson-Lucy needs a PSF or matrix without negative parts: clip them, or use 'tv'")
    reciprocal = np.divide(1, seen, out=np.zeros_like(seen), where=seen > 1e-3 * seen.max())
    shift, tiny = real(max(0, -1.5 * traits.floor)), real(1e-9 * traits.scale)
    counts = np.maximum(problem.observed + shift, 0) * ratio
    light, predicted = np.full_like(seen, traits.scale / operator.norm), np.empty_like(ratio)
    previous = light.copy() if accelerated else light
    if traits.sky:
        sky = _sky(problem)
        glow, x = operator.forward(sky), np.empty_like(light)
    for k in itertools.count():
        operator.forward(light, predicted)
        if traits.sky:
            yield Point(k, np.add(light, sky, out=x), np.add(predicted, glow, out=predicted))
        else:
            yield Point(k, light, predicted)
        vectors.run(vectors.count_ratio, ratio, counts, predicted, shift, tiny)
        if problem.saturated is not None:
            np.maximum(ratio, 1, out=ratio, where=problem.saturated)
        vectors.run(vectors.count_update, light, operator.adjoint(ratio, seen), reciprocal, tiny)
        if accelerated:
            vectors.run(vectors.count_extrapolate, light, previous, real(max(k - 2, 0) / (k + 5)))


def _sky(problem: Problem) -> np.ndarray:
    """The level under the light: the image's sky, and well below it wherever the data are darker than that."""
    traits, axes = problem.traits, range(1, problem.observed.ndim)
    darkest = minimum_filter(uniform_filter(problem.observed, 5, axes=axes), 5, axes=axes)
    level = np.clip(traits.sky + 1.5 * (darkest - traits.sky), min(0, traits.floor), traits.sky)
    extra = np.subtract(problem.operator.shape, level.shape[1:])
    if extra.min() < 0:  # the data are a full convolution, so their rim is dark by right
        return np.zeros((len(level), *problem.operator.shape), level.dtype)
    return np.pad(level, [(0, 0), *((n // 2, n - n // 2) for n in extra)], "edge")
