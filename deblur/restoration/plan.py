"""Everything that is settled for a channel, and the one function that restores a piece of it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt, maximum_filter, minimum_filter

from ..operators import Convolution
from ..path import Method
from ..problem import Problem, Traits


@dataclass(frozen=True)
class Model:
    """How a channel's data came about. Problems are posed in float32, in multiples of `unit`."""

    psf: np.ndarray
    boundary: str
    unit: float  # a power of two, so that dividing by it loses nothing
    saturation: float | None
    traits: Traits

    def pose(self, planes: np.ndarray, truth: np.ndarray | None = None) -> Problem:
        observed = scaled(planes, self.unit)
        missing, saturated = ~np.isfinite(observed), None
        if self.saturation is not None:
            saturated = _with_rim((planes >= self.saturation) & ~missing) & ~missing
        if missing.any():
            observed = np.stack([_filled(*pair, self.traits.floor) for pair in zip(observed, missing, strict=True)])
        return Problem(
            Convolution.explaining(observed.shape[1:], self.psf, self.boundary),
            observed,
            self.traits,
            missing if missing.any() else None,
            saturated if saturated is not None and saturated.any() else None,
            None if truth is None else scaled(truth, self.unit),
            from_zero=self.boundary == "full",
        )

    def image(self, problem: Problem, x: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """The way back: an estimate as planes in the image's units."""
        shown = problem.shown(x)
        if problem.saturated is not None and shown.shape == problem.observed.shape:
            # How bright a blown highlight was is a guess, and a low one is made up for by a dark ring around it.
            reach = (1, *(k + k // 2 for k in self.psf.shape))
            darkest = minimum_filter(problem.observed, reach)
            shown = np.where(maximum_filter(problem.saturated, reach), np.maximum(shown, darkest), shown)
        return np.multiply(shown, self.unit, dtype=dtype)


@dataclass(frozen=True)
class Plan:
    """With no method, the data are passed through: there is no blur to remove."""

    model: Model
    method: Method | None
    parameter: float

    def restore(self, planes: np.ndarray, dtype: np.dtype) -> np.ndarray:
        if self.method is None:
            return planes.astype(dtype)
        problem = self.model.pose(planes)
        return self.model.image(problem, self.method.reach(problem, self.parameter).x, dtype)


def scaled(values: np.ndarray, unit: float) -> np.ndarray:
    """A float32 copy in multiples of `unit`. The division comes first, so that no magnitude overflows."""
    return np.array(values if unit == 1 else values / np.float64(unit), np.float32, order="C")


def _with_rim(saturated: np.ndarray) -> np.ndarray:
    """The two pixels around a blown highlight are taken as lower bounds too.

    To fit its steep rim exactly, a solver would need the highlight's true brightness, and rings for want of it.
    """
    return maximum_filter(saturated, 5, axes=range(1, saturated.ndim)) if saturated.any() else saturated


def _filled(plane: np.ndarray, missing: np.ndarray, default: float) -> np.ndarray:
    """Give each missing pixel its nearest known neighbour's value, for solvers to start from."""
    if missing.all():
        return np.full_like(plane, default)
    return plane[tuple(distance_transform_edt(missing, return_distances=False, return_indices=True))]
