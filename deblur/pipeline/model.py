"""How a channel's data came about, and the way from any window of them to a problem and back."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from ..backend import devices
from ..calibrate import filler, lamps
from ..calibrate.holes import filled
from ..calibrate.outliers import Screen
from ..calibrate.saturation import with_rim, without_dark_rings
from ..likelihoods import Likelihood
from ..noise import Noise
from ..operators import Convolution
from ..path import Method
from ..problem import Point, Problem, Statistics
from .layout import Box


class Units(NamedTuple):
    """Problems are posed in float32, in multiples of `unit` above `pedestal`."""

    unit: float  # a power of two, so that dividing by it loses nothing
    pedestal: float  # the camera's offset, or a level that would use up float32's digits

    def inward(self, values: np.ndarray) -> np.ndarray:
        """A copy. Rounding comes last, so that only a wild outlier can overflow."""
        with np.errstate(over="ignore"):
            return np.array(
                values if self == (1, 0) else (values - np.float64(self.pedestal)) / self.unit, "f4", order="C"
            )

    def outward(self, values: np.ndarray, dtype: np.dtype) -> np.ndarray:
        planes = np.multiply(values, self.unit, dtype=dtype)
        return planes + self.pedestal if self.pedestal else planes


class Faults(NamedTuple):
    """Where a window's values are not data, or None for nowhere."""

    missing: np.ndarray | None  # all such places
    outliers: np.ndarray | None = None
    filler: np.ndarray | None = None
    lamps: np.ndarray | None = None  # one pixel of each

    def counts(self, box: Box) -> Counter[str]:
        """The pixels of each kind in a box."""
        masks = {"outliers": self.outliers, "filler": self.filler, "lamps": self.lamps}
        return +Counter({code: int(mask[:, *box].any(0).sum()) for code, mask in masks.items() if mask is not None})


@dataclass(frozen=True)
class Model:
    blur: Convolution  # of a whole frame
    units: Units
    traits: Statistics
    inner_noise: Noise  # in the problem's units
    sigma: float  # its size at a typical pixel
    saturation: float | None  # in the image's units
    screen: Screen | None  # None takes every finite value for data
    lamps: bool = True  # whether clipped lights are fitted apart
    device: Any = None  # torch's, for the solvers; None is NumPy

    @property
    def noise(self) -> Noise:
        """In the image's own units."""
        noise = self.inner_noise * self.units.unit
        return replace(noise, offset=noise.offset + self.units.pedestal) if noise.gain else noise

    def inspect(self, planes: np.ndarray) -> tuple[np.ndarray, Faults]:
        """The planes in the problem's units, with what is not data filled in, and where that is."""
        observed, colours = self.units.inward(planes), self.traits.colours
        missing, padding = ~np.isfinite(observed), None
        if self.screen is None:
            return self._filled(observed, missing), Faults(_any(missing))
        pictures = observed.reshape(-1, colours, *observed.shape[1:])
        patches = [filler.find(picture, self.blur.sharpest, self.screen.floor) for picture in pictures]
        if any(patch is not None for patch in patches):
            nowhere = np.zeros(observed.shape[1:], bool)
            padding = np.repeat([nowhere if patch is None else patch for patch in patches], colours, 0)
            missing |= maximum_filter(padding, 3, axes=range(1, padding.ndim))  # Resampling mixes it into its rim.
        observed = self._filled(observed, missing)
        outliers = self.screen.find(observed) & ~missing
        if not outliers.any():
            return observed, Faults(_any(missing), None, padding)
        return self._filled(observed, missing | outliers), Faults(missing | outliers, outliers, padding)

    @property
    def white(self) -> float:
        """The saturation level in the problem's units."""
        return (math.inf if self.saturation is None else self.saturation - self.units.pedestal) / self.units.unit

    def trails(self, observed: np.ndarray) -> np.ndarray | None:
        """Where there may be lamps. That takes a level of white to measure them by."""
        if self.saturation is None or self.screen is None or not self.lamps:
            return None
        return lamps.trails(observed, self.blur, self.traits.colours, self.white)

    def glare(self, observed: np.ndarray) -> np.ndarray | None:
        """The same with their fringes, for measurements that lamps would mislead."""
        return None if (trails := self.trails(observed)) is None else maximum_filter(trails, (1, 7, 7))

    def pose(self, planes: np.ndarray, *boxes: Box, truth: np.ndarray | None = None) -> "Window":
        """The planes that were read from these boxes of a frame, as a problem."""
        (observed, faults), blur, traits, layer = self.inspect(planes), self.blur.window(*boxes), self.traits, None
        trails = self.trails(observed)
        missing = np.zeros(observed.shape, bool) if faults.missing is None else faults.missing
        if trails is not None and (
            found := lamps.fit(observed, missing, trails, blur, traits, self.inner_noise, self.sigma, self.white)
        ):
            missing = missing | found.glare
            faults, layer = faults._replace(missing=missing, lamps=found.peaks), found.layer[:, *blur.frame]
            observed = self._filled(observed - found.glow, missing)
        bounds = None if self.saturation is None else _any(with_rim((planes >= self.saturation) & ~missing) & ~missing)
        likelihood = Likelihood(observed, self.inner_noise, self.sigma, faults.missing, bounds)
        if truth is not None:
            truth = self.units.inward(truth) - (0 if layer is None else layer)
        problem = Problem(blur, likelihood, traits, truth, from_zero=blur.boundary == "full", exact=False)
        return Window(problem, self.units, planes, faults, layer, self.device)

    def _filled(self, observed: np.ndarray, missing: np.ndarray) -> np.ndarray:
        if not missing.any():
            return observed
        return np.stack([filled(*pair, self.traits.floor) for pair in zip(observed, missing, strict=True)])


class Window(NamedTuple):
    problem: Problem
    units: Units
    planes: np.ndarray  # as they were read
    faults: Faults
    lamps: np.ndarray | None  # a layer of the scene that the problem leaves out
    device: Any = None

    @contextmanager
    def posed_for(self, method: Method) -> Iterator[Problem]:
        """The problem on the device, if there is one that this method can use."""
        if self.device is None or not suits_devices(method, self.problem.blur):
            yield self.problem
            return
        with devices.working_on(self.device) as sample:
            yield self.problem.like(sample)

    def reach(self, method: Method, parameter: float) -> Point:
        """In NumPy's arrays, wherever it was worked out."""
        with self.posed_for(method) as problem:
            return method.reach(problem, parameter).on_host()

    def image(self, x: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """An estimate as planes in the image's units. Filler keeps its value."""
        shown = without_dark_rings(self.problem.shown(x), self.problem)
        planes = self.units.outward(shown if self.lamps is None else shown + self.lamps, dtype)
        if self.faults.filler is not None and planes.shape == self.planes.shape:
            np.copyto(planes, self.planes, where=self.faults.filler)
        return planes

    def unchanged(self, dtype: np.dtype) -> np.ndarray:
        """The planes as they were read, with values for those that had none."""
        planes = self.planes.astype(dtype)
        return np.where(np.isfinite(planes), planes, self.units.outward(self.problem.observed, dtype))


def suits_devices(method: Method, blur: Convolution) -> bool:
    return method.portable and blur.uniform


def _any(mask: np.ndarray) -> np.ndarray | None:
    return mask if mask.any() else None
