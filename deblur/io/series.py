"""Picking one image of a file that holds several, such as a microscope's scenes."""

from collections.abc import Sequence
from numbers import Integral

from ..errors import DeblurError

_MOST_LISTED = 6


class Series:
    """The user's choice: a number from 0, a name, or None for the first."""

    def __init__(self, wanted: int | str | None) -> None:
        self.wanted, self.asked = wanted, False
        self.notes: list[str] = []

    def among(self, names: Sequence[str], default: int | None = 0) -> int:
        """The index of the chosen image. With no `default`, the user has to choose."""
        self.asked = True
        if self.wanted is not None:
            return self._find(names)
        if len(names) == 1:
            return 0
        if default is None:
            raise DeblurError(f"it holds {len(names)} separate images; pick one with --series: {_listed(names)}")
        self.notes.append(
            f"The file holds {len(names)} images, and series {_label(names, default)} was taken. "
            f"Pick another with --series: {_listed(names)}."
        )
        return default

    def _find(self, names: Sequence[str]) -> int:
        text = str(self.wanted).strip().casefold()
        numbered = [k for k in range(len(names)) if str(k) == text]
        named = [k for k, name in enumerate(names) if name.strip().casefold() == text]
        found = numbered if numbered or isinstance(self.wanted, Integral) else named
        if len(found) != 1:
            cause = "more than one series" if found else "no series"
            raise DeblurError(f"it has {cause} {self.wanted!r}; give --series one of {_listed(names)}")
        return found[0]


def _label(names: Sequence[str], index: int) -> str:
    return f"{index} ({names[index][:40]})" if names[index] else str(index)


def _listed(names: Sequence[str]) -> str:
    labels = [_label(names, k) for k in range(len(names))]
    return ", ".join(labels if len(labels) <= _MOST_LISTED else [*labels[: _MOST_LISTED - 1], "…", labels[-1]])
