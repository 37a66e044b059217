"""The splitting solver with total variation, then the learned prior's stages, each of which refits and cleans."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..backend.arrays import Array, like, namespace, to_host
from ..backend.vectors import norm
from ..errors import DeblurError
from ..noise import WHITE, redness
from ..operators import Convolution
from ..path import Choice, Path
from ..priors.network import network_for
from ..priors.stages import COLOURS, Conditions, Fit, refine
from ..priors.tv import EXPONENT, TotalVariation
from ..problem import Point, Problem
from .splitting import Splitting, usual_steps
from .systems import NATIVE, Diagonal, Iterative

_LEAST_EFFORT = 0.45


def learned(problem: Problem, strengths: Iterable[float]) -> Iterator[Point]:
    """One estimate for each strength, which is the deviation of the noise that the prior should allow for.

    Three colours are taken together, along their principal directions.
    """
    blur, image = problem.operator, [slice(None)] * 2
    if len(blur.shape) != 2 or not (np.isclose(blur.psf.sum(), 1) if hasattr(blur, "psf") else 0.5 < blur.norm < 2):
        raise DeblurError("the learned prior needs a 2-D PSF that sums to 1: use 'tv'")
    if isinstance(blur, Convolution) and blur.boundary not in NATIVE:  # solve for the wider scene, and keep a part
        wider = tuple(map(len, blur.sources))
        problem = replace(problem, operator=blur.bordered(wider, "unknown", blur.before))
        image = [slice(start, start + n) for start, n in zip(blur.before, blur.shape, strict=True)]
    # It is the scene past the frame that settles slowly. Where that is little, the stages make up for fewer steps.
    unseen = 1 - math.prod(blur.data_shape) / math.prod(problem.operator.shape)
    effort = min(25 * unseen - 0.75, 2) if unseen > 0 else 1.0
    for strength in strengths:
        solver = first_estimate(problem, strength, effort)
        x = _refined(problem, solver.system, strength)
        x, predicted = solver.estimate(x, solver.system.predict(x))
        yield Point(strength, x[:, *image], predicted)


def _refined(problem: Problem, system: Diagonal | Iterative, strength: float) -> Array:
    """The solver's estimate after the stages. They work in float32, on pictures whose colours lie along the palette."""
    traits, likelihood, start = problem.traits, problem.likelihood, system.x
    xp, spread = namespace(start), noise_map(problem, system)
    back = None if traits.palette is None else traits.palette.T

    def pictures(planes: Array) -> Array:
        return xp.astype(xp.reshape(planes, (spread.shape[0], -1, *start.shape[1:])), xp.float32, copy=False)

    def planes(pictures: Array) -> Array:
        return xp.astype(xp.reshape(pictures, start.shape), start.dtype, copy=False)

    def fit(x: Array) -> Fit:
        blurred = system.blurred if x is first else system.predict(traits.mixed(planes(x), back))
        wiener = system.wiener(traits.mixed(likelihood.pull(blurred[system.frame])))
        return Fit(lambda damping: pictures(wiener(damping[0, ...])), seen)

    present = xp.ones_like(problem.observed) if likelihood.present is None else likelihood.present
    first, seen = pictures(traits.mixed(start)), xp.mean(pictures(system.covered(present)), axis=1, keepdims=True)
    told = Conditions.of(strength, traits, to_host(system.power()), start.shape[1:])
    told = Conditions(*(like(start, each) for each in told))
    last = deque(refine(first, fit, told, xp.astype(spread, xp.float32), network_for(start)), maxlen=1).pop()
    return traits.mixed(planes(last), back)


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
    noise = norm(residual) / (problem.count * max(freedom, 0.1)) ** 0.5
    red = float(np.clip(redness(to_host(residual)), 1, 4))  # up to as much as JPEG and real lenses show
    reason = f"to match the {'correlated ' * (red > WHITE)}noise that the best fit of total variation leaves"
    return Choice(max(float(noise * red**0.7), 1e-5 * traits.scale), reason, choice.at_edge)


def first_estimate(problem: Problem, strength: float, effort: float = 1.0) -> Splitting:
    """The splitting solver with total variation, at the weight that suits this strength."""
    solver, scale = Splitting(problem, TotalVariation), problem.traits.scale
    solver.steps = round(max(effort * solver.steps, _LEAST_EFFORT * usual_steps(problem)))
    solver.run(0.9 * (strength / scale) ** EXPONENT * scale)
    return solver


def noise_map(problem: Problem, system: Diagonal | Iterative) -> Array:
    """How the noise in brightness varies over the estimate, as (pictures, 1, rows, columns)."""
    traits, spread = problem.traits, problem.likelihood.spread
    together = COLOURS if traits.colours == COLOURS else 1
    xp, (planes, *shape) = namespace(system.x), system.x.shape
    if spread is None:
        return xp.ones((planes // together, 1, *shape), dtype=system.x.dtype, device=system.x.device)
    variance = spread**2 if traits.palette is None else traits.mixed(spread**2, traits.palette**2)
    return xp.sqrt(system.gathered(variance[::together, ...]))[:, None, ...]
