"""Linear filters on the last two axes."""

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor, fft
from torch.nn import functional

from .sampling import Shape


def centre(planes: Tensor, shape: Shape) -> Tensor:
    top, left = ((n - m) // 2 for n, m in zip(planes.shape[-2:], shape, strict=True))
    return planes[..., top : top + shape[0], left : left + shape[1]]


def convolve(planes: Tensor, kernel: np.ndarray, shape: Shape) -> Tensor:
    """The centre of the true convolution with an odd kernel. `planes` must be wider than `shape` by its radius."""
    if kernel.size == 1:
        return centre(planes, shape)
    rows, columns = kernel.shape
    planes = centre(planes, (shape[0] + rows - 1, shape[1] + columns - 1))
    grid = [2 * next_fast_len((n + 1) // 2, real=True) for n in planes.shape[-2:]]
    transfer = fft.rfft2(torch.asarray(kernel.astype("f4"), device=planes.device), grid)
    full = fft.irfft2(fft.rfft2(planes, grid) * transfer, grid)
    return full[..., rows - 1 : rows - 1 + shape[0], columns - 1 : columns - 1 + shape[1]]


def correlate(planes: Tensor, taps: list[float], axis: int) -> Tensor:
    """A short filter along axis -1 or -2 of (planes, rows, columns), which are mirrored at their borders."""
    radius, length = len(taps) // 2, planes.shape[axis]
    padded = functional.pad(planes, (radius, radius, 0, 0) if axis == -1 else (0, 0, radius, radius), "reflect")
    total = torch.zeros_like(planes)
    for start, tap in enumerate(taps):
        total.add_(padded.narrow(axis, start, length), alpha=tap)
    return total


def separable(planes: Tensor, taps: list[float]) -> Tensor:
    return correlate(correlate(planes, taps, -1), taps, -2)


def gaussian(planes: Tensor, sigma: float) -> Tensor:
    radius = int(2.5 * sigma + 0.5)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return separable(planes, (taps / taps.sum()).tolist())


def resize(planes: Tensor, shape: Shape) -> Tensor:
    if planes.shape[-2:] == shape:
        return planes
    return functional.interpolate(planes[None], shape, mode="bicubic", antialias=True)[0]


def luma(planes: Tensor) -> Tensor:
    """One plane, from one or three."""
    return planes if len(planes) == 1 else (0.299 * planes[0] + 0.587 * planes[1] + 0.114 * planes[2])[None]
