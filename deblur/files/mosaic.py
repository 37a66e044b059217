"""A Bayer mosaic as its four planes. Taken whole, its pattern would pass for the finest detail, and be sharpened."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import DeblurError
from ..observation import Box
from ..psf import Loaded
from ..psf.field import Kernel, mapped
from ..psf.geometry import trim
from ..psf.sampling import resampled

NOTE = "The file is a Bayer mosaic, so its four planes were restored, at half its size in pixels."


class Planes:
    """Values of shape (..., Y, X) as (..., Y / 2, X / 2, 4), read a region at a time. An odd size ends in `beyond`."""

    def __init__(self, mosaic: Any, beyond: float = np.nan) -> None:
        self.mosaic, self.beyond, self.dtype = mosaic, beyond, mosaic.dtype
        self.shape = (*mosaic.shape[:-2], *(-(-n // 2) for n in mosaic.shape[-2:]), 4)

    def _in_mosaic(self, region: Box) -> Box:
        spans = [range(n)[part] for part, n in zip(region[-3:-1], self.shape[-3:-1], strict=True)]
        sides = zip(spans, self.mosaic.shape[-2:], strict=True)
        return (*region[:-3], *(slice(2 * span.start, min(n, 2 * span.stop)) for span, n in sides))

    def __getitem__(self, region: Box) -> np.ndarray:
        block = np.asarray(self.mosaic[self._in_mosaic(region)])
        if any(n % 2 for n in block.shape[-2:]):
            odd = [(0, 0)] * (block.ndim - 2) + [(0, n % 2) for n in block.shape[-2:]]
            block = np.pad(
                block.astype(np.result_type(block, np.float32(self.beyond))), odd, constant_values=self.beyond
            )
        return np.stack([block[..., y::2, x::2] for y, x in np.ndindex(2, 2)], -1)[..., region[-1]]

    def woven(self, region: Box, planes: np.ndarray) -> tuple[Box, np.ndarray]:
        """The way back: a block of all four planes as a block of the mosaic, with its place."""
        *stack, height, width, _ = planes.shape
        block = planes.reshape(*stack, height, width, 2, 2).swapaxes(-3, -2).reshape(*stack, 2 * height, 2 * width)
        *_, rows, columns = place = self._in_mosaic(region)
        return place, block[..., : rows.stop - rows.start, : columns.stop - columns.start]


def psf_of_planes(psf: Loaded) -> Loaded:
    return replace(psf, kernel=_scaled(psf.kernel, 0.5))


def psf_of_mosaic(kernel: Kernel) -> Kernel:
    """From a PSF that was estimated on the planes. One pixel, which means no blur, stays so."""
    return _scaled(kernel, 2) if kernel.size > 1 else kernel


def region_of_planes(region: Any) -> Any:
    """Rows and columns of the mosaic as those of its planes. What is no region is left to be refused."""
    if isinstance(region, np.ndarray) and region.ndim == 2:
        return region[::2, ::2]
    if not isinstance(region, tuple | list) or not all(isinstance(part, slice) for part in region):
        return region
    return tuple(slice(part.start and part.start // 2, part.stop and part.stop // 2, part.step) for part in region)


def refusal(cause: str) -> DeblurError:
    return DeblurError(f"it is a Bayer mosaic, {cause}: demosaic it first")


def _scaled(kernel: Kernel, factor: float) -> Kernel:
    return mapped(lambda psf: trim(resampled(psf, [1] * (psf.ndim - 2) + [factor] * 2)), kernel)
