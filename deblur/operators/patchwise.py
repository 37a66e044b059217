"""A rough inverse of a varying blur's normal equations: a Wiener filter about each node (Hirsch and others 2011)."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from ..backend import fourier
from .varying import Varying
from .windows import Span

Damping = Callable[[tuple[int, ...]], np.ndarray | float]  # a half spectrum for a grid of this shape


def inverse(blur: Varying, damping: Damping) -> Callable[[np.ndarray], np.ndarray]:
    """Σ √Wₖ (CₖᵀCₖ + damping)⁻¹ √Wₖ, which is symmetric and positive, as a preconditioner must be."""

    def turn(span: Span) -> Span:
        port = span.source._replace(weights=np.sqrt(np.asarray(span.source.weights)))
        return span._replace(source=port, target=port)

    def response(dtype: np.dtype, node: tuple[int, ...], grid: tuple[int, ...]) -> np.ndarray:
        return 1 / (fourier.power(blur.transfer(dtype, node, grid)) + damping(grid))

    return lambda x: blur.summed(x, turn, partial(response, x.dtype), blur.shape)


def penalised_inverse(blur: Varying, weight: float, order: int) -> Callable[[np.ndarray], np.ndarray]:
    """That of AᵀA + weight (DᵀD)^order."""
    return inverse(blur, cache(lambda grid: weight * fourier.roughness(grid, "f4") ** order + 1e-7))


def resampled_inverse(blur: Varying, damping: np.ndarray | float) -> Callable[[np.ndarray], np.ndarray]:
    """That of AᵀA plus a smooth filter, whose half spectrum is given for the whole image."""

    def on(grid: tuple[int, ...]) -> np.ndarray:
        whole = np.broadcast_to(damping, (*blur.shape[:-1], blur.shape[-1] // 2 + 1))
        bins = ((f * n).astype(int) for f, n in zip(fourier.frequencies(grid), blur.shape, strict=True))
        return whole[tuple(bins)].astype("f4")

    return inverse(blur, cache(on))
