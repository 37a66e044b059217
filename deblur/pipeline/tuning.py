"""A channel's parameter, as chosen on its survey."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..camera.model import Window
from ..camera.survey import Survey
from ..driver import Solver
from ..errors import DeblurError
from ..path import Choice, History
from ..problem import Point
from .findings import Finding

_LEAST, _MOST = 1e-30, 1e9  # for a given parameter: what float32 can work with, and steps that can be waited for


@dataclass(frozen=True)
class Tuning:
    """Crops, a model and a parameter in the model's units. The rest follows from these, on first use."""

    survey: Survey
    solver: Solver
    choice: Choice
    walked: History | None = None
    doubt: Finding | None = None  # what was wrong with a bolder choice
    noise_gain: float | None = None  # if the rule measured it on its way

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def make(cls, survey: Survey, solver: Solver) -> "Tuning":
        if solver.method.layered:
            survey = replace(survey, model=replace(survey.model, lamps=False))
        if solver.parameter is None:
            window = survey.pose()
            with window.posed_for(solver.method) as problem:
                choice, path = solver.choose(problem)
            gain = path.noise_gains.get(choice.parameter) if path else None
            tuning = cls(survey, solver, choice, path.history if path else None, noise_gain=gain)
            vars(tuning)["window"] = window
            if path and (point := path.kept(choice.parameter)):
                tuning.memo["point"] = point.on_host()
            return tuning
        degree, model = solver.method.degree, survey.model
        value = solver.parameter / model.units.unit**degree if degree else solver.parameter
        if value > _MOST * model.traits.scale**degree:
            raise DeblurError(f"the parameter {solver.parameter:g} is far too large: leave it out to have one chosen")
        return cls(survey, solver, Choice(max(value, _LEAST) if solver.method.sweep else value, "as given"))

    def gentler(self, doubt: Finding | None = None) -> "Tuning":
        """Further from harm, for a PSF that is in doubt. A parameter that was given stays."""
        if self.solver.rule is None:
            return self
        value = self.solver.method.gentler(self.window.problem, self.choice.parameter)
        reason = "which is gentler than the rule's choice, as the PSF is in doubt"
        tuning = Tuning(self.survey, self.solver, Choice(value, reason, self.choice.at_edge), self.walked, doubt)
        vars(tuning)["window"] = self.window
        return tuning

    @property
    def reported(self) -> Choice:
        """The choice in the image's units."""
        factor, value = self.survey.model.units.unit**self.solver.method.degree, self.choice.parameter
        return self.choice._replace(
            parameter=value if isinstance(value, int) and factor == 1 else float(value * factor)
        )

    @cached_property
    def window(self) -> Window:
        return self.survey.pose()

    @property
    def point(self) -> Point:
        """The crops, restored as the image is. Before Python 3.12, a cached property would make threads take turns."""
        if "point" not in self.memo:
            self.memo["point"] = self.window.reach(self.solver.method, self.choice.parameter)
        return self.memo["point"]

    @cached_property
    def memo(self) -> dict[Any, Any]:
        """What has been worked out from it."""
        return {}

    @cached_property
    def history(self) -> History:
        """The method's walk on the crops, in the image's units."""
        columns = self.walked or self.solver.trace(self.window.problem, self.choice.parameter).history
        degrees = {"parameter": self.solver.method.degree, "gcv": 2, "whiteness": 0, "freedom": 0}
        unit = np.float64(self.survey.model.units.unit)
        with np.errstate(over="ignore"):
            return columns if unit == 1 else {k: v * unit ** degrees.get(k, 1) for k, v in columns.items()}
