"""What a kernel's errors cost a Wiener filter, on a scene with the usual spectrum and a little noise."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from deblur.backend.fourier import power
from deblur.networks.kernel import Grid, grid_for

_GRID = 96
_DAMPING = 0.004  # the noise's variance over the sharp gradients'
_FLOOR = 0.008  # an error that no restoration is without, where the scene's variance is about 0.5


class Errors(NamedTuple):
    """For each pair of kernels, once the true one is moved to fit, since no estimate can tell where it lies."""

    excess: Tensor  # the error ratio in dB, beside the true kernel
    divergence: Tensor  # Kullback and Leibler's, once both are smoothed
    shift: Tensor  # down and across, of the true kernel


def errors(kernels: Tensor, truths: Tensor) -> Errors:
    """Of (pictures, 1, `SIDE`, `SIDE`)."""
    grid = grid_for(kernels, (_GRID, _GRID))
    found, true, damping = grid.transfer(kernels), grid.transfer(truths), _DAMPING * grid.roughness
    weights = _scene(grid) / (power(true) + damping)
    moved = shifted(true, shift := _peak((weights * found * true.conj()).detach()), grid)
    excess = _mean(weights * power(found - moved)) / (_FLOOR + _mean(weights * damping) / 2)
    p, q = _smoothed(grid.lags(moved)), _smoothed(kernels) + 1e-9
    p = (p - 0.01 * p.amax((2, 3), keepdim=True)).clamp(min=1e-12)  # without the ripples of interpolation
    p = p / p.sum((2, 3), keepdim=True)
    return Errors(10 * (1 + excess).log10(), (p * (p / q).log()).sum((1, 2, 3)), shift)


def gain(kernels: Tensor, truths: Tensor) -> Tensor:
    """In dB over the blurred picture, each at its best shift. Both are (pictures, 1, side, side)."""
    grid = grid_for(kernels, (max(_GRID, kernels.shape[-1]),) * 2)
    found, true, damping = grid.transfer(kernels), grid.transfer(truths), _DAMPING * grid.roughness
    wiener, scene = found.conj() / (power(found) + damping), _scene(grid)
    passed, noise = torch.cat([true, wiener * true]), torch.cat([torch.ones_like(true.real), power(wiener)]) * damping
    before, after = _mean(scene * (power(1 - shifted(passed, -_peak(scene * passed), grid)) + noise)).chunk(2)
    return 10 * ((before + _FLOOR) / (after + _FLOOR)).log10()


def gain_of(kernel: np.ndarray, truth: np.ndarray) -> float:
    """The same for two PSFs of any sizes."""
    reach = max(*kernel.shape, *truth.shape)
    squares = (np.pad(psf, reach)[tuple(slice(n // 2, n // 2 + 2 * reach) for n in psf.shape)] for psf in (kernel, truth))
    return gain(*(torch.asarray(each, dtype=torch.float32)[None, None] for each in squares)).item()


def _scene(grid: Grid) -> Tensor:
    return (-0.3 * grid.roughness).exp() / (grid.roughness + 0.002)


def _mean(x: Tensor) -> Tensor:
    return x.mean((1, 2, 3))


def shifted(spectrum: Tensor, shift: Tensor, frame: Grid) -> Tensor:
    down, across = torch.fft.fftfreq(frame.shape[0], device=shift.device), torch.fft.rfftfreq(frame.shape[1], device=shift.device)
    phase = -2 * torch.pi * (shift[:, :1, None, None] * down[:, None] + shift[:, 1:, None, None] * across)
    return spectrum * torch.complex(phase.cos(), phase.sin())


def _peak(spectrum: Tensor) -> Tensor:
    """The offset of the greatest value that it stands for: to half a pixel by its transform, and then by a parabola."""
    (positive, negative), side = spectrum.chunk(2, 2), 2 * spectrum.shape[2]
    flat = torch.fft.irfft2(torch.cat([positive, torch.zeros_like(spectrum), negative], 2), (side, side)).flatten(1)
    best, near = flat.argmax(1, keepdim=True), torch.arange(-1, 2, device=flat.device)
    row, column = best // side, best % side
    offsets = []
    for at, line in (row, (row + near) % side * side + column), (column, row * side + (column + near) % side):
        left, middle, right = flat.gather(1, line).split(1, 1)
        offsets.append((at + side // 2) % side - side // 2 + (right - left) / (2 * (2 * middle - left - right) + 1e-12))
    return torch.cat(offsets, 1) / 2


def _smoothed(kernels: Tensor) -> Tensor:
    """By [1, 2, 1] / 4 along both axes."""
    return functional.avg_pool2d(functional.avg_pool2d(functional.pad(kernels, (1,) * 4), 2, 1), 2, 1)
