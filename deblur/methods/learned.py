"""The splitting solver with total variation, then the learned prior's stages, each of which refits and cleans."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..backend.arrays import Array, like, namespace, pad, to_host
from ..backend.vectors import norm
from ..errors import DeblurError
from ..noise import WHITE, redness
from ..operators import Convolution
from ..path import Choice, Path
from ..priors.network import network_for
from ..priors.stages import COLOURS, Conditions, DataTerm, refine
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
        margins = [(start, m - n - start) for start, m, n in zip(blur.before, wider, blur.shape, strict=True)]
        x0 = None if problem.x0 is None else pad(problem.x0, margins, "edge")
        problem = replace(problem, operator=blur.bordered(wider, "unknown", blur.before), x0=x0)
        image = [slice(start, start + n) for start, n in zip(blur.before, blur.shape, strict=True)]
    for strength in strengths:
        solver = first_estimate(problem, strength, _effort(problem))
        x = _refined(problem, solver.system, strength)
        x, predicted = solver.estimate(x, solver.system.predict(x))
        yield Point(strength, x[:, *image], predicted)


def _effort(problem: Problem) -> float:
    """It is the scene past the frame that settles slowly. Where that is little, the stages make up for fewer steps.

    The share is that of the whole frame, so that every tile takes as many. Past some 50 steps, only what is clipped
    still gains.
    """
    blur = problem.operator
    if not isinstance(blur, Convolution) or blur.wraps:
        return 1.0
    unseen = 1 - math.prod(n / (n + k - 1) for n, k in zip(blur.extent, blur.reach, strict=True))
    saturated, xp = problem.likelihood.saturated, namespace(problem.observed)
    clipped = 0 if saturated is None else float(xp.mean(xp.astype(saturated, xp.float32)))
    return min(25 * unseen - 0.75, 2, 50 * (1 + 5 * clipped) / usual_steps(problem))


def _refined(problem: Problem, system: Diagonal | Iterative, strength: float) -> Array:
    """The solver's estimate after the stages. They work in float32, on pictures whose colours lie along the palette."""
    statistics, likelihood, start = problem.statistics, problem.likelihood, system.x
    xp, relative_noise = namespace(start), noise_map(problem, system)
    back = None if statistics.palette is None else statistics.palette.T

    def pictures(planes: Array) -> Array:
        return xp.astype(xp.reshape(planes, (relative_noise.shape[0], -1, *start.shape[1:])), xp.float32, copy=False)

    def planes(pictures: Array) -> Array:
        return xp.astype(xp.reshape(pictures, start.shape), start.dtype, copy=False)

    def fit(x: Array) -> DataTerm:
        blurred = system.blurred if x is first else system.predict(statistics.mixed(planes(x), back))
        wiener = system.wiener(statistics.mixed(likelihood.weighted_residual(blurred[system.frame])))
        return DataTerm(lambda damping: pictures(wiener(damping[0, ...])), seen)

    present = xp.ones_like(problem.observed) if likelihood.present is None else likelihood.present
    first, seen = pictures(statistics.mixed(start)), xp.mean(pictures(system.covered(present)), axis=1, keepdims=True)
    conditions = Conditions.of(strength, problem, to_host(system.power()), start.shape[1:])
    conditions = Conditions(*(like(start, each) for each in conditions))
    scene = None if problem.wraps else problem.operator.shape
    stages = refine(first, fit, conditions, xp.astype(relative_noise, xp.float32), network_for(start), scene)
    last = deque(stages, maxlen=1).pop()
    return statistics.mixed(planes(last), back)


def strengths(problem: Problem) -> np.ndarray:
    scale = problem.statistics.scale
    top = max(0.04, 3 * problem.likelihood.sigma / scale)
    return scale * top / 1.3 ** np.arange(np.log(top / 1e-4) // np.log(1.3))


def strength(tv: Path, choice: Choice) -> Choice:
    """The strength, read off the residual of total variation at its chosen weight.

    That residual, less what the fit absorbed, is the noise. Correlated noise does more harm than its size
    suggests, so it is scaled by a power of its redness.
    """
    problem, statistics = tv.problem, tv.problem.statistics
    freedom = tv.columns["freedom"][tv.columns["parameter"].index(choice.parameter)]
    residual = problem.residual(tv.method.reach(problem, choice.parameter).predicted)
    noise = norm(residual) / (problem.count * max(freedom, 0.1)) ** 0.5
    red = float(np.clip(redness(to_host(residual)), 1, 4))  # up to as much as JPEG and real lenses show
    reason = f"to match the {'correlated ' * (red > WHITE)}noise that the best fit of total variation leaves"
    return Choice(max(float(noise * red**0.7), 1e-5 * statistics.scale), reason, choice.at_edge)


def first_estimate(problem: Problem, strength: float, effort: float = 1.0) -> Splitting:
    """The splitting solver with total variation, at the weight that suits this strength."""
    solver, scale = Splitting(problem, TotalVariation, roomy=True), problem.statistics.scale
    solver.steps = round(max(effort * solver.steps, _LEAST_EFFORT * usual_steps(problem)))
    solver.run(0.9 * (strength / scale) ** EXPONENT * scale)
    return solver


def noise_map(problem: Problem, system: Diagonal | Iterative) -> Array:
    """How the noise in brightness varies over the estimate, as (pictures, 1, rows, columns)."""
    statistics, relative_noise = problem.statistics, problem.likelihood.relative_noise
    together = COLOURS if statistics.colours == COLOURS else 1
    xp, (planes, *shape) = namespace(system.x), system.x.shape
    if relative_noise is None:
        return xp.ones((planes // together, 1, *shape), dtype=system.x.dtype, device=system.x.device)
    variance = (
        relative_noise**2 if statistics.palette is None else statistics.mixed(relative_noise**2, statistics.palette**2)
    )
    return xp.sqrt(system.gathered(variance[::together, ...]))[:, None, ...]
