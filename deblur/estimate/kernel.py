"""Steps on the kernel itself: a non-negative update, pruning, and changes of frame."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..backend import fourier
from ..psf.geometry import centroid, trim
from .canvas import Canvas

POINT = np.ones((1, 1))
ZOOM = 2**0.5  # from one level of the pyramid to the next
WIDEST = 56  # a kernel that would grow past this is estimated on a reduced image


def descend(
    kernel: np.ndarray, canvas: Canvas, slope: np.ndarray, curvature: np.ndarray, penalty: ArrayLike, steps: int
) -> np.ndarray:
    """Minimise a quadratic about `kernel`, plus `penalty` on each value, over non-negative kernels, by FISTA.

    `slope` and `curvature` are spectra on the canvas. The sum is free, and is put back to 1 afterwards:
    holding it there would act as a penalty strong enough to erase a kernel's faint parts.
    """
    radii = np.array(kernel.shape) // 2
    first = canvas.lags(slope, radii) + penalty
    grid = fourier.fast_shape(4 * radii + 1)
    second = fourier.transfer(canvas.lags(curvature, 2 * radii), grid, np.float32).real
    if not second.max() > 0:
        return kernel
    rate, inside = 1 / second.max(), np.s_[: kernel.shape[0], : kernel.shape[1]]
    change, product = np.zeros((2, *grid), np.float32)
    latest = ahead = kernel
    for step in range(steps):
        change[inside] = ahead - kernel
        fourier.inverse(second * fourier.forward(change, 2), 2, product)
        previous, latest = latest, np.maximum(ahead - rate * (first + product[inside]), 0)
        ahead = latest + step / (step + 3) * (latest - previous)
    return unit(latest) if latest.any() else kernel


def remoteness(kernel: np.ndarray) -> np.ndarray:
    """From 0 on its light to 1 away from that. A cost that grows with it keeps a faint floor from forming."""
    nearby = ndimage.gaussian_filter(kernel, 1.0)
    faint = 0.05 * (nearby**2).sum()
    return faint / (nearby + faint)


def unit(kernel: np.ndarray) -> np.ndarray:
    kernel = np.maximum(kernel, 0)
    return (kernel / kernel.sum()).astype(np.float32)


def body(kernel: np.ndarray) -> np.ndarray:
    """Where the kernel is, without its faint floor and stray specks."""
    labels, count = ndimage.label(kernel > 0.02 * kernel.max(), np.ones((3, 3)))
    masses = np.bincount(labels.ravel(), kernel.ravel(), count + 1)
    masses[0] = 0
    return (masses >= min(0.03, masses.max()))[labels]


def extent(kernel: np.ndarray) -> int:
    """The longer side of the box around the kernel's body."""
    return int(np.ptp(np.argwhere(body(kernel)), axis=0).max()) + 1


def reframe(kernel: np.ndarray, margin: int, limit: int | None = None, zoom: float = 1.0) -> np.ndarray:
    """Prune and magnify the kernel, and centre it in a frame that leaves it `margin` pixels to grow into.

    This is how the estimate finds its own size. The frame's radius is at most `limit`, or the kernel's side.
    """
    kept = body(kernel)
    kernel = kernel * ndimage.binary_dilation(kept)
    centre = centroid(kernel) + np.array(kernel.shape) // 2
    if zoom == 1:
        centre = centre.round()  # interpolating at every step would blur the kernel
    radii = np.ceil(abs(np.argwhere(kept) - centre).max(0) * zoom).astype(int) + margin
    moved = _resampled(kernel, centre, radii.clip(max=limit or max(kernel.shape)), zoom, order=0 if zoom == 1 else 3)
    return unit(moved) if moved.max() > 0 else unit(np.ones_like(moved))


def finish(kernel: np.ndarray, zoom: float) -> np.ndarray:
    """The kernel at the image's own scale, in float64, with its centre of mass exactly on `n // 2`."""
    nearby = ndimage.gaussian_filter(kernel, 0.6)
    kernel = reframe(kernel * (nearby > 0.04 * nearby.max()), 2).astype(float)
    radii = np.array(kernel.shape) // 2
    kernel = _resampled(kernel, centroid(kernel) + radii, np.ceil(radii * zoom).astype(int), zoom, order=3)
    kernel *= kernel > 0.003 * kernel.max()
    # Dropping the spline's ripples moved the centre a little; linear interpolation moves it back exactly.
    radii = np.array(kernel.shape) // 2
    kernel = _resampled(kernel, centroid(kernel) + radii, radii + 2, 1, order=1)
    return trim(kernel / kernel.sum())


def _resampled(kernel: np.ndarray, centre: np.ndarray, radii: np.ndarray, zoom: float, order: int) -> np.ndarray:
    offset, shape = centre - radii / zoom, tuple(2 * radii + 1)
    return ndimage.affine_transform(kernel, np.eye(2) / zoom, offset, shape, order=order, mode="grid-constant")
