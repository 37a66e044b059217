"""A small learned prior for photographs: three stages, each of two Wiener filters and a network.

The network sees only differences, in units of the noise, so brightness and units cannot matter.
training/train.py makes the weights, and its `Stage` is the twin of the one here.
"""

from collections.abc import Callable
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..backend import fourier, network

_BANDS = 0, 1 / 16, 1 / 8, 1 / 4, 1  # cycles per pixel
_TILT = 1 / 3
_TRAINED = 5e-4, 0.15  # the noise, relative to the contrast, for which the stages were trained


class Level(NamedTuple):
    """The noise to allow for."""

    strength: float  # its deviation
    finest: float  # its deviation in the finest detail
    contrast: float
    spread: np.ndarray | None  # how it varies over the estimate


class Stage(NamedTuple):
    damping: np.ndarray  # for each of two Wiener filters, its logarithm as a line in that of the noise
    biases: np.ndarray  # the layers' biases, as a linear function of what the filter passes and of the noise
    layers: list[np.ndarray]
    shift: int

    def change(
        self, x: np.ndarray, wiener: Callable[[np.ndarray | float], np.ndarray], power: np.ndarray, noise: Level
    ) -> np.ndarray:
        """What to add to x. `wiener(d)` is (AᵀA + d)⁻¹Aᵀ of the residual, and `power` is the spectrum of AᵀA."""
        level = float(np.log(np.clip(noise.strength / noise.contrast, *_TRAINED) / 0.01))
        # A strength above the finest noise means that the errors are smooth, so fine detail needs less damping.
        excess = float(np.clip(np.log(noise.strength / (noise.finest or noise.strength)), 0, 2.5))
        radius = fourier.radius(x.shape[1:])
        tilt = (0.05 + 30 * radius**2) ** (-_TILT * excess) if excess else 1
        gentle, bold = (float(np.exp(a + b * level)) * tilt for a, b in self.damping)
        change, bolder, inverse = wiener(gentle), wiener(bold), 1 / (power + gentle)
        passed = power * inverse
        gain = float((passed * inverse).mean()) ** 0.5
        bands = ((low <= radius) & (radius < high) for low, high in pairwise(_BANDS))
        shares = [passed.sum(where=band) / max(1, np.count_nonzero(band)) for band in bands]
        bias = np.einsum("t,tlc->lc", [*shares, level / 2, np.log(gain), 1], self.biases)
        unit = float(3 * noise.strength * gain)
        for k, plane in enumerate(x):
            inputs = [(plane + change[k] - plane.mean()) / unit, change[k] * (2 / unit), bolder[k] / unit]
            spread = None if noise.spread is None else noise.spread[k]
            change[k] += unit * network.apply(self.layers, bias, inputs, spread, self.shift)
        return change


@cache
def stages() -> list[Stage]:
    with (resources.files(__package__) / "network.npz").open("rb") as file, np.load(file) as stored:
        layers = [[network.pack(stored[f"{k}.{i}"]) for i in range(6)] for k in range(3)]
        return [Stage(stored[f"{k}.damping"], stored[f"{k}.biases"], layers[k], k % 2) for k in range(3)]
