"""The one exception that bad input raises, and the wording that its messages share."""

import difflib
from collections.abc import Iterable


class DeblurError(ValueError):
    """Bad input. The message is one line that names the cause and the cure."""


def unknown(what: str, given: object, known: Iterable[str]) -> DeblurError:
    """The error for a name that is not one of `known`, with the nearest one suggested."""
    names = list(known)
    near = difflib.get_close_matches(str(given).lower(), names, n=1)
    hint = f"did you mean {near[0]!r}? Choose" if near else "choose"
    return DeblurError(f"unknown {what} {given!r}: {hint} from {', '.join(names)}")
