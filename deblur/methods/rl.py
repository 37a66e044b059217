"""Expectation-maximisation for photon counts (Richardson 1972, Lucy 1974)."""

import itertools
from collections.abc import Iterator

import numpy as np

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
    sky = real(traits.sky)
    shift, tiny = real(max(0, -1.5 * traits.floor)), real(1e-9 * traits.scale + 3e-7 * abs(sky))
    counts = np.maximum(problem.observed + shift, 0) * ratio
    x = np.full_like(seen, sky + traits.scale / problem.operator.norm)
    predicted = np.empty_like(ratio)
    previous = x.copy() if accelerated else x
    for k in itertools.count():
        yield Point(k, x, operator.forward(x, predicted))
        vectors.run(vectors.count_ratio, ratio, counts, predicted, shift, tiny)
        if problem.saturated is not None:
            np.maximum(ratio, 1, out=ratio, where=problem.saturated)
        vectors.run(vectors.count_update, x, operator.adjoint(ratio, seen), reciprocal, sky, tiny)
        if accelerated:
            vectors.run(vectors.count_extrapolate, x, previous, sky, real(max(k - 2, 0) / (k + 5)))
