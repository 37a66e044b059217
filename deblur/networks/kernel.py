"""One step of blind deconvolution by the kernel network (compare Schuler, Hirsch, Harmeling and Schölkopf 2016).

Wiener filters deconvolve a view by the present kernel. One U-Net makes a sharp picture of those, and chooses the edges
and the data to trust. Least squares then gives raw kernels, which a second U-Net makes into the next kernel. The same
weights serve every step and scale. Training and the search both run `step`, on (pictures, planes, rows, columns).
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..backend import fourier
from ..backend.arrays import Array, namespace
from ..backend.fourier import power

SIDE = 64  # of the square that holds a kernel, whose centre is at SIDE // 2
REACH = 29  # pixels from that centre, within which a kernel must lie
_DAMPINGS = 0.002, 0.012, 0.07  # of the Wiener filters: the noise's variance over the sharp gradients'
_RIDGES = 0.02, 0.5  # of the least squares, over the mean energy of the edges
_LOCAL = 10  # pixels: the deviation of the window in which contrast is measured


class Opinion(NamedTuple):
    """What the network expects, of the kernel that it was given and of the picture."""

    gain: Array  # in dB, of a Wiener filter with that kernel
    excess: Array  # the error ratio in dB of that kernel, beside the true one (Levin and others 2009)
    convexity: Array  # of the curve from the view's values to light: how far its middle lies below its chord
    sharpening: Array  # the amount of the camera's unsharp mask


class Step(NamedTuple):
    kernels: Array  # the next one, and the one that was given
    opinion: Opinion
    sharp: Array  # but for a smooth part
    contrast: Array


class Grid(NamedTuple):
    """Half spectra on a periodic grid."""

    shape: tuple[int, ...]
    roughness: Array
    differences: Array  # down and across
    centring: Array  # moves the centre of a kernel to the origin, and undoes the unitary transform's scale
    dampings: Array

    def inverse(self, spectrum: Array) -> Array:
        xp = namespace(spectrum)
        return xp.fft.irfftn(spectrum, s=self.shape, axes=(-2, -1), norm="ortho")

    def transfer(self, kernels: Array) -> Array:
        return namespace(kernels).fft.rfftn(kernels, s=self.shape, axes=(-2, -1), norm="ortho") * self.centring

    def lags(self, transfer: Array) -> Array:
        """The kernels that have these transfer functions, cut to `SIDE`."""
        return self.inverse(transfer * (1 / self.centring))[..., :SIDE, :SIDE]


def grid_for(x: Array, shape: tuple[int, ...]) -> Grid:
    return _grid(namespace(x), x.device, shape)


@lru_cache(16)
def _grid(xp: Any, device: Any, shape: tuple[int, ...]) -> Grid:
    phases = 2j * np.pi * np.array(np.broadcast_arrays(*fourier.frequencies(shape)), float)
    roughness = fourier.roughness(shape, "f4") + np.float32(1e-9)
    centring = np.exp(SIDE // 2 * phases.sum(0)) * np.prod(shape) ** 0.5
    arrays = roughness, np.expm1(phases).astype("c8"), centring.astype("c8"), np.multiply.outer(_DAMPINGS, roughness)
    return Grid(shape, *(xp.asarray(each.astype("f4") if each.dtype == float else each, device=device) for each in arrays))


def slopes(x: Array) -> Array:
    """Forward differences down and across, of one plane for each picture."""
    xp = namespace(x)
    return xp.concat([xp.roll(x, -1, axis=-2) - x, xp.roll(x, -1, axis=-1) - x], axis=1)


def step(values: Array, known: Array, kernels: Array, image_net: Callable, kernel_net: Callable) -> Step:
    """For a view from 0 to 1, and 1 where that is `known`. `kernels` has the present one, and the one before it."""
    xp, grid = namespace(values), grid_for(values, tuple(values.shape[-2:]))

    def mean(x: Array) -> Array:
        return xp.mean(x, axis=(-2, -1), keepdims=True)

    def total(x: Array) -> Array:
        return xp.sum(x, axis=-3, keepdims=True)

    # The known gradients are integrated, so that neither a border nor a hole is an edge.
    counted = xp.concat([known * xp.roll(known, -1, axis=axis) for axis in (-2, -1)], axis=1)
    observed = counted * slopes(values)
    data = total(xp.conj(grid.differences) * fourier.forward(observed, 2)) * (1 / grid.roughness)
    transfer = grid.transfer(kernels[:, :1, ...])
    inverses = 1 / (power(transfer) + grid.dampings)
    spectra = xp.concat([data, xp.conj(transfer) * data * inverses], axis=1)
    details = grid.inverse(spectra * xp.sqrt(grid.roughness / (grid.roughness + 0.3)))
    wholes, energy = grid.inverse(spectra[:, ::2, ...]), known * details[:, 2:3, ...] ** 2
    local = grid.inverse(fourier.forward(energy, 2) * xp.exp(-(_LOCAL**2) / 2 * grid.roughness))
    contrast = xp.sqrt(xp.abs(local) + 0.06 * mean(energy) / (mean(known) + 1e-6) + 1e-8)

    planes = xp.concat([details, wholes, values, known, contrast], axis=1)
    sharp, edges, weights, added, summary = image_net(planes)
    residual = observed - counted * slopes(grid.inverse(transfer * fourier.forward(sharp, 2)))
    targets = xp.concat([weights[:, :1, ...] * residual, weights[:, 1:, ...] * observed + added], axis=1)
    # Two regressions, each over both directions: of the residual, for a change, and of the data, for a fresh kernel.
    edges, targets = (xp.reshape(fourier.forward(x, 2), (-1, 2, 2, *data.shape[-2:])) for x in (edges, targets))
    cross, energy = xp.sum(xp.conj(edges) * targets, axis=2), xp.sum(power(edges), axis=2)
    raw = [cross * (1 / (energy + ridge * mean(energy) + 1e-6)) for ridge in _RIDGES]

    # The spectrum alone tells a kernel's magnitude, so its cepstrum and a step of phase retrieval go in too.
    whitened = power(data) * grid.roughness
    log_power = xp.log(whitened / (mean(whitened) + 1e-12) + 1e-4)
    passed = power(transfer) * inverses[:, :1, ...]
    misfit = log_power + xp.log(inverses[:, :1, ...])
    raw += [(log_power - mean(log_power)) + 0j, transfer * (passed * (misfit - mean(passed * misfit) / mean(passed)))]
    kernel, opinion = kernel_net(kernels, grid.lags(xp.concat(raw, axis=1)), summary)
    opinion = Opinion(*(opinion[:, k] for k in range(len(Opinion._fields))))
    return Step(xp.concat([kernel, kernels[:, :1, ...]], axis=1), opinion, sharp, contrast)


def moved(kernels: Array, zoom: Array | float) -> Array:
    """Magnified by linear interpolation, with the first one's centre of mass within half a pixel of the centre."""
    xp = namespace(kernels)
    offsets = xp.arange(SIDE, dtype=kernels.dtype, device=kernels.device) - SIDE // 2
    matrices = []
    for axis in -1, -2:
        centre = xp.round(xp.sum(xp.sum(kernels[:, :1, ...], axis=axis) * offsets, axis=-1))[..., None, None]
        matrices.append(xp.clip(1 - xp.abs(offsets[:, None] / zoom + centre - offsets), min=0))
    kernels = matrices[0] @ kernels @ matrices[1].mT + 1e-12
    return kernels / xp.sum(kernels, axis=(-2, -1), keepdims=True)
