"""Filling in missing pixels, for solvers to start from."""

import numpy as np
from scipy.ndimage import uniform_filter

_FEW = 0.01  # Under this share, it is quicker to visit the missing pixels than to filter the plane.


def filled(plane: np.ndarray, missing: np.ndarray, default: float = 0.0) -> np.ndarray:
    """Each missing pixel as the mean of its known neighbours, or else of those in the plane at half its size."""
    if missing.all() or not missing.any():
        return np.where(missing, plane.dtype.type(default), plane)
    if np.count_nonzero(missing) < _FEW * missing.size and (done := _few_filled(plane, missing)) is not None:
        return done
    sums, shares = (uniform_filter(each, 3) for each in (np.where(missing, 0, plane), (~missing).astype(plane.dtype)))
    far = shares < 0.5 / 3**plane.ndim
    means = sums / np.where(far, 1, shares)
    if far.any():
        even = (slice(None, None, 2),) * plane.ndim
        coarse = filled(means[even], far[even])[np.ix_(*(np.arange(n) // 2 for n in plane.shape))]
        means = np.where(far, uniform_filter(coarse, 3), means)
    return np.where(missing, means, plane)


def _few_filled(plane: np.ndarray, missing: np.ndarray) -> np.ndarray | None:
    """None if some pixel has no known neighbour."""
    places, steps = np.array(np.nonzero(missing)), np.indices((3,) * plane.ndim).reshape(plane.ndim, -1, 1) - 1
    around = tuple(line.clip(0, n - 1) for line, n in zip(places[:, None] + steps, plane.shape, strict=True))
    known = ~missing[around]
    if not known.any(0).all():
        return None
    done = plane.copy()
    done[missing] = plane[around].mean(0, where=known)
    return done
