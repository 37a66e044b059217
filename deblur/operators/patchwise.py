"""A rough inverse of a varying blur's normal equations: a Wiener filter about each node (Hirsch and others 2011)."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from ..backend import fourier
from .varying import Varying
from .windows import Port, Span, filtered

_STEEPNESS = 2.5

Damping = Callable[[tuple[int, ...]], np.ndarray | float]  # a half spectrum for a grid of this shape


def inverse(blur: Varying, damping: Damping) -> Callable[[np.ndarray], np.ndarray]:
    """Σ √Wₖ (CₖᵀCₖ + damping)⁻¹ √Wₖ, which is symmetric and positive, as a preconditioner must be."""

    def response(dtype: np.dtype, node: tuple[int, ...], grid: tuple[int, ...]) -> np.ndarray:
        return 1 / (fourier.power(blur.transfer(dtype, node, grid)) + damping(grid))

    return lambda x: blur.summed(x, _narrowed, partial(filtered, response=partial(response, x.dtype), shape=blur.shape))


def _narrowed(span: Span) -> Span:
    """With a window that overlaps its neighbours less, which serves as well at half the cost. They still sum to 1."""
    weights = (0.5 + _STEEPNESS * (np.asarray(span.source.weights) - 0.5)).clip(0, 1)
    kept = np.flatnonzero(weights).tolist() or [0]
    start, stop = (span.source.run.start + end for end in (kept[0], kept[-1] + 1))
    port = Port(slice(start, stop), 0, np.sqrt(weights[kept[0] : kept[-1] + 1]))
    return Span(span.node, fourier.fast_shape([span.length - weights.size + stop - start])[0], port, port)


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
