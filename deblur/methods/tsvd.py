"""The truncated singular value decomposition (Hansen 1987)."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ..errors import DeblurError
from ..operators import Convolution, krylov, spectral
from ..problem import Point, Problem

# The change to the start at a rank, the largest rank, and a note on the factorisation.
_Truncation = tuple[Callable[[int], np.ndarray], int, str]


def truncated_svd(
    problem: Problem, ranks: Iterable[float], factorisation: str = "auto", dimension: int = krylov.DIMENSION
) -> Iterator[Point]:
    """x = x₀ + Σ vᵢ uᵢ·(b - Ax₀) / sᵢ over the largest singular values, for each rank.

    `dimension` is that of the Krylov projection, which stands in where no exact SVD is within reach.
    """
    if not isinstance(dimension, int | np.integer) or dimension < 1:
        raise DeblurError(f"the dimension is {dimension!r}: give a whole number of 1 or more")
    if not getattr(problem.operator, "uniform", True):
        raise DeblurError("'tsvd' needs one PSF for the whole frame, and this is a field: use 'tikhonov' or 'cgls'")
    ranks, size = [int(rank) for rank in ranks], min(spectral.dimensions(problem.operator))
    if ranks[0] > size:
        raise DeblurError(f"rank {ranks[0]} is past the size of the problem: give a rank from 1 to {size}")
    if problem.likelihood.robust:
        raise DeblurError("'tsvd' is least squares by its nature, so it takes no other loss: use 'tikhonov'")
    start = problem.start()
    residual = problem.data - problem.forward(start)
    svd = spectral.factorise(
        problem.operator, factorisation, spectral.KINDS if problem.likelihood.known is None else ()
    )
    change, most, note = _exact(svd, residual) if svd else _projected(problem, residual, dimension)
    if ranks[0] > most:
        raise DeblurError(f"rank {ranks[0]} is past the Krylov projection's {most}: give a larger dimension")
    for rank in ranks:
        if rank <= most:
            x = (start + change(rank)).astype(start.dtype, copy=False)
            yield Point(rank, x, problem.forward(x), note=note)


def ranks(problem: Problem) -> np.ndarray:
    """For a blur, each rank where the singular values have fallen by a sixth; else a tenth more each."""
    size = min(spectral.dimensions(problem.operator))
    if not isinstance(problem.operator, Convolution):
        return np.unique(np.geomspace(1, size, 2 + int(10 * math.log(size))).round().astype(int))
    values = krylov.estimated_values(problem.operator)
    cuts = values[0] / 1.2 ** np.arange(1, 100)
    return np.unique([*np.searchsorted(-values, -cuts), size])


def _inverted(coefficients: np.ndarray, values: np.ndarray, like: np.ndarray) -> np.ndarray:
    """The pseudo-inverse's coefficients: a singular value that is lost in round-off adds nothing."""
    real = values > 10 * np.finfo(like.dtype).eps * values.max(initial=0)
    return np.divide(coefficients, values, out=np.zeros_like(coefficients), where=real)


def _exact(svd: spectral.Svd, residual: np.ndarray) -> _Truncation:
    places = np.argsort(np.argsort(-svd.values, kind="stable"))
    solution = _inverted(svd.left(residual), svd.values, residual)
    return lambda rank: svd.expand(solution * (places < rank)), places.size, svd.note


def _projected(problem: Problem, residual: np.ndarray, dimension: int) -> _Truncation:
    """A matrix's leading Ritz values are its singular values, but a blur's each stand for thousands.

    So a blur's rank is turned into the singular value to cut at, and the Ritz value nearest to it is kept in
    part.
    """
    is_blur = isinstance(problem.operator, Convolution)
    ritz = krylov.Projection(problem.forward, problem.adjoint, residual, dimension, orthogonal=not is_blur)
    solution, places = _inverted(ritz.coefficients, ritz.values, residual), np.arange(ritz.values.size)
    note = f"A Krylov projection of {places.size} steps stood in for the SVD."
    if not is_blur:
        return lambda rank: ritz.expand(solution * (places < rank)), dimension, note
    values = krylov.estimated_values(problem.blur)
    knots, counts = [0, *ritz.values[::-1], problem.operator.norm], [places.size, *places[::-1] + 0.5, 0]

    def change(rank: int) -> np.ndarray:
        kept = np.interp(values[rank - 1] * (rank < values.size), knots, counts)
        return ritz.expand(solution * np.clip(kept - places, 0, 1))

    return change, values.size, note
