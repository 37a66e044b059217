"""Blur by several PSFs, each on its own share of the light: A = Σ Cₖ Wₖ (Escande and Weiss 2017).

The weight maps may be anything: a field's windows, the soft masks of things that move, or layers of depth. Each term
is cut to the box that its map fills, so a small mask costs little.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import find_objects

from ..backend.arrays import Array, into, like, pad, real_type, to_host
from ..errors import DeblurError
from ..psf import check
from ..psf.geometry import spread
from .convolution import Convolution

Box = tuple[slice, ...]


class _Term(NamedTuple):
    blur: Convolution  # of the box, with all of its light
    weights: np.ndarray  # (pictures, 1, *box)
    source: Box  # in the image, extended where the borders repeat it
    target: Box  # in the data
    lost: list[tuple[int, int]]  # the margins of that light which fall outside the data


class ProductConvolution(Convolution):
    """The light of each pixel is shared among the PSFs by the weights there, and then blurred.

    Parameters
    ----------
    psfs : sequence of array_like
        One for each map, of any sizes. They are used as they are.
    weights : array_like, (maps, *shape)
        Over the whole image, which under `unknown` borders is larger than the data. A second axis may tell apart
        several pictures whose planes follow one another.
    boundary : str
        As for `Blur`.

    Examples
    --------
    >>> A = ProductConvolution([[1], [0.5, 0, 0.5]], [[1, 1, 0, 0, 0], [0, 0, 1, 1, 1]], "zero")
    >>> A.forward(np.array([[2.0, 0, 0, 2, 0]]))
    array([[2., 0., 1., 0., 1.]])
    """

    uniform = False  # `psf` is the mean over the image

    def __init__(
        self, psfs: Sequence[ArrayLike] | np.ndarray, weights: ArrayLike, boundary: str, extent: tuple[int, ...] = ()
    ) -> None:
        kernels, maps = list(map(check, psfs)), np.asarray(weights)
        if len(axes := {each.ndim for each in kernels}) != 1 or maps.ndim - (ndim := min(axes)) not in (1, 2):
            raise DeblurError(f"the weights have shape {maps.shape}: give PSFs and maps that all have as many axes")
        if len(maps) != len(kernels) or maps.dtype.kind not in "biuf" or not np.isfinite(maps).all() or not maps.any():
            raise DeblurError(f"give a finite map of weights for each of the {len(kernels)} PSFs, not all of them zero")
        size = np.max([each.shape for each in kernels], 0)
        self.psfs = np.stack([_centred(each, size) for each in kernels])
        self.weights = maps.reshape(len(maps), -1, *maps.shape[-ndim:]).astype(np.result_type(maps, "f4"), copy=False)
        shares = abs(self.weights).reshape(len(maps), -1).sum(1, float)
        super().__init__(np.tensordot(shares / shares.sum(), self.psfs, 1), maps.shape[-ndim:], boundary, extent)
        by_width = sorted(self.psfs, key=lambda psf: spread(abs(psf)))
        self.sharpest, self.widest = by_width[0], by_width[-1]

    @cached_property
    def norm(self) -> float:
        return ProductConvolution(abs(self.psfs), abs(self.weights), self.boundary).schur_bound()

    @property
    def pictures(self) -> int:
        return self.weights.shape[1]

    def picture(self, index: int) -> "ProductConvolution":
        return ProductConvolution(self.psfs, self.weights[:, index % self.pictures], self.boundary, self.extent)

    def window(self, *boxes: Box) -> "ProductConvolution":
        shape = super().window(*boxes).shape
        under = (tuple(slice(part.start, part.start + n) for part, n in zip(box, shape, strict=True)) for box in boxes)
        weights = np.concatenate([self.weights[:, :, *box] for box in under], 1)
        return ProductConvolution(self.psfs, weights, self.boundary, self.extent)

    def bordered(self, shape: tuple[int, ...], boundary: str, shift: Sequence[int] = ()) -> "ProductConvolution":
        margins = [(a, m - n - a) for a, m, n in zip(shift or [0] * len(shape), shape, self.shape, strict=True)]
        return ProductConvolution(self.psfs, pad(self.weights, [(0, 0), *margins], "edge"), boundary, self.extent)

    def _terms(self, dtype: np.dtype) -> Iterator[_Term]:
        maps = self.weights
        for axis, line in enumerate(self.sources if self._copies else (), 2):
            maps = maps.take(line, axis)
        first = (0 if self._copies else np.array(self.before)) - np.subtract(self.reach, 1)  # where pixel 0 sends light
        for psf, weights in zip(self.psfs, maps, strict=True):
            for source in find_objects(weights.any(0).view("u1")):
                part = weights[:, None, *source].astype(dtype)
                blur = Convolution(psf, part.shape[2:], "full")
                start = first + [side.start for side in source]
                low, high = np.clip([start, start + blur.data_shape], 0, self.data_shape)
                lost = list(zip(low - start, start + blur.data_shape - high, strict=True))
                yield _Term(blur, part, source, tuple(map(slice, low, high)), lost)

    def _engine(self, adjoint: bool, sample: Array) -> Callable[..., Array]:
        dtype, terms = real_type(sample), list(self._terms(real_type(sample)))

        def weighed(planes: np.ndarray, term: _Term) -> np.ndarray:
            return (planes.reshape(self.pictures, -1, *planes.shape[1:]) * term.weights).reshape(planes.shape)

        def scatter(x: np.ndarray) -> np.ndarray:
            y = np.zeros((len(x), *self.data_shape), dtype)
            for term in terms:
                light = term.blur.forward(weighed(x[:, *term.source], term))
                y[:, *term.target] += light[:, *(slice(a, -b or None) for a, b in term.lost)]
            return y

        def gather(y: np.ndarray) -> np.ndarray:
            x = np.zeros((len(y), *self._extended_shape), dtype)
            for term in terms:
                x[:, *term.source] += weighed(term.blur.adjoint(pad(y[:, *term.target], term.lost)), term)
            return x

        return lambda x, out=None: into(out, like(x, (gather if adjoint else scatter)(to_host(x))))


def _centred(psf: np.ndarray, size: np.ndarray) -> np.ndarray:
    before = size // 2 - np.array(psf.shape) // 2
    return np.pad(psf, np.transpose([before, size - before - psf.shape]))
