"""Richardson-Lucy for fluorescence: a dark ground stays quiet, and the light that was recorded is kept.

Where the data show no detail above their noise, the estimate's detail is amplified noise. So it is averaged there, much
as by Lee's filter (1980). Two pixels trade light by the product of their weights, so none is lost or leaks from a spot.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

from ..problem import Point, Problem
from .rl import accelerated

_SMOOTHING = 2.5  # in widths of the PSF's core
_SPOT = 3.2  # deviations, from which one peak is a spot, whose light must stay where it can be measured
_SIGNIFICANT = 3.0  # the power of the data's detail over that of their noise, at which half of the estimate's stays


def smoothed(problem: Problem, counts: Iterable[float]) -> Iterator[Point]:
    """After each of these rising numbers of accelerated steps."""
    blur, points, widths = problem.blur, accelerated(problem), _core(problem.blur.psf)
    point = next(points)
    gate = np.zeros_like(point.x)
    gate[:, *blur.frame] = blur.over_image(_emptiness(problem, widths))[:, *blur.frame]
    near = _softened(gate, _SMOOTHING * widths)
    for count in counts:
        while point.parameter < count:
            point = next(points)
        x = point.x + gate * (_softened(gate * point.x, _SMOOTHING * widths) - near * point.x)
        yield Point(count, _with_recorded_light(problem, x) if len(widths) == 3 else x, blur.forward(x))


def steps(problem: Problem) -> list[int]:
    """Closer than in proportion toward the end, since a rule has to walk one value past its choice."""
    return np.rint(np.linspace(1, 200**0.5, 17) ** 2).astype(int).tolist()


def _core(psf: np.ndarray) -> np.ndarray:
    """Along each axis through its peak, the deviation of a Gaussian with as much area for its height."""
    peak: tuple[Any, ...] = np.unravel_index(psf.argmax(), psf.shape)
    lines = (np.moveaxis(psf, axis, -1)[peak[:axis] + peak[axis + 1 :]] for axis in range(psf.ndim))
    return np.array([max(0.6, line.sum() / line.max() / np.sqrt(2 * np.pi)) for line in lines])


def _emptiness(problem: Problem, widths: np.ndarray) -> np.ndarray:
    """From 1 where the data's detail is all noise, to 0 where it is far above that."""

    def detail(planes: np.ndarray) -> np.ndarray:
        return (fine := _softened(planes, widths)) - _softened(fine, 2 * widths)

    point = np.pad(np.ones((1,) * len(widths)), [(round(6 * each),) * 2 for each in widths])[None]
    variance = problem.likelihood.noise.variance(_softened(problem.observed, widths))
    variance = np.maximum(variance, (1e-5 * problem.statistics.scale) ** 2) * float(np.sum(detail(point) ** 2))
    scores, axes = detail(problem.observed) / np.sqrt(variance), range(1, len(widths) + 1)
    spots = ndimage.maximum_filter(scores - _SPOT, 2 * np.ceil(2 * widths).astype(int) + 1, axes=axes)
    return 1 / (1 + ((_softened(scores**2, 2 * widths) - 1).clip(0) / _SIGNIFICANT) ** 2 + (2 * spots.clip(0)) ** 4)


def _with_recorded_light(problem: Problem, x: np.ndarray) -> np.ndarray:
    """Scaled, slowly across the plane, so that a stack holds the light that its planes recorded.

    Every plane of a widefield PSF has as much light as the next, so x alone grows with the depth that it was cut to.
    """
    blur = problem.blur
    if blur.boundary != "unknown":
        return x
    shares = np.convolve(np.ones(blur.data_shape[0]), blur.psf.sum((1, 2))[::-1]).astype(x.dtype)
    light, around = x - problem.statistics.sky, partial(_softened, widths=np.divide(blur.psf.shape[1:], 2))
    recorded, shown = around(np.einsum("pzyx,z->pyx", light, shares)), around(light[:, blur.frame[0]].sum(1))
    faint = problem.likelihood.sigma + 1e-5 * problem.statistics.scale
    return problem.statistics.sky + light * ((recorded.clip(0) + faint) / (shown.clip(0) + faint))[:, None]


def _softened(planes: np.ndarray, widths: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(planes, widths.tolist(), truncate=2.5, axes=range(1, planes.ndim))
