"""Figures that need no display and leave pyplot's state alone."""

import io
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ..text import spelt

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURES = ".png", ".svg", ".pdf"


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def canvas(axes: "Axes | None") -> tuple["Figure", "Axes"]:
    """The user's axes, or new ones, and their figure."""
    axes = axes or new_figure(6, 4).subplots()
    return cast("Figure", axes.figure), axes


def literal(text: Any) -> str:
    """A user's text, safe from mathtext and with its control characters spelt out. Line breaks stay."""
    return "\n".join(map(spelt, str(text).split("\n"))).replace("$", r"\$")


def with_fonts(figure: "Figure") -> "Figure":
    """The figure, with an installed font for every character of its texts. Those that no font has are spelt out."""
    from matplotlib.text import Text

    for text in figure.findobj(Text):
        text.set_usetex(False)  # A user's settings may ask for TeX, which would run what a file's name says.
        own = text.get_fontproperties()
        families = {c: _family_with(c, own) for c in set(text.get_text()) if not c.isascii()}
        text.set_fontfamily([*own.get_family(), *sorted({name for name in families.values() if name})])
        text.set_text(
            spelt(text.get_text(), {c for c in text.get_text() if families.get(c, "") is not None}.__contains__)
        )
    return figure


def _family_with(character: str, own: Any) -> str | None:
    """A font that has the character: "" if the text's `own` does, and None if none does."""
    from matplotlib.font_manager import findfont, fontManager, get_font

    if get_font(findfont(own)).get_char_index(ord(character)):
        return ""
    for font in fontManager.ttflist:
        with suppress(OSError, RuntimeError):  # The list outlives fonts that are removed.
            usual = font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort")
            if usual and get_font(font.fname).get_char_index(ord(character)):
                return font.name
    return None


def save(figure: "Figure", path: Path, dpi: int) -> None:
    """Render in memory first: the PDF back end hides a failing write behind an error of its own."""
    rendered = io.BytesIO()
    with_fonts(figure).savefig(rendered, format=path.suffix[1:].lower(), dpi=dpi)
    path.write_bytes(rendered.getbuffer())
