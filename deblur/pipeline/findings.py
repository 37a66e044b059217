"""What was noticed in an image. A result's warnings, and what it says was set aside, are made of these."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

_SET_ASIDE = {
    "outliers": ("hot or dead pixel or cosmic-ray hit", "hot or dead pixels or cosmic-ray hits"),
    "filler": ("pixel of filler at the edge", "pixels of filler at the edge"),
}


class Finding(NamedTuple):
    code: str
    value: float | None  # what was measured
    text: str
    warns: bool = True


def warned(code: str, texts: Iterable[str]) -> tuple[Finding, ...]:
    return tuple(Finding(code, None, text) for text in texts)


def set_aside(counts: Counter[str], complete: bool) -> tuple[Finding, ...]:
    """For these counts of pixels, which are of a sample unless they are `complete`."""
    least = "" if complete else "at least "
    return tuple(
        Finding(code, counts[code], f"Set aside {least}{counts[code]:,} {names[counts[code] > 1]}.", False)
        for code, names in _SET_ASIDE.items()
        if counts[code]
    )
