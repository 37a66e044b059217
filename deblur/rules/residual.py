"""The residual rule: stop when the prediction holds a share δ of the data's energy."""

import contextlib

from ..backend.vectors import norm
from ..errors import DeblurError
from ..path import Choice, Path
from ..problem import Point
from .search import first


def residual(path: Path, delta: float | None = None) -> Choice:
    """The first k with ‖A x_k‖² >= δ ‖b‖². Unless it is given, δ is the share that is not noise.

    From a start other than zero, the rule is applied to the correction: A d = b - A x₀.
    """
    problem = path.problem
    origin = problem.forward(problem.start())
    energy = norm(problem.data - origin) ** 2
    given = delta is not None
    if delta is None:
        delta = max(0.0, 1 - problem.count * problem.likelihood.sigma**2 / energy) if energy else 0.0

    def passes(point: Point) -> bool:
        predicted = problem.masked(point.predicted)
        if norm(predicted - origin) ** 2 < delta * energy:
            return False
        # SGD's ‖Ax‖² jitters, and touches so tight a goal far too soon. For GD and CGLS this test is implied.
        return given or norm(problem.data - predicted) ** 2 <= (1 - delta) * energy

    event = f"‖Ax‖² reached {delta:.6g} of ‖b‖²"
    return first(path, passes, event if given else f"{event} and left only the noise")


def parse(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise DeblurError(f"δ is {text!r}: give a number between 0 and 1, as in 'residual:0.99', or just 'residual'")
