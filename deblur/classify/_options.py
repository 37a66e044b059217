"""Checks of the estimators' parameters."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from deblur.errors import DeblurError, unknown


def check_choice(name: str, value: object, known: Collection[str]) -> None:
    if not isinstance(value, str) or value not in known:
        raise unknown(name, value, known)


def check_count(name: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise DeblurError(f"{name} is {value!r}: give a whole number of 1 or more")


def check_number(name: str, value: object, above: float = 0, below: float = math.inf) -> None:
    if not isinstance(value, Real) or not above < float(value) < below:
        limit = f" and below {below:g}" if below < math.inf else ""
        raise DeblurError(f"{name} is {value!r}: give a finite number above {above:g}{limit}")
