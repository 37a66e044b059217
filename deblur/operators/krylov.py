"""The SVD of an operator as one right-hand side sees it: bidiagonalisation (Golub and Kahan 1965)."""

from collections.abc import Callable

import numpy as np

from ..backend import fourier
from ..backend.vectors import mix, norm
from ..errors import DeblurError
from . import Convolution

Map = Callable[[np.ndarray], np.ndarray]

DIMENSION = 150
_MOST_BYTES = 2e9


class Projection:
    """Ritz `values`, falling, and the `coefficients` of b on their left vectors. All planes are one vector.

    Only with `orthogonal` does each singular value appear at most once; a filtered solution has no need of
    that.
    """

    def __init__(self, forward: Map, adjoint: Map, b: np.ndarray, dimension: int, orthogonal: bool) -> None:
        size = norm(b)
        u = b / (size or 1)
        v = adjoint(u)
        self.shape, dimension = v.shape, min(dimension, v.size, u.size)
        if dimension * v.nbytes > _MOST_BYTES:
            raise DeblurError(
                f"a Krylov SVD of {dimension} steps would take {dimension * v.nbytes / 1e9:.1f} GB: "
                "use a smaller image, or the method 'tikhonov' or 'cgls'"
            )
        basis, small = np.empty((dimension, v.size), v.dtype), np.zeros((dimension + 1, dimension))
        steps, negligible = 0, 10 * float(np.finfo(b.dtype).eps) * norm(v)
        while steps < dimension and (alpha := norm(v)) > negligible:
            v = np.divide(v.ravel(), alpha, out=basis[steps]).reshape(self.shape)
            mix(u, -alpha, forward(v), 1)
            beta = norm(u)
            small[steps : steps + 2, steps] = alpha, beta
            steps += 1
            if beta <= negligible:
                break
            u /= beta
            v = adjoint(u) - beta * v
            for _ in range(2 * orthogonal):  # twice is enough
                v -= (basis[:steps] @ v.ravel() @ basis[:steps]).reshape(self.shape)
        left, self.values, self._rotation = np.linalg.svd(small[: steps + 1, :steps], full_matrices=False)
        self.coefficients, self._basis = size * left[0], basis[:steps]

    def expand(self, coefficients: np.ndarray) -> np.ndarray:
        """The sum of the right Ritz vectors with these weights."""
        return ((coefficients @ self._rotation).astype(self._basis.dtype) @ self._basis).reshape(self.shape)


def estimated_values(blur: Convolution) -> np.ndarray:
    """A blur's singular values, falling, but for the effect of its borders: by Szegő's theorem, its gains."""
    shape = tuple(map(min, blur.shape, blur.data_shape))
    half = abs(fourier.transfer(blur.psf, shape, float))
    gains = np.concatenate([half.ravel(), half[..., 1 : (shape[-1] + 1) // 2].ravel()])
    return np.sort(gains)[::-1]
