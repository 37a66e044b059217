"""A sum of filters, each on its own window of an array (Hirsch and others 2010).

The windows are products of one span along each axis, so the transforms along a later axis are shared by all the
windows that have the same span there.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..backend import taps, threads

Response = Callable[[tuple[int, ...], tuple[int, ...]], np.ndarray]  # a half spectrum, from a node and a grid's shape


class Port(NamedTuple):
    """A run of an array along one axis, the place on a periodic grid where it starts, and its weights."""

    run: slice
    start: int = 0
    weights: np.ndarray | None = None

    @property
    def on_grid(self) -> slice:
        return slice(self.start, self.start + self.run.stop - self.run.start)

    def weigh(self, grid: np.ndarray, axis: int) -> None:
        if self.weights is not None:
            values = grid.view(self.weights.dtype)[*[slice(None)] * axis, self.on_grid]  # real products are quicker
            values *= self.weights.reshape(-1, *[1] * (grid.ndim - axis - 1))


class Span(NamedTuple):
    node: int
    length: int  # of the grid
    source: Port
    target: Port


def tapped(
    x: np.ndarray, spans: Sequence[Sequence[Span]], psfs: np.ndarray, adjoint: bool, shape: tuple[int, ...]
) -> np.ndarray:
    """What `filtered` gives for each node's PSF with its first sample at the origin, but by its non-zero taps."""

    def term(window: tuple[Span, ...]) -> np.ndarray:
        psf, lengths = psfs[*(span.node for span in window)], [span.length for span in window]
        where, size = np.nonzero(psf), len(x) * int(np.prod(lengths))
        offsets, reach = np.ravel_multi_index(where, lengths), np.ravel_multi_index([k - 1 for k in psf.shape], lengths)
        flat, out = np.zeros(size + reach, x.dtype), np.empty((len(x), *lengths), x.dtype)
        grid = flat[0 if adjoint else reach :][:size].reshape(out.shape)
        part, place = x[:, *(span.source.run for span in window)], grid[:, *(span.source.on_grid for span in window)]
        weights = reduce(np.multiply.outer, (np.asarray((s.target if adjoint else s.source).weights) for s in window))
        np.multiply(part, x.dtype.type(1) if adjoint else weights, place)
        listed = taps.grouped(offsets if adjoint else reach - offsets, psf[where].astype(x.dtype))
        taps.correlate(flat, *listed, out.reshape(-1), False)
        values = out[:, *(span.target.on_grid for span in window)]
        return values * weights if adjoint else values

    total, windows = np.zeros((len(x), *shape), x.dtype), list(itertools.product(*spans))
    for window, values in zip(windows, threads.stream(term, windows), strict=True):
        total[:, *(span.target.run for span in window)] += values
    return total


def filtered(
    x: np.ndarray,
    spans: Sequence[Sequence[Span]],
    response: Response,
    shape: tuple[int, ...],
    done: tuple[Span, ...] = (),
) -> np.ndarray:
    """Planes of `shape`, from planes x. `spans` has those of each axis; x is a spectrum along the axes `done`."""
    if not spans:
        x *= response(tuple(span.node for span in done), tuple(span.length for span in done))
        return x
    axis = len(spans)
    leading = (slice(None),) * axis
    there: Callable[..., np.ndarray] = np.fft.fft if done else np.fft.rfft
    back: Callable[..., np.ndarray] = np.fft.ifft if done else np.fft.irfft

    def term(span: Span) -> np.ndarray:
        grid = np.zeros((*x.shape[:axis], span.length, *x.shape[axis + 1 :]), x.dtype)
        grid[*leading, span.source.on_grid] = x[*leading, span.source.run]
        span.source.weigh(grid, axis)
        spectrum = there(grid, span.length, axis, "ortho", grid if done else None)
        spectrum = filtered(spectrum, spans[:-1], response, shape, (span, *done))
        grid = back(spectrum, span.length, axis, "ortho", spectrum if done else None)
        span.target.weigh(grid, axis)
        return grid[*leading, span.target.on_grid]

    total = np.zeros((len(x), *shape[:axis], *x.shape[axis + 1 :]), x.dtype)
    for span, values in zip(spans[-1], threads.stream(term, spans[-1]), strict=True):
        total[*leading, span.target.run] += values
    return total
