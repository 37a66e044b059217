"""D, the forward differences along the last axes of an array, which wrap round."""

import numpy as np
from scipy import ndimage

from ..backend.arrays import Array, fast_path, namespace


def gradient(x: Array, ndim: int = 2) -> Array:
    """Dx, with a new first axis for the directions: along the last axis of `x`, the one before it, and so on."""
    xp = namespace(x)
    return xp.stack([xp.roll(x, -1, axis=-1 - d) - x for d in range(ndim)])


def gradient_adjoint(field: Array) -> Array:
    roll = namespace(field).roll
    return sum(roll(field[d, ...], 1, axis=-1 - d) - field[d, ...] for d in range(field.shape[0]))


def inside(shape: tuple[int, ...], wraps: bool) -> np.ndarray:
    """Which differences of an image count: all if it wraps, and otherwise those that do not leave it."""
    places = np.indices(shape)[::-1]
    return np.stack([place < n - (not wraps) for place, n in zip(places, shape[::-1], strict=True)])


def _laplace(x: np.ndarray, wraps: bool) -> np.ndarray:
    return -np.stack([ndimage.laplace(plane, mode="wrap" if wraps else "reflect") for plane in x])


@fast_path(_laplace)
def roughness(x: Array, wraps: bool) -> Array:
    """DᵀDx on each plane."""
    counted = namespace(x).asarray(inside(x.shape[1:], wraps)[:, None], dtype=x.dtype, device=x.device)
    return gradient_adjoint(gradient(x, x.ndim - 1) * counted)
