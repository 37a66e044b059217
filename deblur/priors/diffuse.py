"""A prior for clouds: gradients are Gaussian, with a strength that changes slowly from place to place.

It is total variation with each gradient shrunk by the size of those around it, and not by its own. So an empty sky
comes out smooth and a nebula keeps its wisps, with none of the terraces that total variation makes of a slope.
"""

import numpy as np
from scipy.ndimage import uniform_filter

from ..backend.arrays import pad
from ..operators.differences import gradient, gradient_adjoint, inside
from ..problem import Problem

_AROUND = 7  # pixels
_THRESHOLD = 1.0  # in deviations of the noise. It sets how fast the steps converge, not where to.


class Diffuse:
    order = 1

    def __init__(self, x: np.ndarray, problem: Problem) -> None:
        self.threshold = _THRESHOLD * problem.likelihood.sigma
        self.state = gradient(x)
        self.target, shape = self.state.copy(), problem.operator.shape
        margins = [(0, n - m) for n, m in zip(x.shape[1:], shape, strict=True)]
        self.inside = pad(inside(shape, problem.wraps), margins)[:, None]

    def step(self, x: np.ndarray, relax: float) -> np.ndarray:
        self.state += relax * (gradient(x) - (self.state + self.target) / 2)
        counted = self.state * self.inside
        squares = uniform_filter(np.einsum("d...,d...->...", counted, counted), _AROUND, axes=(1, 2))
        counted *= 2 * self.threshold / np.sqrt(np.maximum(squares, self.threshold**2))
        self.target = self.state - counted
        return gradient_adjoint(self.target)
