"""What was noticed in an image. A result's warnings, and what it says was set aside, are made of these."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

# For one, and for several.
_SET_ASIDE = {
    "outliers": ("Set aside {} hot, dead or cosmic-ray pixel.", "Set aside {} hot, dead or cosmic-ray pixels."),
    "filler": ("Set aside {} pixel of filler at the edge.", "Set aside {} pixels of filler at the edge."),
    "lamps": ("Restored {} clipped light apart.", "Restored {} clipped lights apart."),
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
        Finding(code, counts[code], texts[counts[code] > 1].format(f"{least}{counts[code]:,}"), False)
        for code, texts in _SET_ASIDE.items()
        if counts[code]
    )
