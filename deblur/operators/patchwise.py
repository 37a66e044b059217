"""A rough inverse of a varying blur's normal equations: a Wiener filter about each node (Hirsch and others 2011)."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..backend import fourier
from .varying import Box, Patch, Varying

Damping = Callable[[tuple[int, ...]], np.ndarray | float]  # a half spectrum for a grid of this shape


def inverse(blur: Varying, damping: Damping) -> Callable[[np.ndarray], np.ndarray]:
    """Σ √Wₖ (CₖᵀCₖ + damping)⁻¹ √Wₖ, which is symmetric and positive, as a preconditioner must be."""

    def term(patch: Patch, x: np.ndarray) -> tuple[Box, np.ndarray]:
        window, response = patch.window(0.5), 1 / (fourier.power(patch.transfer) + damping(patch.grid))
        filtered = patch.filtered(x[:, *patch.box] * window, response)
        return patch.box, filtered[:, *map(slice, window.shape)] * window

    return lambda x: blur.summed(term, x, blur.shape)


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
