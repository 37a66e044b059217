"""Users' text, made safe to show."""

import unicodedata
from collections.abc import Callable

_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"  # letters of Persian and Indic scripts need them


def is_shown(character: str) -> bool:
    """Whether a character is plain text, and not a command to a terminal or an undecodable byte of a file's name."""
    return character.isprintable() or character in _JOINERS or unicodedata.category(character) == "Zs"


def spelt(text: object, allowed: Callable[[str], bool] = is_shown) -> str:
    r"""The text, with each character that is not allowed written as an escape.

    >>> print(spelt("größe\x1b[31m\n"))
    größe\x1b[31m\n
    """
    return "".join(c if allowed(c) else ascii(c)[1:-1] for c in str(text))
