"""Pixels that cannot be taken at their word: missing, saturated and hot ones."""

import numpy as np
from scipy.ndimage import distance_transform_edt, maximum_filter, minimum_filter

from ..problem import Problem


def filled(plane: np.ndarray, missing: np.ndarray, default: float) -> np.ndarray:
    """Give each missing pixel its nearest known neighbour's value, for solvers to start from."""
    if missing.all():
        return np.full_like(plane, default)
    return plane[tuple(distance_transform_edt(missing, return_distances=False, return_indices=True))]


def saturation_level(planes: np.ndarray, ceiling: float | None) -> float | None:
    """Where an integer image tops out: at its type's limit, or where values pile up at that of a 10 to 16-bit sensor.

    White that fills most of the image, or that dark strokes run all through, is paper, and no sign of lost light.
    """
    if ceiling is None:
        return None
    top = float(np.nanmax(planes))
    if top in (1023, 4095, 16383, 65535) and np.sum(planes == top) > 2 * np.sum(planes == top - 1) + 2:
        ceiling = top
    white = planes >= ceiling
    return ceiling if white.mean() < 0.5 and np.mean(with_rim(white) & ~white) < 0.12 else None


def with_rim(saturated: np.ndarray) -> np.ndarray:
    """The two pixels around a blown highlight are taken as lower bounds too.

    To fit its steep rim exactly, a solver would need the highlight's true brightness, and rings for want of it.
    """
    return maximum_filter(saturated, 5, axes=range(1, saturated.ndim)) if saturated.any() else saturated


def without_dark_rings(shown: np.ndarray, problem: Problem) -> np.ndarray:
    """Near a blown highlight, keep the result from going darker than the data around it.

    How bright the highlight was is a guess, and a solver makes up for a low one with a dark ring.
    """
    if problem.saturated is None or shown.shape != problem.observed.shape:
        return shown
    reach = (1, *(k + k // 2 for k in problem.blur.psf.shape))
    darkest = minimum_filter(problem.observed, reach)
    return np.where(maximum_filter(problem.saturated, reach), np.maximum(shown, darkest), shown)


def hot_pixels(planes: np.ndarray, psf: np.ndarray) -> tuple[np.ndarray, ...]:
    """The indices of lone pixels that stand out from all around them by more than the image's usual range.

    Under this PSF no point of light could do so, unless it is narrower than two pixels.
    """
    plane = psf.sum(tuple(range(psf.ndim - 2)))
    known = planes[np.isfinite(planes)]
    if psf.ndim < 2 or min(planes.shape[-2:]) < 3 or plane.max() > 0.4:
        return (np.empty(0, int),) * planes.ndim
    span = np.ptp(np.percentile(known[:: 1 + known.size // 5000], [1, 99])) or np.inf
    *lead, y, x = np.nonzero(abs(planes[..., 1:-1, 1:-1] - planes[..., 1:-1, :-2]) > span)
    around = np.array([planes[*lead, y + i, x + j] for i, j in np.ndindex(3, 3) if (i, j) != (1, 1)])
    low, high, value = around.min(0), around.max(0), planes[*lead, y + 1, x + 1]
    hot = np.maximum(value - high, low - value) > np.maximum(span, 6 * (high - low))
    return tuple(index[hot] for index in (*lead, y + 1, x + 1))
