"""A small learned prior for photographs: total variation first, then three stages that each refit and clean.

A stage corrects the estimate with a Wiener filter of what it leaves unexplained, and passes it through a network.
That sees only differences, in units of the noise, so brightness and units cannot matter. Colours are taken along
their principal directions. training/train.py makes the weights, and its `Stage` is the twin of `_change` here.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..errors import DeblurError
from ..kernels import fourier, network
from ..operators import Convolution
from ..problem import Point, Problem, Traits
from .admm import Splitting
from .flux import keep_flux
from .grid import Grid

_BANDS = 0, 1 / 16, 1 / 8, 1 / 4, 1  # cycles per pixel
_TILT = 1 / 3
_TRAINED = 5e-4, 0.15  # the noise, relative to the contrast, for which the stages were trained


class _Stage(NamedTuple):
    damping: np.ndarray  # for each of two Wiener filters, its logarithm as a line in that of the noise
    biases: np.ndarray  # the layers' biases, as a linear function of what the filter passes and of the noise
    layers: list[np.ndarray]
    shift: int


def learned(problem: Problem, strengths: Iterable[float]) -> Iterator[Point]:
    """One estimate for each strength, which is the deviation of the noise that the prior should allow for."""
    blur, traits = problem.blur, problem.traits
    scale, palette = traits.scale, traits.palette
    if len(blur.shape) != 2 or not np.isclose(blur.psf.sum(), 1):
        raise DeblurError("the learned prior needs a 2-D PSF that sums to 1: use 'tv'")
    if not Grid.suits(problem):  # solve for the wider scene, and keep the part that was asked for
        problem = replace(problem, operator=Convolution.explaining(blur.data_shape, blur.psf, "unknown"))
    corner = np.subtract(blur.before, problem.blur.before)
    image = (slice(None), *(slice(start, start + n) for start, n in zip(corner, blur.shape, strict=True)))
    grid = Grid(problem)
    pilot = Splitting(problem, grid)
    if problem.data[0].size < 0.9 * math.prod(problem.operator.shape):
        pilot.steps *= 2  # much of the scene is past the frame, and that part settles slowly
    spread = _spread(problem, grid)
    for strength in strengths:
        pilot.run(0.9 * (strength / scale) ** 1.6 * scale)
        x, blurred = pilot.x.copy(), pilot.blurred
        for stage in _stages():
            residual = pilot.data - blurred
            residual *= (pilot.weights > 0) | ((pilot.weights < 0) & (residual > 0))
            change = _change(stage, grid, traits.mixed(x), traits.mixed(residual), strength, traits, spread)
            x += change if palette is None else traits.mixed(change, palette.T)
            blurred = grid.filtered(x, grid.transfer)
        x, predicted = keep_flux(problem, x[grid.image], blurred[grid.frame])
        yield Point(strength, x[image], predicted)


def strengths(problem: Problem) -> np.ndarray:
    scale = problem.traits.scale
    top = max(0.04, 3 * problem.traits.sigma / scale)
    return scale * top / 1.3 ** np.arange(np.log(top / 1e-4) // np.log(1.3))


def _spread(problem: Problem, grid: Grid) -> np.ndarray | None:
    """The relative noise of each pixel of the estimate: it comes from the data that the pixel's light fell on."""
    if problem.spread is None:
        return None
    variance, palette = grid.extend(problem.spread) ** 2, problem.traits.palette
    variance = np.maximum(variance, grid.filtered(variance, grid.transfer.conj()))
    return np.sqrt(variance if palette is None else problem.traits.mixed(variance, palette**2))


def _change(
    stage: _Stage,
    grid: Grid,
    x: np.ndarray,
    residual: np.ndarray,
    strength: float,
    traits: Traits,
    spread: np.ndarray | None,
) -> np.ndarray:
    """What one stage adds to x."""
    level = float(np.log(np.clip(strength / traits.scale, *_TRAINED) / 0.01))
    # A strength above the finest noise means that the errors are smooth, so fine detail needs less damping.
    excess = float(np.clip(np.log(strength / (traits.sigma or strength)), 0, 2.5))
    radius = fourier.radius(grid.shape)
    tilt = (0.05 + 30 * radius**2) ** (-_TILT * excess) if excess else 1
    gentle, bold = (1 / (grid.power + float(np.exp(a + b * level)) * tilt) for a, b in stage.damping)
    back = fourier.forward(residual, 2) * grid.transfer.conj()
    change, bolder = (fourier.inverse(back * each, 2, np.empty_like(x)) for each in (gentle, bold))
    passed = grid.power * gentle
    gain = float((passed * gentle).mean()) ** 0.5
    bands = ((low <= radius) & (radius < high) for low, high in pairwise(_BANDS))
    shares = [passed.sum(where=band) / max(1, np.count_nonzero(band)) for band in bands]
    bias = np.einsum("t,tlc->lc", [*shares, level / 2, np.log(gain), 1], stage.biases)
    unit = float(3 * strength * gain)
    for k, plane in enumerate(x):
        inputs = [(plane + change[k] - plane.mean()) / unit, change[k] * (2 / unit), bolder[k] / unit]
        change[k] += unit * network.apply(
            stage.layers, bias, inputs, None if spread is None else spread[k], stage.shift
        )
    return change


@cache
def _stages() -> list[_Stage]:
    with (resources.files(__package__) / "learned.npz").open("rb") as file, np.load(file) as stored:
        return [
            _Stage(
                stored[f"{k}.damping"],
                stored[f"{k}.biases"],
                [network.pack(stored[f"{k}.{i}"]) for i in range(6)],
                k % 2,
            )
            for k in range(3)
        ]
