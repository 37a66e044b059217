"""Blur by a field of PSFs: A = Σ Cₖ Wₖ, where Wₖ weighs the image about node k (Nagy and O'Leary 1998).

It is a product convolution whose maps are products of one window along each axis. So they take no memory, and terms
share their transforms: the whole costs about three convolutions, however many nodes there are. Thin PSFs
are applied tap by tap.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from ..backend import fourier
from ..backend.arrays import Array, into, like, real_type, to_host
from ..psf import Field
from ..psf.field import Kernel, members, shares
from ..psf.geometry import spread
from . import engines, windows
from .convolution import Convolution, growth
from .windows import Port, Span

Box = tuple[slice, ...]
Filters = Callable[[np.ndarray, list[list[Span]]], np.ndarray]  # from planes, and the spans of each axis


def blurring(psf: Kernel, shape: tuple[int, ...], boundary: str) -> Convolution:
    """The blur of an image of this shape."""
    return Varying(psf, shape, boundary) if isinstance(psf, Field) else Convolution(psf, shape, boundary)


def explaining(data_shape: tuple[int, ...], psf: Kernel, boundary: str) -> Convolution:
    """The blur whose data have this shape."""
    shape = tuple(n - growth(boundary) * (k - 1) for n, k in zip(data_shape, psf.shape, strict=True))
    return blurring(psf, shape, boundary)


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
        extent: tuple[int, ...] = (),
        origins: np.ndarray | None = None,
    ) -> None:
        by_width = sorted(members(field), key=lambda psf: spread(abs(psf)))
        super().__init__(by_width[len(by_width) // 2], shape, boundary, extent)
        self.kernel, self.sharpest, self.widest = field, by_width[0], by_width[-1]
        self.field = field
        self.origins = -np.array([[part.start for part in self.frame]]) if origins is None else origins
        self._transfers: dict[tuple[object, ...], np.ndarray] = {}

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_transfers": {}}

    @cached_property
    def norm(self) -> float:
        magnitude = Varying(Field(abs(self.field.psfs)), self.shape, self.boundary, self.extent, self.origins)
        return magnitude.schur_bound("f4")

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

    def transfer(self, dtype: np.dtype, node: tuple[int, ...], grid: tuple[int, ...]) -> np.ndarray:
        """That of a node's PSF, with its first sample at the origin."""
        if (key := (dtype, node, grid)) not in self._transfers:
            at_origin = np.pad(self.field.psfs[node], [(k - 1, 0) for k in self.reach])
            self._transfers[key] = fourier.transfer(at_origin, grid, dtype)
        return self._transfers[key]

    def summed(self, x: np.ndarray, turn: Callable[[Span], Span], filtered: Filters) -> np.ndarray:
        """The sum over nodes of a filter on each picture's planes. `turn` makes its spans from those of the blur."""
        pictures = x.reshape(self.pictures, -1, *x.shape[1:])
        parts = [
            filtered(planes, [list(map(turn, axis)) for axis in self._spans(origin, x.dtype)])
            for planes, origin in zip(pictures, self.origins, strict=True)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _spans(self, origin: np.ndarray, dtype: np.dtype) -> Iterator[list[Span]]:
        """For each axis, from the image (extended, where the borders repeat it) to where its light falls."""
        places = self.sources if self._copies else list(map(np.arange, self.shape))
        axes = zip(self.shares(origin, places), self.reach, self.before, self.data_shape, strict=True)
        for weights, k, before, m in axes:
            spans, shift = [], 0 if self._copies else before
            for node in np.flatnonzero(weights.any(1)).tolist():
                start, last = np.flatnonzero(weights[node])[[0, -1]].tolist()
                first = start + shift - (k - 1)
                low, high = (min(max(end, 0), m) for end in (first, last + 1 + shift))
                source = Port(slice(start, last + 1), 0, weights[node, start : last + 1].astype(dtype))
                (length,) = fourier.fast_shape([last - start + k])
                spans.append(Span(node, length, source, Port(slice(low, high), low - first)))
            yield spans

    def _engine(self, adjoint: bool, sample: Array) -> Callable[..., Array]:
        shape = self._extended_shape if adjoint else self.data_shape

        def turn(span: Span) -> Span:
            return span._replace(source=span.target, target=span.source) if adjoint else span

        def response(node: tuple[int, ...], grid: tuple[int, ...]) -> np.ndarray:
            transfer = self.transfer(real_type(sample), node, grid)
            return transfer.conj() if adjoint else transfer

        filtered = functools.partial(windows.filtered, response=response, shape=shape)
        # Each pixel lies under two windows along each axis, and all their FFTs cost as much as about three.
        if 2 ** len(shape) * np.count_nonzero(self.field.psfs) <= 3 * engines.TAPS_PER_FFT * len(members(self.field)):
            filtered = functools.partial(windows.tapped, psfs=self.field.psfs, adjoint=adjoint, shape=shape)
        return lambda x, out=None: into(out, like(x, self.summed(np.asarray(to_host(x), real_type(x)), turn, filtered)))
