"""Isotropic total variation (Rudin, Osher and Fatemi 1992), with the colours of a pixel in one norm."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..problem import Point, Problem
from .admm import Splitting
from .flux import keep_flux


def total_variation(problem: Problem, weights: Iterable[float]) -> Iterator[Point]:
    """Minimise ½‖Ax - b‖² + weight * TV(x) for each weight, starting from the last one's result."""
    solver = Splitting(problem)
    for weight in weights:
        solver.run(weight)
        x, predicted = keep_flux(problem, solver.x[solver.linear.image], solver.blurred[solver.linear.frame])
        yield Point(weight, x, predicted, variation(x, problem.traits.colours))


def weights(problem: Problem) -> np.ndarray:
    """From well above the usual weight for this noise down to nothing. Real noise can be far above its estimate."""
    scale = problem.traits.scale
    top = max(0.02, 12 * (problem.traits.sigma / scale) ** 1.6)
    return scale * problem.operator.norm * top / 1.8 ** np.arange(np.log(top / 1e-7) // np.log(1.8))


def variation(x: np.ndarray, colours: int) -> float:
    squares = np.zeros_like(x)
    for axis in range(1, x.ndim):
        squares[(slice(None),) * axis + (slice(-1),)] += np.diff(x, axis=axis) ** 2
    return float(np.sqrt(squares.reshape(-1, colours, x[0].size).sum(1)).sum())
