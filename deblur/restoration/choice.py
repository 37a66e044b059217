"""Choosing a channel's method and parameter on its survey."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter

from .. import methods
from ..driver import Recipe
from ..errors import DeblurError
from ..noise import redness
from ..operators import Convolution
from ..path import Choice, History
from ..problem import Point, Problem
from ..psf.geometry import spread
from ..rules.auto import WHITE
from .plan import Plan
from .survey import Survey

_LEAST, _MOST = 1e-30, 1e9  # for a given parameter: what float32 can work with, and steps that can be waited for
# By how much to hold back when the PSF is in doubt. Other methods go half as far.
_GENTLE = {"tv": 4.0, "learned": 2.0, "tikhonov": 4.0}


def suited(surveys: list[Survey]) -> tuple[str, str]:
    """The method that measures best on this kind of content, and a sentence that says so."""
    return Counter(map(_suited, surveys)).most_common(1)[0][0]


def _suited(survey: Survey) -> tuple[str, str]:
    psf, traits = survey.model.psf, survey.model.traits
    if psf.min() >= -0.01 * psf.max():
        if survey.sparse and _pointedness(survey) > 0.6:
            return "rl-fast", "Richardson-Lucy suits points of light on a dark ground, and keeps their flux."
        if psf.ndim == 3 and spread(abs(psf)) > 5 and traits.floor > -5 * traits.sigma:
            return "rl-fast", "Richardson-Lucy suits a stack that is full of out-of-focus light."
    if psf.ndim > 3:
        return "cgls", "CGLS takes any number of axes."
    if survey.sparse:
        return "tv", "Total variation suits a wide object on a dark ground, and invents no detail."
    if psf.ndim != 2 or min(survey.planes.shape[1:]) < 24 or survey.model.boundary in ("zero", "full"):
        return "tv", "Total variation suits this data, and assumes nothing of photographs."
    if traits.sigma > 0.2 * traits.scale or traits.scale < 2e-4 * abs(traits.floor) or not traits.sigma:
        return "tv", "Total variation suits an image with little signal or no noise, and invents no detail."
    return "learned", "The learned prior suits pictures like this."


def _pointedness(survey: Survey) -> float:
    """The skew of the image's detail over a lone point's: 1 for points, and near 0 for edges, which go both ways."""
    psf = survey.model.psf

    def skew(planes: np.ndarray) -> float:
        gathered = Convolution(psf, planes.shape[1:], "reflect").adjoint(planes)  # into peaks, and out of the noise
        detail = (gathered - gaussian_filter(gathered, 2, axes=range(1, planes.ndim))).astype(float)
        return float(np.sum(detail**3) / (np.sum(abs(detail) ** 3) or 1))

    point = np.pad(psf, [(k // 2, k // 2) for k in psf.shape])[None].astype("f4")
    return skew(survey.model.pose(survey.planes).observed) / max(skew(point), 0.1)


@dataclass(frozen=True)
class Decision:
    """A channel's plan and the evidence for it. What a fixed parameter does not need is worked out on first use."""

    survey: Survey
    recipe: Recipe
    choice: Choice
    walked: History | None = None

    @classmethod
    def make(cls, survey: Survey, recipe: Recipe, gently: bool) -> "Decision":
        degree = recipe.method.degree
        if recipe.parameter is not None:
            value = recipe.parameter / survey.model.unit**degree if degree else recipe.parameter
            if value > _MOST * survey.model.traits.scale**degree:
                raise DeblurError(
                    f"the parameter {recipe.parameter:g} is far too large: leave it out to have one chosen"
                )
            return cls(survey, recipe, Choice(max(value, _LEAST) if recipe.method.sweep else value, "as given"))
        problem = survey.model.pose(survey.planes, survey.truth)
        if recipe.method.name == "learned" and recipe.stop == "auto":
            choice, history = _strength(problem, recipe)
        else:
            choice, path = recipe.walk(problem)
            history = path.history
        if gently:
            factor = _GENTLE.get(recipe.method.name)
            value = choice.parameter * factor if factor else -(-choice.parameter // 2)
            choice = Choice(value, "which is gentler than the rule's choice, as the PSF is in doubt", choice.at_edge)
        return cls(survey, recipe, choice, history)

    @property
    def plan(self) -> Plan:
        return Plan(self.survey.model, self.recipe.method, self.choice.parameter)

    @property
    def reported(self) -> Choice:
        """The choice in the image's units."""
        factor = self.survey.model.unit**self.recipe.method.degree
        value = self.choice.parameter
        return self.choice._replace(
            parameter=value if isinstance(value, int) and factor == 1 else float(value * factor)
        )

    @property
    def note(self) -> str:
        """What the method says of its own working."""
        return self.point.note if self.recipe.method.notes else ""

    @cached_property
    def problem(self) -> Problem:
        return self.survey.model.pose(self.survey.planes, self.survey.truth)

    @cached_property
    def point(self) -> Point:
        """The crops, restored as the image is."""
        return self.recipe.method.reach(self.problem, self.choice.parameter)

    @cached_property
    def history(self) -> History:
        """The walk on the crops, in the image's units."""
        columns = self.walked or replace(self.recipe, parameter=self.choice.parameter).walk(self.problem)[1].history
        degrees, unit = (
            {"parameter": self.recipe.method.degree, "gcv": 2, "whiteness": 0, "freedom": 0},
            self.survey.model.unit,
        )
        with np.errstate(over="ignore"):
            return columns if unit == 1 else {k: v * np.float64(unit) ** degrees.get(k, 1) for k, v in columns.items()}


def _strength(problem: Problem, recipe: Recipe) -> tuple[Choice, History]:
    """The learned prior's strength, read off the residual of total variation, whose path is far cheaper to walk.

    That residual, less what the fit absorbed, is the noise. Correlated noise does more harm than its size
    suggests, so it is scaled by a power of its redness.
    """
    tv = methods.find("tv")
    choice, path = replace(recipe, method=tv).walk(problem)
    history = path.history
    chosen = int(np.flatnonzero(history["parameter"] == choice.parameter)[0])
    residual = problem.residual(tv.reach(problem, choice.parameter).predicted)
    planes = problem.traits.mixed(residual).reshape(-1, problem.traits.colours, residual[0].size)
    energy = len(planes[0]) * np.square(planes, dtype=float).sum((0, 2)).max()  # JPEG leaves most noise in brightness
    noise = (energy / (problem.count * max(history["freedom"][chosen], 0.1))) ** 0.5
    red = float(np.clip(redness(residual), 1, 4))  # up to as much as JPEG and real lenses show
    strength = max(float(noise * red**0.7), 1e-5 * problem.traits.scale)
    history["parameter"] = strength * (history["parameter"] / choice.parameter) ** (1 / 1.6)
    kind = "correlated " * (red > WHITE)
    return Choice(
        strength, f"to match the {kind}noise that the best fit of total variation leaves", choice.at_edge
    ), history
