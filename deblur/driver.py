"""The driver: one path, one rule, one result."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from . import methods, rules
from .errors import DeblurError
from .kernels import threads
from .noise import Noise, Seed, estimate_planes
from .path import Choice, History, Method, Path
from .problem import Problem, Traits


@dataclass(frozen=True)
class Solution:
    """An estimate and how it was chosen.

    `history` has one array for each of `parameter`, `residual` (‖Ax - b‖), `predicted` (‖Ax‖), `size`, with a
    truth `error` (‖x - truth‖), and whatever the rule scored, with an entry for each point that was visited.
    """

    x: np.ndarray = field(repr=False)
    method: str
    parameter: float
    rule: str
    reason: str
    history: History = field(repr=False)
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """A method, and either the rule that picks its parameter or the parameter itself."""

    method: Method
    stop: str
    rule: rules.Rule | None
    parameter: float | None

    @classmethod
    def of(cls, method: Any, stop: Any, parameter: object, has_truth: bool, **options: Any) -> "Recipe":
        """Check a user's choices, before any work is done."""
        found = methods.find(method).configured(**options)
        name, rule = rules.find(stop)
        if parameter is not None:
            if name != "auto":
                raise DeblurError(f"a parameter leaves rule {name!r} nothing to choose: give one or the other")
            return cls(found, "fixed", None, found.checked(parameter))
        if name in found.refuses:
            others = ", ".join(r for r in rules.RULES if r not in found.refuses)
            raise DeblurError(f"rule {name!r} makes no sense for method {found.name!r}: choose from {others}")
        if name == "oracle" and not has_truth:
            raise DeblurError("rule 'oracle' needs the true image: give truth, or choose a rule such as 'auto'")
        return cls(found, name, rule, None)

    def walk(self, problem: Problem) -> tuple[Choice, Path]:
        """Follow the path until the rule has chosen, or to the given parameter."""
        path = Path(problem, self.method, self.parameter)
        with np.errstate(over="ignore", invalid="ignore"):  # divergence is caught, and named
            if self.rule is None:
                return Choice([point.parameter for point in path][-1], "as given"), path
            choice = self.rule(path)
        return (choice if isinstance(choice, Choice) else Choice(choice, f"by rule {self.stop}")), path

    def explain(self, choice: Choice, note: str = "") -> tuple[str, tuple[str, ...]]:
        """The reason as a sentence, and any warning."""
        unit, value = self.method.unit, choice.parameter
        what = f"{value:.0f} {unit}" if self.method.sweep is None else f"{unit} {value:.{3 if value % 1 else 9}g}"
        reason = f"{'Used' if self.rule is None else 'Chose'} {what}, {choice.reason}. {note}".strip()
        warning = (
            f"Rule {self.stop} ended at the edge of its range, so {what} may be far from the best. "
            "Look at the result, and try another rule or a fixed parameter."
        )
        return reason, (warning,) * choice.at_edge

    def solve(self, problem: Problem) -> Solution:
        choice, path = self.walk(problem)
        point = path.last
        # A sweep warm-starts each point from the last. Solving afresh gives what this parameter always gives.
        if point is None or point.parameter != choice.parameter or (self.rule and self.method.sweep):
            point = self.method.reach(problem, choice.parameter)
        reason, warnings = self.explain(choice, point.note)
        return Solution(point.x, self.method.name, choice.parameter, self.stop, reason, path.history, warnings)


def as_noise(noise: Noise | float) -> Noise:
    return noise if isinstance(noise, Noise) else Noise(noise)


def pose(A: Any, b: Any, noise: Noise | float | None = None, truth: Any = None) -> Problem:
    """A user's linear system as a problem."""
    from .operators.blur import as_plane, as_system

    operator, data = as_system(A, b)
    traits = Traits.of(data, estimate_planes(data) if noise is None else as_noise(noise))
    truth = None if truth is None else as_plane(truth, operator.shape, "the truth")
    return Problem(operator, data, traits, truth=truth)


def solve(
    A: Any,
    b: Any,
    *,
    method: Any,
    stop: Any = "auto",
    parameter: float | None = None,
    step: float | None = None,
    noise: Noise | float | None = None,
    truth: Any = None,
    rng: Seed = 0,
    workers: int | None = None,
    **options: Any,
) -> Solution:
    """Solve `A x = b` from zero, in float64, regularised by `method` at the point that `stop` picks.

    `A` is a `Blur`, a dense or sparse matrix or any `LinearOperator`. `x` is flat if `b` is, and otherwise has
    the image's shape. `parameter` fixes the point, so that no rule runs. `noise` is the deviation of the noise in
    `b`, which is otherwise estimated as for an image. `method` and `stop` are names or your own functions, and
    other keywords go to the method.

    >>> solve([[2.0, 0.0], [0.0, 1.0]], [2.0, 3.0], method="cgls", parameter=2).x.round(6)
    array([1., 3.])
    """
    recipe = Recipe.of(method, stop, parameter, truth is not None, rng=rng, step=step, **options)
    with threads.limit(workers):
        solution = recipe.solve(pose(A, b, noise, truth))
    return replace(solution, x=np.array(solution.x[0] if np.ndim(b) > 1 else solution.x.ravel()))
