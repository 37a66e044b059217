"""A comparison as one figure."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from .. import observation
from ..diagnostics import error_curve, l_curve
from ..diagnostics.figures import literal, new_figure, with_fonts
from .row import Row
from .scores import Scores

_PANEL = 2.6  # inches
_MOST_PIXELS = 512  # on a panel's side. A larger image shows its centre, because shrinking it would hide the blur.
_MARKS = "os^Dv<>p"


def draw(methods: Sequence[tuple[Sequence[Row], Row | None]], scores: Scores) -> Figure:
    """The data and the truth in the first column, then a column for each method. All share one grey scale."""
    data, truth, layout = scores.data, scores.truth, scores.axes
    shape = 1 + max(len(rows) for rows, _ in methods), 1 + len(methods)
    figure = new_figure(_PANEL * shape[1], (_PANEL + 0.2) * shape[0])
    grid = figure.subplots(*shape)
    reference = scores.encode(_view(data if truth is None else truth, layout))
    finite = reference[np.isfinite(reference)]
    low, high = np.percentile(finite, [0.05, 99.95]) if finite.size else (0, 1)

    def show(axes: Axes, image: np.ndarray, title: str) -> None:
        scaled = np.nan_to_num((scores.encode(_view(image, layout)) - low) / (high - low or 1)).clip(0, 1)
        axes.imshow(scaled, cmap="gray", vmin=0, vmax=1)
        axes.set_title(literal(title), fontsize="medium")

    for axes in grid.flat:
        axes.set_axis_off()
    show(grid[0, 0], data, "data")
    if truth is not None:
        show(grid[1, 0], truth, "truth")
    for column, (rows, best) in zip(grid.T[1:], methods, strict=True):
        for axes, row in zip(column, rows, strict=False):
            title = textwrap.fill(f"{row.method}, {row.rule}", 30)
            if row.result:
                show(
                    axes,
                    row.result.image,
                    title + ("" if row.psnr is None else f"\n{row.psnr:.2f} dB"),
                )
            else:
                text = f"{title}\n\n{textwrap.fill(row.reason, 36, max_lines=8)}"
                axes.text(0.5, 0.5, literal(text), ha="center", va="center", fontsize="small")
        _curve(column[-1], rows, best)
    return with_fonts(figure)


def _curve(axes: Axes, rows: Sequence[Row], best: Row | None) -> None:
    """The method's error, or else its L-curve, as far as any rule walked, with each rule's point."""
    walks = [(row, row.result) for row in (*rows, best) if row and row.result and row.result.history]
    if not walks:
        return
    curves = [(row, (l_curve if best is None else error_curve)(result)) for row, result in walks]
    longest = max((curve for _, curve in curves), key=lambda curve: curve.x.size)
    axes.set_axis_on()
    axes.plot(longest.x, longest.y, "0.5")
    for k, (row, curve) in enumerate(curves):
        place = curve.x[curve.chosen], curve.y[curve.chosen]
        if row is best:
            axes.plot(*place, "k*", label="best")
        elif row.rule != "oracle":
            axes.plot(*place, _MARKS[k % len(_MARKS)], fillstyle="none", markersize=9, label=literal(row.rule))
    for values, axis, scale in (
        (longest.x, axes.xaxis, axes.set_xscale),
        (longest.y, axes.yaxis, axes.set_yscale),
    ):
        positive = values[values > 0]
        if positive.size and positive.max() > 20 * positive.min():
            scale("log", nonpositive="mask")
            axis.set_minor_formatter(NullFormatter())
    axes.set(xlabel=longest.xlabel, ylabel=longest.ylabel)
    axes.tick_params(labelsize="small")
    axes.legend(fontsize="small")


def _view(image: np.ndarray, layout: observation.Axes) -> np.ndarray:
    """The centre of the middle slice, in colour if there is any."""
    index: list[int | slice] = [n // 2 for n in image.shape]
    for axis in layout.spatial[-2:]:
        index[axis] = slice(max(0, image.shape[axis] - _MOST_PIXELS) // 2, (image.shape[axis] + _MOST_PIXELS) // 2)
    if layout.colour is None:
        return np.atleast_2d(image[tuple(index)])
    index.pop(layout.colour)
    return np.moveaxis(image, layout.colour, -1)[(*index, slice(3))]
