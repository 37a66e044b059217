"""The splitting solver with total variation, then the learned prior's stages, each of which refits and cleans."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..errors import DeblurError
from ..noise import WHITE, redness
from ..operators import Convolution
from ..path import Choice, Path
from ..priors.network import Level, stages
from ..priors.tv import EXPONENT, TotalVariation
from ..problem import Point, Problem
from .splitting import Splitting
from .systems import NATIVE


def learned(problem: Problem, strengths: Iterable[float]) -> Iterator[Point]:
    """One estimate for each strength, which is the deviation of the noise that the prior should allow for.

    Colours are taken along their principal directions.
    """
    blur, traits, likelihood = problem.operator, problem.traits, problem.likelihood
    scale, palette, image = traits.scale, traits.palette, [slice(None)] * 2
    if len(blur.shape) != 2 or not (np.isclose(blur.psf.sum(), 1) if hasattr(blur, "psf") else 0.5 < blur.norm < 2):
        raise DeblurError("the learned prior needs a 2-D PSF that sums to 1: use 'tv'")
    if isinstance(blur, Convolution) and blur.boundary not in NATIVE:  # solve for the wider scene, and keep a part
        wider = tuple(map(len, blur.sources))
        problem = replace(problem, operator=blur.bordered(wider, "unknown", blur.before))
        image = [slice(start, start + n) for start, n in zip(blur.before, blur.shape, strict=True)]
    solver = Splitting(problem, TotalVariation)
    system, spread = solver.system, None
    if math.prod(blur.data_shape) < 0.9 * math.prod(problem.operator.shape):
        solver.steps *= 2  # much of the scene is past the frame, and that part settles slowly
    if likelihood.spread is not None:
        variance = system.gathered(likelihood.spread**2)
        spread = np.sqrt(variance if palette is None else traits.mixed(variance, palette**2))
    for strength in strengths:
        solver.run(0.9 * (strength / scale) ** EXPONENT * scale)
        x, blurred, level = system.x.copy(), system.blurred, Level(strength, traits.sigma, scale, spread)
        for stage in stages():
            wiener = system.wiener(traits.mixed(likelihood.pull(blurred[system.frame])))
            change = stage.change(traits.mixed(x), wiener, system.power(), level)
            x += change if palette is None else traits.mixed(change, palette.T)
            blurred = system.predict(x)
        x, predicted = solver.estimate(x, blurred)
        yield Point(strength, x[:, *image], predicted)


def strengths(problem: Problem) -> np.ndarray:
    scale = problem.traits.scale
    top = max(0.04, 3 * problem.traits.sigma / scale)
    return scale * top / 1.3 ** np.arange(np.log(top / 1e-4) // np.log(1.3))


def strength(tv: Path, choice: Choice) -> Choice:
    """The strength, read off the residual of total variation at its chosen weight.

    That residual, less what the fit absorbed, is the noise. Correlated noise does more harm than its size
    suggests, so it is scaled by a power of its redness.
    """
    problem, traits = tv.problem, tv.problem.traits
    freedom = tv.columns["freedom"][tv.columns["parameter"].index(choice.parameter)]
    residual = problem.residual(tv.method.reach(problem, choice.parameter).predicted)
    planes = traits.mixed(residual).reshape(-1, traits.colours, residual[0].size)
    energy = traits.colours * np.square(planes, dtype=float).sum((0, 2)).max()  # JPEG leaves most noise in brightness
    noise = (energy / (problem.count * max(freedom, 0.1))) ** 0.5
    red = float(np.clip(redness(residual), 1, 4))  # up to as much as JPEG and real lenses show
    reason = f"to match the {'correlated ' * (red > WHITE)}noise that the best fit of total variation leaves"
    return Choice(max(float(noise * red**0.7), 1e-5 * traits.scale), reason, choice.at_edge)
