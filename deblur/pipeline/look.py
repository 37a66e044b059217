"""Taste: how much of a restoration to take, and how much of the noise to put back. Neither needs another solve."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
from scipy import ndimage

from ..camera.model import Window
from ..errors import DeblurError
from ..problem import Point
from ..psf.geometry import spread
from .findings import Finding

MOST_AMOUNT = 2
_BOOST = 1.5  # the gain of the unsharp mask at the largest amount


@dataclass(frozen=True)
class Look:
    amount: float = 1.0  # 0 is the input, 1 the method's result, and more is bolder
    grain: float = 0.0  # the share of the input's noise to put back

    def __post_init__(self) -> None:
        ranges = (
            ("amount", self.amount, MOST_AMOUNT, "0 is the input and 1 the automatic result"),
            ("grain", self.grain, 1, "1 puts all of the input's noise back"),
        )
        for name, value, most, meaning in ranges:
            if not isinstance(value, Real) or not 0 <= float(value) <= most:
                given = "an array" if np.ndim(value) else repr(value)
                raise DeblurError(f"the {name} is {given}: give a number from 0 to {most}, where {meaning}")

    @property
    def findings(self) -> tuple[Finding, ...]:
        text = f"Used amount {self.amount:g} and grain {self.grain:g}; the verdict is of amount 1 with no grain."
        return () if self == Look() else (Finding("look", float(self.amount), text, False),)


@dataclass(frozen=True, eq=False)
class Layers:
    """A solved window as the planes that each look is mixed from, in the image's units."""

    window: Window
    point: Point
    dtype: np.dtype

    def mixed(self, look: Look) -> np.ndarray:
        """Up to 1, input + amount (result - input). Carrying that on would ring, so past 1 edges are steepened."""
        amount = float(look.amount)
        image = self._steepened(amount - 1) if amount > 1 else self.restored
        if look.grain:
            image = image + float(look.grain) * self.noise
        return self.before + amount * (image - self.before) if amount < 1 else image

    @cached_property
    def restored(self) -> np.ndarray:
        return self.window.image(self.point.x, self.dtype)

    @cached_property
    def before(self) -> np.ndarray:
        return self._over_result(self.window.unchanged(self.dtype))

    @cached_property
    def noise(self) -> np.ndarray:
        """What the result does not explain of the data."""
        problem = self.window.problem
        residual = problem.masked(problem.observed - self.point.predicted)
        return self._over_result(np.multiply(residual, self.window.units.unit, dtype=self.dtype))

    def _steepened(self, excess: float) -> np.ndarray:
        """An unsharp mask that stays within the values around each pixel, and so draws no halo."""
        detail, lowest, highest = self._surroundings
        planes = (self.restored + _BOOST * excess * detail).clip(lowest, highest)
        filler = self.window.faults.filler
        return planes if filler is None else np.where(self._over_result(filler), self.restored, planes)

    @cached_property
    def _surroundings(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The edges that a restoration leaves are softer where the blur was wider, but not in proportion."""
        planes, axes = self.restored, range(1, self.restored.ndim)
        sigma = max(1.0, spread(abs(self.window.problem.blur.psf)) ** 0.5 / 2)
        side = 2 * round(sigma) + 1
        return (
            planes - ndimage.gaussian_filter(planes, sigma, axes=axes),
            ndimage.minimum_filter(planes, side, axes=axes),
            ndimage.maximum_filter(planes, side, axes=axes),
        )

    def _over_result(self, planes: np.ndarray) -> np.ndarray:
        blur = self.window.problem.blur
        return blur.over_image(planes) if blur.boundary == "full" else planes
