"""Convolution under each kind of border, and its exact adjoint."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ..backend.arrays import Array, into, like, namespace, pad
from ..errors import DeblurError, unknown
from ..psf.field import Kernel
from .engines import Correlation, Portable

BOUNDARIES = "unknown", "full", "zero", "reflect", "periodic"


def growth(boundary: str) -> int:
    """By how many PSF widths (less a pixel) the data are larger than the image."""
    if boundary not in BOUNDARIES:
        raise unknown("boundary", boundary, BOUNDARIES)
    return {"full": 1, "unknown": -1}.get(boundary, 0)


class Convolution:
    """The blur of an image of `shape`. Every border is an extension of the image, then a valid convolution.

    `extent` is the size of the whole frame, of which this image may be one window.
    """

    uniform = True  # whether `psf` holds all over the image

    def __init__(self, psf: np.ndarray, shape: tuple[int, ...], boundary: str, extent: tuple[int, ...] = ()) -> None:
        grows = growth(boundary)
        if psf.ndim != len(shape):
            raise DeblurError(f"the PSF has {psf.ndim} axes and the image {len(shape)}: give a PSF with as many")
        self.psf, self.shape, self.boundary, self.wraps = psf, shape, boundary, boundary == "periodic"
        self.kernel: Kernel = psf
        self.sharpest = self.widest = psf
        self.data_shape = tuple(n + grows * (k - 1) for n, k in zip(shape, psf.shape, strict=True))
        if min(*shape, *self.data_shape) < 1:
            raise DeblurError(
                f"a PSF of shape {psf.shape} leaves no pixels with boundary={boundary!r}: "
                "use a smaller PSF or another boundary"
            )
        self.extent = extent or tuple(part.stop - part.start for part in self.frame)
        #: How far the image is extended before its first pixel, on each axis.
        self.before = [(k - 1) * (1 + grows) // 2 for k in psf.shape]
        self._correlations: dict[tuple, Callable[..., Array]] = {}

    def __getstate__(self) -> dict[str, object]:
        """The engines are a cache, and hold closures and buffers that should not travel."""
        return vars(self) | {"_correlations": {}}

    @property
    def frame(self) -> tuple[slice, ...]:
        """The part of the image that lies under the data: all of it, unless the scene goes on past them."""
        if self.boundary != "unknown":
            return tuple(slice(0, n) for n in self.shape)
        return tuple(
            slice((k - 1) // 2, (k - 1) // 2 + n) for k, n in zip(self.psf.shape, self.data_shape, strict=True)
        )

    @cached_property
    def sources(self) -> list[np.ndarray]:
        """For each axis, the image index that each place of the extended image shows; -1 where it shows zero."""
        lines = []
        for n, m, k, before in zip(self.shape, self.data_shape, self.psf.shape, self.before, strict=True):
            line, margins = np.arange(n), (before, m + k - 1 - n - before)
            if self._copies:
                lines.append(np.pad(line, margins, "wrap" if self.wraps else "symmetric"))
            else:
                lines.append(np.pad(line, margins, constant_values=-1))
        return lines

    @cached_property
    def norm(self) -> float:
        if self.boundary == "reflect":  # only here can one pixel be counted more than once by one tap
            return Convolution(abs(self.psf), self.shape, self.boundary).schur_bound()
        return float(abs(self.psf).sum())

    def schur_bound(self, dtype: DTypeLike = float) -> float:
        """The root of the largest row sum times the largest column sum, which bounds the norm if none is negative."""
        rows = self.forward(np.ones((self.pictures, *self.shape), dtype)).max()
        return float(rows * self.adjoint(np.ones((self.pictures, *self.data_shape), dtype)).max()) ** 0.5

    @property
    def reach(self) -> tuple[int, ...]:
        """How many pixels across the light of one point is spread."""
        return self.psf.shape

    def window(self, *boxes: tuple[slice, ...]) -> "Convolution":
        """The blur in these boxes of the data, all of one size, whose planes follow one another."""
        sides = zip(boxes[0], self.shape, self.data_shape, strict=True)
        return Convolution(
            self.psf, tuple(part.stop - part.start + n - m for part, n, m in sides), self.boundary, self.extent
        )

    @property
    def pictures(self) -> int:
        """Into how many equal groups the planes fall, each with a blur of its own."""
        return 1

    def picture(self, index: int) -> "Convolution":
        """The blur of one group, or of all if they share it."""
        return self

    def bordered(self, shape: tuple[int, ...], boundary: str, shift: Sequence[int] = ()) -> "Convolution":
        """The same blur of a larger image, in which this one starts at `shift`."""
        return Convolution(self.psf, shape, boundary, self.extent)

    def over_image(self, y: Array) -> Array:
        """Planes of data where they lie over the image: cut to it, or with their edges carried on."""
        if self.boundary == "full":
            return y[:, *(slice(k // 2, k // 2 + n) for k, n in zip(self.psf.shape, self.shape, strict=True))]
        return pad(y, [(part.start, n - part.stop) for part, n in zip(self.frame, self.shape, strict=True)], "edge")

    def forward(self, x: Array, out: Array | None = None) -> Array:
        if self._copies:
            for axis, line in enumerate(self.sources, 1):
                x = namespace(x).take(x, like(x, line), axis=axis)
        return self._correlation(False, x)(x, out)

    def adjoint(self, y: Array, out: Array | None = None) -> Array:
        if not self._copies:
            return self._correlation(True, y)(y, out)
        x, xp = self._correlation(True, y)(y), namespace(y)
        for axis, (line, before, n) in enumerate(zip(self.sources, self.before, self.shape, strict=True), 1):
            x = xp.moveaxis(x, axis, 0)
            for place in *range(before), *range(before + n, len(line)):
                x[before + int(line[place]), ...] += x[place, ...]
            x = xp.moveaxis(x[before : before + n, ...], 0, axis)
        return into(xp.empty(x.shape, dtype=x.dtype, device=x.device) if out is None else out, x)

    @property
    def _copies(self) -> bool:
        """Whether the extension repeats pixels. Zeros need no copy: the engines supply them."""
        return self.boundary in ("reflect", "periodic")

    @property
    def _extended_shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.sources)) if self._copies else self.shape

    def _correlation(self, adjoint: bool, sample: Array) -> Callable[..., Array]:
        key = adjoint, type(sample), sample.dtype, sample.device
        if key not in self._correlations:
            self._correlations[key] = self._engine(adjoint, sample)
        return self._correlations[key]

    def _engine(self, adjoint: bool, sample: Array) -> Callable[..., Array]:
        """From the extended image to the data, or back, for arrays like `sample`."""
        kernel, shape = np.flip(self.psf), self.data_shape
        before = [0] * kernel.ndim if self._copies else self.before
        if adjoint:
            kernel, shape = self.psf, self._extended_shape
            before = [k - 1 - b for k, b in zip(kernel.shape, before, strict=True)]
        return (Correlation if isinstance(sample, np.ndarray) else Portable)(kernel, before, shape, sample)
