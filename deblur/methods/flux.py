"""Giving back the light that a fit under photon noise loses."""

import numpy as np
from scipy.ndimage import uniform_filter

from ..problem import Problem
from .grid import Grid


def keep_flux(problem: Problem, x: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add the residual's local mean to an estimate and its prediction.

    Weights that follow the data favour pixels that came out dark, which costs 1% of the light at 10 photons a pixel.
    """
    if problem.spread is None or not Grid.suits(problem):
        return x, predicted
    lost = uniform_filter(problem.masked(problem.observed - predicted), 25, axes=range(1, x.ndim))
    margins = [(part.start, n - part.stop) for part, n in zip(problem.blur.frame, x.shape[1:], strict=True)]
    return x + np.pad(lost, [(0, 0), *margins], "edge") / float(problem.blur.psf.sum()), predicted + lost
