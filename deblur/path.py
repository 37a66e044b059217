"""The meeting point of methods and rules: a method makes a path, and a rule picks a point on it."""

import inspect
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .backend.arrays import Array, copied
from .backend.vectors import norm
from .errors import DeblurError, amount
from .noise import generator
from .problem import Point, Problem

History = dict[str, np.ndarray]


class Choice(NamedTuple):
    """A rule's answer.

    Attributes
    ----------
    parameter : float
        That of the chosen point.
    reason : str
        The end of a sentence that begins as "Chose 12 iterations, ".
    at_edge : bool
        Whether the path ended before the rule was satisfied, which gives a warning.

    Examples
    --------
    >>> import deblur
    >>> def halved(path):
    ...     for point in path:
    ...         if path.history["residual"][-1] < path.history["residual"][0] / 2:
    ...             return Choice(point.parameter, "where the residual had halved")
    >>> deblur.solve([[1.0]], [8.0], method="gd", step=0.25, stop=halved).reason
    'Chose 3 iterations, where the residual had halved.'
    """

    parameter: float
    reason: str
    at_edge: bool = False


class Pilot(NamedTuple):
    """A cheaper method on whose path the `auto` rule walks, and the way from its choice to the dearer method's."""

    method: "Method"
    simplify: Callable[[Problem], Problem]  # to the problem that it walks on
    translate: Callable[["Path", Choice], Choice]


