"""Gradient descent on ‖Ax - b‖² (Landweber 1951)."""

import itertools
from collections.abc import Iterator

import numpy as np

from ..errors import amount
from ..kernels.vectors import mix
from ..problem import Point, Problem


def gradient_descent(problem: Problem, step: float | None = None) -> Iterator[Point]:
    """x <- x + step * Aᵀ(b - Ax). The default step is 1 / ‖A‖²; twice that is the most that converges."""
    step = problem.operator.norm**-2 if step is None else amount(step, "the step", zero=False)
    x = problem.start()
    predicted, gradient = np.empty_like(problem.data), np.empty_like(x)
    for k in itertools.count():
        yield Point(k, x, problem.forward(x, predicted))
        mix(-1, predicted, 1, problem.data)
        mix(1, x, step, problem.operator.adjoint(predicted, gradient))
