"""Residual whiteness (Almeida and Figueiredo 2013): the right fit leaves nothing that looks like an image."""

import numpy as np

from ..backend import fourier
from ..backend.arrays import Array, to_host
from ..path import Choice, Path
from .search import Minimum


def whiteness(path: Path) -> Choice:
    return minimum(path).find()


def minimum(path: Path) -> Minimum:
    residual = path.problem.residual
    return Minimum(
        path,
        "whiteness",
        lambda point: correlation(residual(point.predicted)),
        "where the residual looks most like noise",
    )


def correlation(residual: Array) -> float:
    """The energy of the normalised autocorrelation: near 2 for white noise, and more for anything else."""
    shape = fourier.fast_shape(residual.shape[1:])
    padded = np.pad(to_host(residual), [(0, 0), *((0, n - m) for n, m in zip(shape, residual.shape[1:], strict=True))])
    power = np.square(abs(fourier.forward(padded, len(shape))), dtype=float)
    return float(np.mean(power**2) / (power.mean() ** 2 or 1))
