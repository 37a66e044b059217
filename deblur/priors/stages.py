"""The learned prior: a few stages, each of two Wiener filters of the residual and a network that cleans up after them.

Training and restoring both run `refine`, on arrays of (pictures, colours, rows, columns) whose colours lie along the
palette. The network sees only differences, in units of the noise, so brightness and units cannot matter.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from ..backend import fourier
from ..backend.arrays import Array, constant, namespace, pad
from ..problem import Problem

COLOURS = 3  # that the network takes together. A grey picture has zeros for two of them.
CELL = 4  # pixels a side in its coarsest cells. Windows agree where their corners are multiples of this.
_HEADS = "damping", "gain", "bias", "size"  # what each stage works out from the conditions
_BANDS = 0, 1 / 16, 1 / 8, 1 / 4, 1  # cycles per pixel
_LEVELS = 5e-4, 0.2  # the strength, over the contrast, that the network is conditioned on
_EXCESS = -0.7, 2.5  # likewise the logarithm of the strength over the noise in the finest detail


class Conditions(NamedTuple):
    """The conditioning of the network on each picture."""

    summary: Array  # (pictures, numbers), which sets its filters, gains and biases
    unit: Array  # (pictures, 1, 1, 1): about three deviations of the noise that a Wiener filter leaves

    @classmethod
    def of(cls, strength: float, problem: Problem, power: np.ndarray, shape: Sequence[int]) -> "Conditions":
        """`power` is the half spectrum of AᵀA on a grid of this shape."""
        statistics, likelihood = problem.statistics, problem.likelihood
        level = float(np.log(np.clip(strength / statistics.scale, *_LEVELS) / 0.01))
        # A strength above the finest noise means that the errors are smooth, as JPEG's and a wrong PSF's are.
        excess = float(np.clip(np.log(strength / (likelihood.sigma or strength)), *_EXCESS))
        radius, inverse = fourier.radius(shape), 1 / (power + float(0.05 * np.exp(1.2 * level)))
        passed = power * inverse
        gain = float((passed * inverse).mean()) ** 0.5
        bands = ((low <= radius) & (radius < high) for low, high in pairwise(_BANDS))
        shares = [2 * passed[band].sum() / max(1, np.count_nonzero(band)) - 1 for band in bands]
        colour = [1, min(statistics.colour_noise, 1.5)] if statistics.colours == COLOURS else [-1, 0]
        summary = [1, level / 2, excess, np.log(gain), bool(likelihood.noise.gain), *colour, *shares]
        return cls(np.array([summary], "f4"), np.full((1, 1, 1, 1), 3 * strength * gain, "f4"))


class DataTerm(NamedTuple):
    """What the data say of an estimate."""

    wiener: Callable[[Array], Array]  # from a spectrum d to (AᵀA + d)⁻¹Aᵀ of the residual
    seen: Array  # (pictures, 1, rows, columns): 1 where there are data, and 0 elsewhere


class Network(Protocol):
    @property
    def weights(self) -> Sequence[Mapping[str, Array]]:
        """Of each stage."""

    def run(self, index: int, inputs: Array, noise_map: Array, gain: Array, bias: Array, memory: Array) -> tuple:
        """The stage's change, in multiples of `noise_map`, and its memory, which is None before the first."""


def refine(
    x: Array,
    fit: Callable[[Array], DataTerm],
    conditions: Conditions,
    noise_map: Array,
    network: Network,
    scene: Sequence[int] | None = None,
) -> Iterator[Array]:
    """The estimate after each stage. `noise_map` is shaped like `DataTerm.seen`, and says how the noise varies.

    x is periodic, unless a `scene` of so many rows and columns fills its first corner. The network then sees that
    alone, so that neither the opposite edge nor the size of the grid has a say at a border.
    """
    xp, (_, colours, *grid), memory = namespace(x), x.shape, None
    inside = ..., *map(slice, scene or grid)
    log_f = constant(x, _log_frequency, *grid)
    unit, level = conditions.unit, xp.mean(x, axis=(2, 3), keepdims=True)

    def in_cells(planes: Array, margin: int) -> Array:
        margins = [(margin, margin + -n % CELL) for n in scene or grid]
        return pad(planes[inside], [(0, 0), *margins], "edge" if scene else "wrap")

    for stage, weights in enumerate(network.weights):
        hidden = xp.tanh(conditions.summary @ weights["hidden"])
        embedding = xp.concat([conditions.summary, hidden], axis=1)
        curves, gain, bias, size = ((embedding @ weights[name])[..., None, None] for name in _HEADS)
        curves = xp.reshape(curves, (-1, 2, 3, COLOURS, 1, 1))[:, :, :, :colours, ...]
        wiener, seen = fit(x)
        gentle, bold = (
            wiener(xp.exp(curves[:, k, 0, ...] + log_f * (curves[:, k, 1, ...] + log_f * curves[:, k, 2, ...])))
            for k in range(2)
        )
        x = x + gentle
        blank = [xp.zeros_like(seen)] * (COLOURS - colours)
        planes = [(x - level) / unit, *blank, gentle * (2 / unit), *blank, bold / unit, *blank, (1 - seen) * noise_map]
        inputs = in_cells(xp.concat(planes, axis=1), 1)
        change, memory = network.run(stage, inputs, in_cells(noise_map, 0), xp.exp(gain), bias, memory)
        x[inside] += change[:, :colours, ...][inside] * (unit * xp.exp(size[:, :colours, ...]) * noise_map[inside])
        yield x


def _log_frequency(*shape: int) -> np.ndarray:
    return np.log(0.05 + 30 * fourier.radius(shape) ** 2) / 3
