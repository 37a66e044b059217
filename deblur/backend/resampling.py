"""Interpolation in any number of axes, and its adjoint, with no matrix in memory."""

import numpy as np

from .loops import compiled


@compiled
def resample(
    first: int,
    last: int,
    x: np.ndarray,
    y: np.ndarray,
    places: np.ndarray,
    shape: np.ndarray,
    kernel: np.ndarray,
    adjoint: bool,
) -> None:
    """y += Wx, or x += Wᵀy, for a range of data on flat planes.

    Each row of `kernel` is the weight of one tap, as a cubic in the distance from the pixel before the place.
    """
    width = len(kernel)
    pixels, weights = np.zeros(width**shape.size, np.intp), np.empty(width**shape.size)
    for datum in range(first, last):
        pixels[0], weights[0], count = 0, 1, 1
        for axis, n in enumerate(shape):  # Each tap so far becomes `width` along this axis.
            place = min(max(places[axis, datum], 0), n - 1)
            t = place - int(place)
            for k in range(width - 1, -1, -1):
                index = min(max(int(place) + k + 1 - width // 2, 0), n - 1)
                weight = kernel[k, 0] + t * (kernel[k, 1] + t * (kernel[k, 2] + t * kernel[k, 3]))
                for tap in range(count):
                    pixels[k * count + tap], weights[k * count + tap] = pixels[tap] * n + index, weights[tap] * weight
            count *= width
        for plane in range(len(x)):
            if adjoint:
                for tap in range(count):
                    x[plane, pixels[tap]] += weights[tap] * y[plane, datum]
            else:
                total = 0.0
                for tap in range(count):
                    total += weights[tap] * x[plane, pixels[tap]]
                y[plane, datum] += total
