"""Figures that need no display and leave pyplot's state alone."""

from typing import TYPE_CHECKING, Any, cast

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
    """A user's text, safe from mathtext."""
    return str(text).replace("$", r"\$")
