"""Stochastic gradient descent on ‖Ax - b‖², one row of A a step."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from ..backend import rows as loops
from ..errors import DeblurError, amount, unknown
from ..operators import Convolution, Operator, Varying, spectral
from ..problem import Point, Problem
from ..psf.field import members

_SHARE = 0.05  # the most of its row's misfit that a default step removes
_MOST_ENTRIES = 4096**2  # of an operator whose rows have to be found by one product each

ORDERS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "random": lambda draw, m: draw.integers(m, size=m),
    "cyclic": lambda draw, m: np.arange(m),
    "shuffled": lambda draw, m: draw.permutation(m),
}


def stochastic_gradient(
    problem: Problem, step: float | None = None, order: str = "random", average: bool = False, rng: int = 0
) -> Iterator[Point]:
    """x <- x + step (bᵢ - aᵢ·x) aᵢ, with a point after each epoch of as many steps as there are data.

    Rows come at `random` with replacement, in `cyclic` order, or `shuffled` anew for each epoch. With
    `average`, a point is the mean of x over all steps so far.

    The default step is 1 / ‖A‖², at which an epoch follows a step of gradient descent. A narrow PSF gets
    less, because x jitters in proportion to the share of its row's misfit that one step removes.
    """
    if order not in ORDERS:
        raise unknown("order", order, ORDERS)
    x, draw = problem.start(), np.random.default_rng(rng)
    operator = problem.operator
    pictures = map(operator.picture, range(operator.pictures)) if isinstance(operator, Convolution) else [operator]
    (loop, *_), layouts, lengths = zip(*(_rows(each, x.dtype) for each in pictures), strict=True)
    longest = max(lengths)
    safe = min(problem.operator.norm**-2, _SHARE / longest)
    step = safe if step is None else amount(step, "the step", zero=False)
    likelihood, planes, data = problem.likelihood, x.reshape(len(x), -1), problem.observed.reshape(len(x), -1)
    m = data.shape[1]
    # The mean of x lags behind x by each move, times the share of the steps that came before it.
    estimate, lag = x, np.zeros(data.shape if average else 0)
    for epoch in itertools.count():
        yield Point(epoch, estimate, problem.forward(estimate))
        drawn, weights = ORDERS[order](draw, m), likelihood.known
        if likelihood.varies:  # For an epoch, each datum is its prediction plus its weighted residual.
            predicted = problem.operator.forward(x)
            data, weights = (
                (predicted + likelihood.weighted_residual(predicted)).reshape(len(x), m),
                likelihood.weights(predicted),
            )
        for p, plane in enumerate(planes):
            known = slice(None) if weights is None else weights[p].ravel()[drawn] > 0
            rows = drawn[known]
            moves = np.empty(rows.size)
            loop(plane, data[p], rows, x.dtype.type(step), moves, *layouts[p * len(layouts) // len(planes)])
            if average:
                lag[p] += np.bincount(rows, moves * (epoch * m + np.arange(m)[known]), m)
        if average:
            estimate = x - problem.operator.adjoint(
                (lag / ((epoch + 1) * m)).astype(x.dtype).reshape(problem.data.shape)
            )


def _rows(operator: Operator, dtype: np.dtype) -> tuple[Callable[..., None], tuple[np.ndarray, ...], float]:
    """The compiled loop for this operator, the arrays that describe its rows, and the largest ‖aᵢ‖²."""
    from scipy import sparse

    if isinstance(operator, Varying):
        longest = np.square(members(operator.field)).sum(tuple(range(1, 1 + operator.field.ndim))).max()
        return loops.field_steps, _mixtures(operator, dtype), float(longest)
    if isinstance(operator, Convolution) and operator.uniform:
        return loops.blur_steps, _placements(operator, dtype), float(np.sum(operator.psf**2))
    matrix = getattr(operator, "matrix", None)
    if not (isinstance(matrix, np.ndarray) or sparse.issparse(matrix)):
        if math.prod(spectral.dimensions(operator)) > _MOST_ENTRIES:
            raise DeblurError("sgd needs the rows of A: give a Blur or a dense or sparse matrix, or choose 'gd'")
        matrix = spectral.dense(operator)
        matrix[abs(matrix) < 1e-14 * operator.norm] = 0  # An FFT leaves round-off where there should be zeros.
    matrix = sparse.csr_array(matrix)
    layout = matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp), matrix.data
    return loops.sparse_steps, layout, float((matrix * matrix).sum(1).max())


def _placements(blur: Convolution, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    """Where each row of a blur lies, as `blur_steps` wants it: two indices a pixel, not a matrix."""
    kernel, shown = np.flip(blur.psf), np.ix_(*blur.sources)
    where, data = np.nonzero(kernel), np.indices(blur.data_shape, sparse=True)
    taps, inside = kernel[where].astype(dtype), np.ravel_multi_index(where, blur.shape, mode="clip")
    sources = np.ravel_multi_index(shown, blur.shape, mode="clip")
    corners = sources[tuple(data)]
    crossing = np.zeros(blur.data_shape, bool)
    for line, i, before, k, n in zip(shown, data, blur.before, kernel.shape, blur.shape, strict=True):
        np.copyto(sources, -1, where=line < 0)
        crossing |= (i < before) | (i - before + k > n)
    corners = np.where(crossing, ~np.ravel_multi_index(data, sources.shape), corners)
    return corners.ravel(), inside, sources.ravel(), np.ravel_multi_index(where, sources.shape), taps


def _mixtures(blur: Varying, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    """The same for a field, as `field_steps` wants it. Each pixel of the extended image mixes the nodes around it."""
    extended, shown = tuple(map(len, blur.sources)), np.ix_(*blur.sources)
    sources = np.ravel_multi_index(shown, blur.shape, mode="clip")
    for line in shown:
        np.copyto(sources, -1, where=line < 0)
    weights = blur.shares(blur.origins[0], blur.sources)
    ranked = [np.argsort(-axis, 0)[:2] for axis in weights]
    nodes, shares = [], []
    for corner in itertools.product(*ranked):
        nodes.append(np.ravel_multi_index(np.ix_(*corner), blur.field.nodes).ravel())
        lines = (axis[k, np.arange(k.size)] for axis, k in zip(weights, corner, strict=True))
        shares.append(math.prod(np.ix_(*lines), start=np.ones(1)).ravel())
    flipped = members(blur.field).reshape(-1, blur.field.size)[:, ::-1]
    used = flipped.any(0)
    corners, offsets = (
        np.ravel_multi_index(tuple(np.indices(shape)), extended).ravel() for shape in (blur.data_shape, blur.reach)
    )
    taps = np.ascontiguousarray(flipped[:, used], dtype)
    return corners, offsets[used], sources.ravel(), np.stack(nodes, 1), np.stack(shares, 1, dtype=dtype), taps
