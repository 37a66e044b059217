"""The splitting solver with total variation as its prior."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..priors.tv import EXPONENT, TotalVariation, variation
from ..problem import Point, Problem
from .splitting import Splitting


def total_variation(problem: Problem, weights: Iterable[float]) -> Iterator[Point]:
    """Minimise ½‖Ax - b‖² + weight * TV(x) for each weight, starting from the last one's result."""
    solver = Splitting(problem, TotalVariation)
    for weight in weights:
        solver.run(weight)
        x, predicted = solver.estimate(solver.system.x, solver.system.blurred)
        yield Point(weight, x, predicted, variation(x, problem.statistics.colours))


def weights(problem: Problem) -> np.ndarray:
    """From well above the usual weight for this noise down to nothing. Real noise can be far above its estimate."""
    scale = problem.statistics.scale
    top = max(0.02, 12 * (problem.likelihood.sigma / scale) ** EXPONENT)
    return scale * problem.operator.norm * top / 1.8 ** np.arange(np.log(top / 1e-7) // np.log(1.8))
