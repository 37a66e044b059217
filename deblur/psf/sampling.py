"""Bringing a PSF that was recorded or computed on other pixels to those of the image."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import DeblurError
from .optics import Optics
from .validation import MAX_SAMPLES

_SAME = 0.02  # the relative difference up to which two pixel sizes count as one
_MOST = 50  # times finer or coarser. Past that, one of the two files is not calibrated in earnest.


@dataclass(frozen=True)
class Grid:
    """What a file says of the size of its pixels, and of the microscope that filled them."""

    spacing: Mapping[str, float] = field(default_factory=dict)  # micrometres, by axis
    arcseconds: float | None = None
    oversampling: float = 1  # pixels across one of the detector's
    in_colour: bool = False
    optics: tuple[Optics, ...] = ()  # of each channel

    @classmethod
    def of(cls, picture: Any) -> "Grid":
        metadata, in_colour = picture.metadata, picture.has_colour_planes or picture.axes == "YXS"
        scale, oversampling = metadata.get("pixel_scale"), metadata.get("oversampling", 1)
        return cls(picture.spacing, scale, oversampling, in_colour, Optics.of(picture))

    def against(self, image: "Grid", axis: str) -> tuple[float, str]:
        """How many of the image's pixels one of these spans along an axis, and that in words."""
        if axis in self.spacing and axis in image.spacing:
            ours, theirs = self.spacing[axis], image.spacing[axis]
            return ours / theirs, f"has pixels of {ours:g} µm along {axis}, and the image of {theirs:g} µm"
        if axis not in "YX":
            return 1, ""
        if self.arcseconds and image.arcseconds:
            sizes = f"has a pixel scale of {self.arcseconds:g} arcseconds, and the image of {image.arcseconds:g}"
            return self.arcseconds / image.arcseconds, sizes
        return (
            image.oversampling / self.oversampling,
            f"is oversampled {self.oversampling / image.oversampling:g} times",
        )


def matched(kernel: np.ndarray, own: Grid, image: Grid, resample: bool) -> tuple[np.ndarray, tuple[str, ...]]:
    """The kernel for the image's pixels, and a sentence if they differ from its own."""
    found = [own.against(image, axis) for axis in "ZYX".rjust(kernel.ndim, "Q")[-kernel.ndim :]]
    factors = [1 if math.isclose(factor, 1, rel_tol=_SAME) else factor for factor, _ in found]
    fact = next((words for factor, (_, words) in zip(factors, found, strict=True) if factor != 1), None)
    if fact is None:
        return kernel, ()
    if resample and all(1 / _MOST <= factor <= _MOST for factor in factors):
        return resampled(kernel, factors), (f"The PSF {fact}. It was resampled to the image's pixel size.",)
    return kernel, (f"The PSF {fact}. It was used as it is: record or compute it at the image's pixel size.",)


def resampled(kernel: np.ndarray, factors: Sequence[float]) -> np.ndarray:
    """The kernel, stretched about its centre by a factor along each axis. It sums to 1.

    Keys's cubic (IEEE Trans. ASSP 29, 1981) interpolates onto finer pixels, and shares each sample's light among
    coarser ones. It reproduces quadratics, so the centre of mass and the width stay true.
    """
    reaches = [math.ceil(n // 2 * factor + 2 * max(1, factor)) for n, factor in zip(kernel.shape, factors, strict=True)]
    if math.prod(max(n, 2 * reach + 1) for n, reach in zip(kernel.shape, reaches, strict=True)) > MAX_SAMPLES:
        raise DeblurError(f"at the image's pixel size the PSF would have over {MAX_SAMPLES:,} samples: crop it")
    result = kernel
    for axis, (n, factor, reach) in enumerate(zip(kernel.shape, factors, reaches, strict=True)):
        if factor != 1:
            old, new = (np.arange(n) - n // 2) * factor, np.arange(-reach, reach + 1)
            weights = _cubic(np.subtract.outer(new, old) / max(1, factor))
            result = np.moveaxis(np.tensordot(weights, result, (1, axis)), 0, axis)
    if kernel.min() >= 0:  # The cubic undershoots a little beside a sharp rim.
        result = result.clip(0)
    return result / result.sum()


def _cubic(offset: np.ndarray) -> np.ndarray:
    x = abs(offset).clip(max=2)
    return np.where(x < 1, (1.5 * x - 2.5) * x**2 + 1, -0.5 * (x - 1) * (x - 2) ** 2)
