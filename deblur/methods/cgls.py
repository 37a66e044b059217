"""Conjugate gradients on the normal equations (Hestenes and Stiefel 1952)."""

import itertools
from collections.abc import Iterator

import numpy as np

from ..kernels.vectors import dot, mix
from ..problem import Point, Problem


def conjugate_gradients(problem: Problem) -> Iterator[Point]:
    """Step k minimises ‖Ax - b‖ over k Krylov directions. Once the gradient is down to round-off, x stays."""
    x = problem.start()
    predicted = problem.forward(x)
    residual, image = problem.data - predicted, np.empty_like(predicted)
    gradient, direction = np.empty_like(x), np.zeros_like(x)
    negligible = (np.finfo(x.dtype).eps * problem.operator.norm) ** 2 * dot(problem.data, problem.data)
    slope = previous = np.inf
    for k in itertools.count():
        yield Point(k, x, predicted)
        if slope > negligible:
            problem.operator.adjoint(residual, gradient)
            slope = dot(gradient, gradient)
        if slope > negligible:
            mix(slope / previous, direction, 1, gradient)
            problem.forward(direction, image)
            step, previous = slope / dot(image, image), slope
            mix(1, x, step, direction)
            mix(1, predicted, step, image)
            mix(1, residual, -step, image)