@dataclass(frozen=True)
class Method:
    """A generator of estimates, from the most regularised to the least, and what the driver must know of it.

    Parameters
    ----------
    name : str
        What results call it.
    path : generator function
        An iteration is `path(problem)`, and counts its own steps. With a `sweep` it is `path(problem, values)`, and
        yields a `Point` for each value. It must give the same points each time that it runs.
    unit : str
        What the parameter is, such as "weight".
    sweep : callable, optional
        From a problem to the values that a rule is shown, the most regularised first. It also gets those of
        the path's options that it names.
    cap : int
        The most steps that a rule may watch.
    patience : int
        The points of a sweep that must follow a minimum before it is taken as final.
    degree : int
        The parameter is in the data's units to this power.
    local : bool
        A pixel's result depends only on those near it, so that crops and tiles can stand in for the frame.
    notes : bool
        Its points say how they were computed.
    refuses : tuple of str
        The rules that make no sense for it.
    pilot : Pilot, optional
        A cheaper method, on whose path the "auto" rule chooses for this one.
    usual : callable, optional
        From a problem to the `Choice` that the "auto" rule makes with no walk, or None if it should walk.
    portable : bool
        It takes any library's arrays, and not only NumPy's.
    spatial : bool
        Its prior compares each pixel with its neighbours.
    layered : bool
        It fits small bright lights itself, so clipped ones are not taken out for it.
    conserves : bool
        It keeps the light that was recorded, so clipped pixels are data for it, and not lower bounds.
    caveat : str
        What each summary of its results must say.
    bounded : bool
        It keeps x within the problem's bounds.
    whole : tuple of str
        The options that fit only the whole frame, unless their value is a name.
    limit : callable, optional
        From a problem to the most steps that memory allows.

    Examples
    --------
    >>> import deblur
    >>> def shrink(problem, weights):
    ...     for weight in weights:
    ...         x = problem.data / (1 + weight)
    ...         yield deblur.Point(weight, x, problem.forward(x))
    >>> method = Method("shrink", shrink, unit="weight", sweep=lambda problem: [3, 1, 0.1])
    >>> deblur.solve([[1.0]], [4.0], method=method, stop="oracle", truth=[2.0]).parameter
    1
    """

    name: str
    path: Callable[..., Iterator[Point]]
    unit: str = "iterations"
    sweep: Callable[..., Iterable[float]] | None = None
    cap: int = 3000
    patience: int = 3
    degree: int = 0
    local: bool = False
    notes: bool = False
    refuses: tuple[str, ...] = ()
    pilot: Pilot | None = None
    portable: bool = False
    spatial: bool = False
    layered: bool = False
    caveat: str = ""
    bounded: bool = False
    whole: tuple[str, ...] = ()
    limit: Callable[[Problem], int] | None = None
    usual: Callable[[Problem], Choice | None] | None = None
    conserves: bool = False

    @property
    def iterates(self) -> bool:
        """Whether its parameter counts steps, so that a point is the same however the walk came to it."""
        return self.sweep is None or self.unit == "iterations"

    @property
    def options(self) -> list[str]:
        return list(inspect.signature(self.path).parameters)[1 if self.sweep is None else 2 :]

    def configured(self, rng: Any = 0, **options: Any) -> "Method":
        """This method with the options that are not None. A random one gets the same seed on every run."""
        takes, sweep = self.options, self.sweep
        given = {name: value for name, value in options.items() if value is not None}
        for name in given.keys() - takes:
            offered = f"it takes {', '.join(takes)}" if takes else "it takes none"
            raise DeblurError(f"method {self.name!r} has no option {name!r} ({offered}): leave it out")
        if "rng" in takes:
            given["rng"] = int(amount(rng, "rng") if isinstance(rng, int) else generator(rng).integers(2**63))
        if sweep is not None:
            sweep = partial(sweep, **{name: given[name] for name in given.keys() & inspect.signature(sweep).parameters})
        local = self.local and all(isinstance(given.get(name, ""), str) for name in self.whole)
        return replace(self, path=partial(self.path, **given), sweep=sweep, local=local)

    def checked(self, parameter: object) -> float:
        """A user's parameter, if it can be a point of this path."""
        value = amount(parameter, f"the parameter ({self.unit})", zero=self.sweep is None)
        if self.sweep is not None and self.unit not in ("rank", "iterations"):
            return value
        if not value.is_integer():
            raise DeblurError(f"the parameter of {self.name!r} is {value:g}: give a whole number ({self.unit})")
        return int(value)

    def gentler(self, problem: Problem, parameter: float) -> float:
        """A clearly more regularised point: half as many iterations, or three values back along the sweep."""
        if self.sweep is None:
            return -(-parameter // 2)
        values = list(self.sweep(problem))
        nearest = int(np.argmin(abs(np.subtract(values, parameter))))
        return values[max(nearest - 3, 0)] if nearest else parameter

    def around(self, problem: Problem, parameter: float) -> "Method":
        """This method, with a sweep of only this parameter and its neighbours on each side."""
        assert self.sweep is not None
        first, second, *_ = self.sweep(problem)
        return replace(self, sweep=lambda _: parameter * (second / first) ** np.arange(-3, 4))

    def points(self, problem: Problem, until: float | None = None) -> Iterator[Point]:
        """The way to the point whose parameter is `until`, or else the whole path."""
        most = math.inf if self.limit is None else self.limit(problem)
        if self.sweep is not None:
            yield from self.path(problem, self.sweep(problem) if until is None else [until])
        elif until is None:
            yield from islice(self.path(problem), int(min(self.cap, most)) + 1)
        elif until > most:
            raise DeblurError(f"memory holds {most} {self.unit} of {self.name} at this size: give no more than that")
        else:
            for point in self.path(problem):
                yield point
                if point.parameter >= until:
                    return

    def reach(self, problem: Problem, parameter: float) -> Point:
        """The point with this parameter, with no record of the way there."""
        point = deque(self.points(problem, parameter), maxlen=1).pop()
        self.guard(problem, point, norm(point.predicted))
        return point

    def guard(self, problem: Problem, point: Point, size: float) -> None:
        """Refuse a point whose prediction or residual has this norm, if that is beyond all reason."""
        if not size <= problem.runaway:
            raise DeblurError(
                f"{self.name} diverged by {point.parameter:g} {self.unit}: give a smaller step, or none for a safe one"
            )


class Path:
    """One walk along a method's path. Iterating over it yields the points and records them."""

    def __init__(self, problem: Problem, method: Method, until: float | None = None) -> None:
        self.problem, self.method, self.until = problem, method, until
        self.columns: defaultdict[str, list[float]] = defaultdict(list)
        self.last: Point | None = None
        self.noise_gains: dict[float, float] = {}  # at each parameter, if a twin showed them
        self._kept: dict[str, Point] = {}

    def __iter__(self) -> Iterator[Point]:
        problem, start = self.problem, self.problem.start()
        self.columns.clear()
        for point in self.method.points(problem, self.until):
            residual = norm(problem.masked(problem.observed - point.predicted))
            self.method.guard(problem, point, residual)
            self.record(
                parameter=point.parameter,
                residual=residual,
                predicted=norm(problem.masked(point.predicted)),
                size=norm(point.x - start) if point.size is None else point.size,
            )
            if problem.truth is not None:
                self.record(error=problem.error(point.x))
            self.last = point
            yield point

    def record(self, **values: float) -> None:
        """Add the present point's values to the history."""
        for name, value in values.items():
            self.columns[name].append(value)

    def keep(self, name: str) -> None:
        """Hold the present step of an iteration in place of the last of this name, so that none is walked to twice."""
        if self.method.iterates and (point := self.last) is not None:
            x, predicted = point.x, point.predicted
            self._kept[name] = self.kept(point.parameter) or point._replace(x=copied(x), predicted=copied(predicted))

    def kept(self, parameter: float) -> Point | None:
        return next((point for point in self._kept.values() if point.parameter == parameter), None)

    @property
    def history(self) -> History:
        return {name: np.array(values) for name, values in self.columns.items()}

    def twin(self, change: Array) -> Iterator[Point]:
        """The same method's points, at the same parameters, for the data plus `change`."""
        problem = self.problem.perturbed(change)
        if self.method.sweep is None:
            return self.method.points(problem)
        return self.method.path(problem, self.method.sweep(self.problem))

    def past(self, index: int) -> bool:
        """Whether the walk has gone far enough beyond point `index` to take a minimum there as final."""
        here = len(self.columns["parameter"]) - 1
        if self.method.sweep is None:
            return here >= 1.3 * index + 5
        if self.method.unit == "iterations":
            return self.columns["parameter"][here] >= 1.1 * self.columns["parameter"][index] + 5
        return here >= index + self.method.patience
