"""The rules. Each is a function that walks a path and returns its choice, and one line in this table."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..errors import DeblurError, unknown
from ..path import Choice, Path
from . import auto, balancing, discrepancy, gcv, lcurve, oracle, residual, whiteness

Rule = Callable[[Path], Choice]

RULES: dict[str, Rule] = {
    "auto": auto.auto,
    "residual": residual.residual,
    "discrepancy": discrepancy.discrepancy,
    "gcv": gcv.gcv,
    "whiteness": whiteness.whiteness,
    "lcurve": lcurve.lcurve,
    "balancing": balancing.balancing,
    "oracle": oracle.oracle,
}


def find(stop: Any) -> tuple[str, Rule]:
    """The name and the function of a rule given as `name`, as `residual:δ`, or as a user's own function."""
    if callable(stop):
        return getattr(stop, "__name__", "custom"), stop
    name, colon, value = (part.strip() for part in str(stop).lower().partition(":"))
    if name not in RULES:
        raise unknown("rule", stop, RULES)
    if not colon:
        return name, RULES[name]
    if name != "residual":
        raise DeblurError(f"rule {name!r} takes no value: write just {name!r}")
    return name, partial(residual.residual, delta=residual.parse(value))
