"""An image resampled at any places, linearly or by cubic convolution (Keys 1981). The adjoint is exact."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..backend import threads
from ..backend.arrays import Array, into, like, to_host
from ..backend.resampling import resample
from ..errors import DeblurError

_KERNELS = {
    1: np.array([[1.0, -1, 0, 0], [0, 1, 0, 0]]),
    3: np.array([[0, -0.5, 1, -0.5], [1, 0, -2.5, 1.5], [0, 0.5, 2, -1.5], [0, 0, -0.5, 0.5]]),
}


class Warp:
    """y[p] = x[places[:, p]], between pixels too. Past the image its edge is carried on.

    Parameters
    ----------
    places : array_like, (axes, *data_shape)
        For each datum, the place in the image that it shows, as for `scipy.ndimage.map_coordinates`.
    shape : sequence of int, optional
        That of the image; by default that of the data.
    order : {3, 1}
        Cubic interpolation blurs less. Linear has no negative weights, as Richardson-Lucy requires.

    Examples
    --------
    >>> Warp.flow([[0, 0.5, 0, -1]]).forward(np.array([[0.0, 2, 4, 6]]))
    array([[0., 3., 4., 4.]])
    """

    def __init__(self, places: ArrayLike, shape: Sequence[int] | None = None, order: int = 3) -> None:
        if order not in _KERNELS:
            raise DeblurError(f"the order is {order!r}: give 3 for cubic interpolation, or 1 for linear")
        self._kernel = _KERNELS[order]
        self.places = np.array(places, float, order="C")
        self.data_shape = self.places.shape[1:]
        self.shape = self.data_shape if shape is None else tuple(map(int, shape))
        if self.places.shape[:1] != (len(self.shape),) or min(self.shape + self.data_shape, default=0) < 1:
            raise DeblurError(f"the warp has shape {self.places.shape}: give one array for each axis of the image")
        if not np.isfinite(self.places).all():
            raise DeblurError("the warp has NaN or infinite places: give finite ones")

    @classmethod
    def affine(
        cls, matrix: ArrayLike, shape: Sequence[int], data_shape: Sequence[int] | None = None, order: int = 3
    ) -> "Warp":
        """Datum p shows the place `matrix @ (*p, 1)`, as in `scipy.ndimage.affine_transform`."""
        rows, ndim = np.asarray(matrix, float), len(shape)
        if rows.shape != (ndim, ndim + 1) and not np.array_equal(np.atleast_2d(rows)[ndim:], np.eye(ndim + 1)[ndim:]):
            raise DeblurError(f"the matrix is no affine map of {ndim} axes: give {ndim} rows of {ndim + 1} numbers")
        pixels = np.indices(shape if data_shape is None else data_shape, sparse=True)
        return cls([sum(map(np.multiply, row, pixels), row[-1]) for row in rows[:ndim]], shape, order)

    @classmethod
    def flow(cls, flow: ArrayLike, order: int = 3) -> "Warp":
        """Datum p shows the place `p + flow[:, p]`, which is how `skimage.registration` gives a flow."""
        still = cls(flow)
        return cls(still.places + np.indices(still.shape), order=order)

    @property
    def inside(self) -> np.ndarray:
        """Which data show a place within the image."""
        return np.all([(line >= 0) & (line <= n - 1) for line, n in zip(self.places, self.shape, strict=True)], 0)

    @cached_property
    def norm(self) -> float:
        """Schur's bound: the root of the largest absolute row sum times the largest column sum."""
        magnitude = self._kernel * np.sign(self._kernel @ 0.5 ** np.arange(4))[:, None]  # No tap changes its sign.
        rows = self._applied(np.ones((1, *self.shape)), magnitude, False).max()
        return float(rows * self._applied(np.ones((1, *self.data_shape)), magnitude, True).max()) ** 0.5

    def forward(self, x: Array, out: Array | None = None) -> Array:
        return into(out, like(x, self._applied(to_host(x), self._kernel, False)))

    def adjoint(self, y: Array, out: Array | None = None) -> Array:
        return into(out, like(y, self._applied(to_host(y), self._kernel, True)))

    def _applied(self, planes: np.ndarray, kernel: np.ndarray, adjoint: bool) -> np.ndarray:
        given = np.ascontiguousarray(planes).reshape(len(planes), -1)
        shape = self.shape if adjoint else self.data_shape
        result = np.zeros((len(planes), math.prod(shape)), planes.dtype)
        x, y = (result, given) if adjoint else (given, result)
        arguments = x, y, self.places.reshape(len(self.shape), -1), np.array(self.shape), kernel, adjoint
        if adjoint:  # Two threads might add to one pixel.
            resample(0, y.shape[1], *arguments)
        else:
            threads.split(resample, y.shape[1], y.size, *arguments)
        return result.reshape(-1, *shape)
