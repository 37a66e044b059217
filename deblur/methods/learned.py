"""A small learned prior for photographs: total variation first, then three stages that each refit and clean.

A stage corrects the estimate with a Wiener filter of what it leaves unexplained, and passes it through six 3×3
layers at half resolution. The layers see only differences, in units of the noise, so brightness and units cannot
matter. training/train.py makes the weights, and its `Stage` is the twin of `_stage` here.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..errors import DeblurError
from ..kernels import fourier, network, threads
from ..operators import Convolution
from ..problem import Point, Problem
from .admm import Splitting
from .grid import Grid

_BANDS = 0, 1 / 16, 1 / 8, 1 / 4, 1  # cycles per pixel
_TRAINED = 5e-4, 0.15  # the noise, relative to the contrast, for which the stages were trained
L = dict(first=12, next=6, comps=1)


class _Stage(NamedTuple):
    damping: np.ndarray
    biases: np.ndarray
    layers: list[np.ndarray]


def learned(problem: Problem, strengths: Iterable[float]) -> Iterator[Point]:
    """One estimate for each strength, which is the deviation of the noise that the prior should allow for."""
    blur, traits = problem.blur, problem.traits
    if len(blur.shape) != 2:
        raise DeblurError(f"the learned prior is for 2-D pictures, and the PSF has {len(blur.shape)} axes: use 'tv'")
    if not Grid.suits(problem):  # solve for the wider scene, and keep the part that was asked for
        problem = replace(problem, operator=Convolution.explaining(blur.data_shape, blur.psf, "unknown"))
    image = (..., *(slice(b, b + n) for b, n in zip(np.subtract(blur.before, problem.blur.before), blur.shape, strict=True)))
    pilot = Splitting(problem)
    for strength in strengths:
        relative = strength / traits.scale
        pilot.run(0.9 * relative**1.6 * traits.scale)
        grid, x, blurred = pilot.linear.grid, pilot.x.copy(), pilot.blurred.copy()
        for number, stage in enumerate(_stages()):
            residual = pilot.data - blurred
            residual *= (pilot.weights > 0) | ((pilot.weights < 0) & (residual > 0))
            change = _stage(stage, problem, grid, _principal(x, problem), _principal(residual, problem), strength, number % 2)
            x += _coloured(change, problem)
            spectrum = fourier.forward(x, 2)
            fourier.inverse(np.multiply(spectrum, grid.transfer, out=spectrum), 2, blurred)
        yield Point(strength, x[image], blurred[grid.frame])


def strengths(problem: Problem) -> np.ndarray:
    scale = problem.traits.scale
    top = max(0.03, 3 * problem.traits.sigma / scale)
    return scale * top / 1.3 ** np.arange(np.log(top / 1e-4) // np.log(1.3))


def _principal(planes: np.ndarray, problem: Problem) -> np.ndarray:
    """The strongest colour direction of each picture. The others are smooth, and total variation serves them."""
    palette = problem.traits.palette
    if palette is None:
        return planes
    return np.einsum("pc,gcyx->gpyx", palette[: L["comps"]], planes.reshape(-1, palette.shape[1], *planes.shape[1:])).reshape(-1, *planes.shape[1:])


def _coloured(planes: np.ndarray, problem: Problem) -> np.ndarray:
    palette = problem.traits.palette
    if palette is None:
        return planes
    return np.einsum("pc,gpyx->gcyx", palette[: L["comps"]], planes.reshape(-1, L["comps"], *planes.shape[1:])).reshape(-1, *planes.shape[1:])


def _stage(stage: _Stage, problem: Problem, grid: Grid, x: np.ndarray, residual: np.ndarray, strength: float, shift: int) -> np.ndarray:
    """The change that one stage makes to x."""
    level = float(np.log(np.clip(strength / problem.traits.scale, *_TRAINED) / 0.01))
    gentle, bold = (grid.power + float(np.exp(a + b * level)) for a, b in stage.damping)
    back = fourier.forward(residual, 2) * grid.transfer.conj()
    small, large = (fourier.inverse(back * (1 / damped), 2, np.empty_like(x)) for damped in (gentle, bold))
    passed, radius = grid.power / gentle, fourier.radius(grid.shape)
    gain = float((passed / gentle).mean()) ** 0.5
    bands = [(low <= radius) & (radius < high) for low, high in pairwise(_BANDS)]
    traits = [*(passed.sum(where=band) / max(1, band.sum()) for band in bands), level / 2, np.log(gain), 1]
    bias = np.einsum("t,tlc->lc", traits, stage.biases)
    unit = 3 * strength * gain
    spread = None
    if problem.spread is not None:
        spread = grid.extend(problem.spread)
        spread = spread.reshape(-1, problem.traits.colours, *grid.shape).mean(1).repeat(len(x) * problem.traits.colours // len(spread), 0)
    for plane, (estimate, one, other) in enumerate(zip(x, small, large, strict=True)):
        inputs = [(estimate + one - estimate.mean()) / unit, one * (2 / unit), other / unit]
        one += unit * _network(stage.layers, bias, inputs, None if spread is None else spread[plane], shift)
    return small


def _network(layers: list[np.ndarray], bias: np.ndarray, inputs: list[np.ndarray], spread: np.ndarray | None, shift: int) -> np.ndarray:
    """Fold each 2×2 cell into channels, apply the layers, and unfold. `shift` moves the cells by a pixel."""
    height, width = inputs[0].shape
    rows, columns = -(-(height + shift) // 2), -(-(width + shift) // (2 * network.PIXELS)) * network.PIXELS

    def cells(plane: np.ndarray) -> np.ndarray:
        margins = (2 + shift, 2 * rows + 2 - shift - height), (2 + shift, 2 * columns + 2 - shift - width)
        return np.pad(plane, margins, "wrap").reshape(rows + 2, 2, columns + 2, 2)

    source = np.empty((rows + 2, columns + 2, len(inputs), 2, 2), "f4")
    for channel, plane in enumerate(inputs):
        for (i, j) in np.ndindex(2, 2):
            source[:, :, channel, i, j] = (wide := cells(plane) if (i, j) == (0, 0) else wide)[:, i, :, j]
    channels = bias.shape[1]
    a, b = np.zeros((2, rows + 2, columns + 2, channels), "f4")
    trunk, no_trunk, no_gain = np.zeros((rows, columns, channels), "f4"), np.empty((0, 0, 0), "f4"), np.empty((0, 0), "f4")
    gain = no_gain if spread is None else (1 / cells(spread)[1:-1, 0, 1:-1, 0]).astype("f4")
    out = np.empty((rows + 2, columns + 2, network.LANES), "f4")
    for x, weights, offsets, factor, kept, y, floor in (
        (source.reshape(rows + 2, columns + 2, -1), layers[0], bias[0], gain, trunk, a, 0.0),
        (a, layers[1], bias[1], no_gain, no_trunk, b, 0.0),
        (b, layers[2], bias[2], no_gain, trunk, a, 0.0),
        (a, layers[3], bias[3], no_gain, no_trunk, b, 0.0),
        (b, layers[4], bias[4], no_gain, trunk, a, -np.inf),
        (a, layers[5], np.zeros(network.LANES), no_gain, no_trunk, out, -np.inf),
    ):
        row = np.tile(offsets.astype("f4"), columns)
        threads.split(network.layer, rows, a.size, x, weights, row, factor, kept, y, np.float32(floor))
    result = np.empty((rows, 2, columns, 2), "f4")
    for k, (i, j) in enumerate(np.ndindex(2, 2)):
        result[:, i, :, j] = out[1:-1, 1:-1, k]
    change = result.reshape(2 * rows, -1)[shift : shift + height, shift : shift + width]
    return change if spread is None else change * spread


@cache
def _stages() -> list[_Stage]:
    with (resources.files(__package__) / "learned.npz").open("rb") as file, np.load(file) as stored:
        return [
            _Stage(stored[f"{k}.damping"], stored[f"{k}.biases"], [network.pack(stored[f"{k}.{i}"]) for i in range(6)])
            for k in range(3)
        ]
