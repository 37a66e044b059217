"""Blur by a field of PSFs: A = Σ Cₖ Wₖ, where Wₖ weighs the image about node k (Nagy and O'Leary 1998).

Each term is cut to its window, so the whole costs about four convolutions, however many nodes there are.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..backend import fourier, threads
from ..backend.arrays import Array, into, like, real_type, to_host
from ..psf import Field
from ..psf.field import Kernel, members, shares
from ..psf.geometry import spread
from .convolution import Convolution, growth

Box = tuple[slice, ...]


def blurring(psf: Kernel, shape: tuple[int, ...], boundary: str) -> Convolution:
    """The blur of an image of this shape."""
    return Varying(psf, shape, boundary) if isinstance(psf, Field) else Convolution(psf, shape, boundary)


def explaining(data_shape: tuple[int, ...], psf: Kernel, boundary: str) -> Convolution:
    """The blur whose data have this shape."""
    shape = tuple(n - growth(boundary) * (k - 1) for n, k in zip(data_shape, psf.shape, strict=True))
    return blurring(psf, shape, boundary)


class Patch(NamedTuple):
    """The part of an array that a node reaches, on a periodic grid that is large enough for its blur."""

    picture: int
    box: Box
    lines: list[np.ndarray]  # the window is their product
    grid: tuple[int, ...]
    transfer: np.ndarray  # of the PSF, whose first sample is at the origin

    def window(self, power: float = 1) -> np.ndarray:
        return functools.reduce(np.multiply.outer, [line**power for line in self.lines])

    def filtered(self, planes: np.ndarray, response: np.ndarray, at: Sequence[int] | None = None) -> np.ndarray:
        """All of the grid, with the planes put in at its origin, or `at` a place."""
        grid = np.zeros((len(planes), *self.grid), planes.dtype)
        corner = at or [0] * len(self.grid)
        grid[:, *(slice(start, start + n) for start, n in zip(corner, planes.shape[1:], strict=True))] = planes
        spectrum = fourier.forward(grid, len(self.grid))
        spectrum *= response
        return fourier.inverse(spectrum, len(self.grid), grid)


class Varying(Convolution):
    """`psf` is the field's typical PSF, for what needs only a rough idea of the blur.

    The field spans a frame of `extent`. The planes may be those of several pictures, each a window on that frame
    whose image starts at one of `origins`.
    """

    uniform = False

    def __init__(
        self,
        field: Field,
        shape: tuple[int, ...],
        boundary: str,
        extent: tuple[int, ...] | None = None,
        origins: np.ndarray | None = None,
    ) -> None:
        by_width = sorted(members(field), key=lambda psf: spread(abs(psf)))
        super().__init__(by_width[len(by_width) // 2], shape, boundary)
        self.kernel, self.sharpest, self.widest = field, by_width[0], by_width[-1]
        self.field, self.extent = field, extent or tuple(part.stop - part.start for part in self.frame)
        self.origins = -np.array([[part.start for part in self.frame]]) if origins is None else origins
        self._patches: dict[np.dtype, list[Patch]] = {}

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_patches": {}}

    @cached_property
    def norm(self) -> float:
        """Schur's bound: the root of the largest absolute row sum times the largest column sum."""
        magnitude = Varying(Field(abs(self.field.psfs)), self.shape, self.boundary, self.extent, self.origins)
        rows = magnitude.forward(np.ones((self.pictures, *self.shape), "f4")).max()
        return float(rows * magnitude.adjoint(np.ones((self.pictures, *self.data_shape), "f4")).max()) ** 0.5

    @property
    def pictures(self) -> int:
        return len(self.origins)

    def picture(self, index: int) -> "Varying":
        return Varying(self.field, self.shape, self.boundary, self.extent, self.origins[[index % self.pictures]])

    def window(self, *boxes: Box) -> "Varying":
        shape = super().window(*boxes).shape
        corners = np.array([[part.start for part in box] for box in boxes])
        return Varying(self.field, shape, self.boundary, self.extent, self.origins + corners)

    def bordered(self, shape: tuple[int, ...], boundary: str, shift: Sequence[int] = ()) -> "Varying":
        return Varying(self.field, shape, boundary, self.extent, self.origins - np.array(shift or 0))

    def shares(self, origin: np.ndarray, places: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each axis, the weight of each node (rows) at these indices of an image."""
        axes = zip(origin, places, self.extent, self.field.nodes, strict=True)
        return [shares((start + line) / max(n - 1, 1), count) for start, line, n, count in axes]

    def patches(self, dtype: np.dtype) -> list[Patch]:
        """Their boxes are in the image or, where the borders repeat it, in the extended image."""
        if dtype not in self._patches:
            self._patches[dtype] = list(self._cut(dtype))
        return self._patches[dtype]

    def _cut(self, dtype: np.dtype) -> Iterator[Patch]:
        places = self.sources if self._copies else list(map(np.arange, self.shape))
        for picture, origin in enumerate(self.origins):
            weights = self.shares(origin, places)
            for node in itertools.product(*(np.flatnonzero(axis.any(1)) for axis in weights)):
                lines = [axis[k].astype(dtype) for axis, k in zip(weights, node, strict=True)]
                box = tuple(slice(int(line.nonzero()[0][0]), int(line.nonzero()[0][-1]) + 1) for line in lines)
                lines = [line[part] for line, part in zip(lines, box, strict=True)]
                grid = fourier.fast_shape([line.size + k - 1 for line, k in zip(lines, self.reach, strict=True)])
                at_origin = np.pad(self.field.psfs[node], [(k - 1, 0) for k in self.reach])
                yield Patch(picture, box, lines, grid, fourier.transfer(at_origin, grid, dtype))

    def summed(
        self, term: Callable[[Patch, np.ndarray], tuple[Box, np.ndarray]], x: np.ndarray, shape: tuple[int, ...]
    ) -> np.ndarray:
        """The sum of each patch's term, which is a function of its picture's planes and lies in a box."""
        pictures = x.reshape(self.pictures, -1, *x.shape[1:])
        total, patches = np.zeros((*pictures.shape[:2], *shape), x.dtype), self.patches(x.dtype)
        terms = threads.stream(lambda patch: term(patch, pictures[patch.picture]), patches)
        for patch, (box, values) in zip(patches, terms, strict=True):
            total[patch.picture][:, *box] += values
        return total.reshape(-1, *shape)

    def _correlation(self, adjoint: bool, sample: Array) -> Callable[..., Array]:
        shape = self.data_shape if not adjoint else tuple(map(len, self.sources)) if self._copies else self.shape

        def apply(x: Array, out: Array | None = None) -> Array:
            planes = np.asarray(to_host(x), real_type(x))
            return into(out, like(x, self.summed(self._gather if adjoint else self._scatter, planes, shape)))

        return apply

    def _scatter(self, patch: Patch, x: np.ndarray) -> tuple[Box, np.ndarray]:
        in_data, in_grid = self._lit(patch)
        return in_data, patch.filtered(x[:, *patch.box] * patch.window(), patch.transfer)[:, *in_grid]

    def _gather(self, patch: Patch, y: np.ndarray) -> tuple[Box, np.ndarray]:
        in_data, in_grid = self._lit(patch)
        back = patch.filtered(y[:, *in_data], patch.transfer.conj(), [part.start for part in in_grid])
        return patch.box, back[:, *(slice(line.size) for line in patch.lines)] * patch.window()

    def _lit(self, patch: Patch) -> tuple[Box, Box]:
        """Where a patch's light falls, in the data and on its grid."""
        spans = []
        for part, k, before, m in zip(patch.box, self.reach, self.before, self.data_shape, strict=True):
            shift = 0 if self._copies else before
            first = part.start + shift - (k - 1)
            low, high = (min(max(end, 0), m) for end in (first, part.stop + shift))
            spans.append((slice(low, high), slice(low - first, high - first)))
        in_data, in_grid = zip(*spans, strict=True)
        return in_data, in_grid
