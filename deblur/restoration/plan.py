"""Everything that is settled for a channel, and the one function that restores a piece of it."""

from dataclasses import dataclass, replace

import numpy as np

from ..noise import Noise
from ..operators import Convolution
from ..path import Method
from ..problem import Problem, Traits
from .damage import filled, with_rim, without_dark_rings


@dataclass(frozen=True)
class Model:
    """How a channel's data came about. Problems are posed in float32, in multiples of `unit`."""

    psf: np.ndarray
    boundary: str
    unit: float  # a power of two, so that dividing by it loses nothing
    pedestal: float  # taken off first, where it would use up float32's digits
    saturation: float | None
    traits: Traits

    def pose(self, planes: np.ndarray, truth: np.ndarray | None = None) -> Problem:
        observed = scaled(planes, self.unit, self.pedestal)
        missing, saturated = ~np.isfinite(observed), None
        if self.saturation is not None:
            saturated = with_rim((planes >= self.saturation) & ~missing) & ~missing
        if missing.any():
            observed = np.stack([filled(*pair, self.traits.floor) for pair in zip(observed, missing, strict=True)])
        return Problem(
            Convolution.explaining(observed.shape[1:], self.psf, self.boundary),
            observed,
            self.traits,
            missing if missing.any() else None,
            saturated if saturated is not None and saturated.any() else None,
            None if truth is None else scaled(truth, self.unit, self.pedestal),
            from_zero=self.boundary == "full",
        )

    @property
    def noise(self) -> Noise:
        """In the image's own units."""
        noise = self.traits.noise * self.unit
        return replace(noise, offset=noise.offset + self.pedestal) if noise.gain else noise

    def image(self, problem: Problem, x: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """The way back: an estimate as planes in the image's units."""
        planes = np.multiply(without_dark_rings(problem.shown(x), problem), self.unit, dtype=dtype)
        return planes + self.pedestal if self.pedestal else planes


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


def scaled(values: np.ndarray, unit: float, pedestal: float) -> np.ndarray:
    """A float32 copy in multiples of `unit` above `pedestal`. Rounding comes last, so that nothing overflows."""
    if (unit, pedestal) != (1, 0):
        values = (values - np.float64(pedestal)) / unit
    return np.array(values, np.float32, order="C")
