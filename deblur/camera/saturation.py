"""Where a sensor is full, and so gives only a lower bound."""

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from ..operators import Convolution
from ..problem import Problem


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
    wider = saturated.copy()
    for axis in [*range(1, saturated.ndim)] * 2:  # many times as fast as a maximum filter
        lines = np.moveaxis(wider, axis, 0)
        lines[1:] |= lines[:-1].copy()
        lines[:-1] |= lines[1:].copy()
    return wider


def without_dark_rings(shown: np.ndarray, problem: Problem) -> np.ndarray:
    """Near a blown highlight, keep the result from going darker than the data around it.

    How bright the highlight was is a guess, and a solver makes up for a low one with a dark ring.
    """
    is_blurred = isinstance(problem.operator, Convolution) and shown.shape == problem.observed.shape
    if problem.likelihood.saturated is None or not is_blurred:
        return shown
    reach = (1, *(k + k // 2 for k in problem.blur.psf.shape))
    darkest = minimum_filter(problem.observed, reach)
    return np.where(maximum_filter(problem.likelihood.saturated, reach), np.maximum(shown, darkest), shown)
