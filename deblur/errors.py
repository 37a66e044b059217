"""The one exception that bad input raises, and the wording that its messages share."""

import difflib
import math
from collections.abc import Iterable
from numbers import Real


class DeblurError(ValueError):
    """Bad input. It is a `ValueError`, whose message is one line that names the cause and the cure.

    Examples
    --------
    >>> import deblur
    >>> try:
    ...     deblur.noise.gaussian([1.0], sigma=-1)
    ... except DeblurError as error:
    ...     print(error)
    sigma is -1: give a finite number of 0 or more
    """


def unknown(what: str, given: object, known: Iterable[str]) -> DeblurError:
    """The error for a name that is not one of `known`, with the nearest one suggested."""
    names = list(known)
    near = difflib.get_close_matches(str(given).lower(), names, n=1)
    hint = f"did you mean {near[0]!r}? Choose" if near else "choose"
    return DeblurError(f"unknown {what} {given!r}: {hint} from {', '.join(names)}")


def amount(value: object, name: str, *, zero: bool = True) -> float:
    """`value` as a finite float above zero, or at zero if that is allowed."""
    if isinstance(value, Real) and math.isfinite(value) and (float(value) > 0 or (zero and value == 0)):
        return float(value)
    given = "an array" if getattr(value, "ndim", 0) else repr(value)
    raise DeblurError(f"{name} is {given}: give a finite number {'of 0 or more' if zero else 'above 0'}")


def unexpected(error: Exception) -> DeblurError:
    """One line for a failure that nothing has named."""
    if isinstance(error, MemoryError):
        return DeblurError(
            "there is not enough free memory: close other programs, or give a smaller --tile or fewer --workers"
        )
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        return DeblurError(f"{where}{error.strerror.lower()}: check the disk, and the names of the files")
    detail = " ".join(str(error).split())[:200]
    return DeblurError(f"deblur failed ({type(error).__name__}: {detail}): try other options, and please report it")
