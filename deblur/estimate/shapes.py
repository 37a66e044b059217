"""A learned prior on the shapes of kernels, as a denoiser that follows a step of descent (plug and play).

Least squares leaves streaks along a scene's long edges, a faint floor, and gaps in a path, which no camera makes.
"""

from collections.abc import Callable

import numpy as np

from ..backend.fourier import power
from ..networks import graphs
from .canvas import Canvas
from .kernel import unit

Denoiser = Callable[[np.ndarray], np.ndarray]  # from `planes` to a kernel in the same frame

CELL = 16  # The network's frame is a multiple of this.


def planes(
    kernel: np.ndarray, before: np.ndarray, canvas: Canvas, slope: np.ndarray, curvature: np.ndarray, is_sketch: bool
) -> np.ndarray:
    """What the denoiser sees: a kernel, the one `before` it, and the changes to that which the data ask for.

    One is Newton's step with no constraint. The other is a step of phase retrieval, from the data's spectrum alone.
    """
    radii, transfer = np.array(kernel.shape) // 2, canvas.transfer(before)
    newton = canvas.lags(slope * (-1 / (curvature + 0.1 * curvature.mean() + 1e-20)), radii)
    passed, whitened = power(transfer), power(canvas.spectrum) * canvas.roughness
    expected = passed + 0.002 * canvas.roughness
    share, misfit = passed / expected, np.log((whitened / (whitened.mean() + 1e-20) + 1e-4) / expected)
    retrieval = canvas.lags(transfer * (share * (misfit - (share * misfit).sum() / share.sum())), radii)
    inside = np.ones_like(newton)
    return np.array([kernel, before, newton, retrieval, inside, is_sketch * inside], "f4")


def framed(planes: np.ndarray) -> np.ndarray:
    """In the first corner of the network's frame."""
    return np.pad(planes, [(0, 0), *((0, -n % CELL) for n in planes.shape[1:])])


def denoised(planes: np.ndarray, network: Callable[[np.ndarray], np.ndarray] = graphs.shapes) -> np.ndarray:
    kernel = network(framed(planes)[None])[0, 0, : planes.shape[1], : planes.shape[2]]
    return unit(kernel) if kernel.max() > 0 else planes[0]
