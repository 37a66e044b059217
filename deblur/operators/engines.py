"""Fast correlation, block by block, by whichever engine costs least for the kernel.

An engine turns a window of the input into the valid part of its correlation. With FFTs this is overlap-save,
of which one transform of the whole image is the one-block case.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ..backend import fourier, taps, threads
from ..backend.arrays import Array, into, like, namespace, real_type

Shape = tuple[int, ...]
Worker = Callable[[np.ndarray, fourier.Box], np.ndarray]  # takes a window, and the box outside which it is zero

TAPS_PER_FFT = 170  # direct taps that cost as much, per pixel, as a forward and an inverse FFT
_TAPS_PER_PASS = 4  # what one more pass over the block costs
_DIRECT_BLOCK = 150_000  # elements


class Engine(Protocol):
    window: Shape
    block: Shape  # of the output that one window gives

    def worker(self) -> Worker:
        """A function, with buffers of its own, whose result holds the valid correlation at its origin."""


class Spectral:
    """Multiply spectra, with the kernel's computed once."""

    def __init__(self, kernel: np.ndarray, shape: Shape, zeros: Shape, dtype: np.dtype) -> None:
        self.window, self.block = _spectral_window(kernel.shape, shape, zeros)
        at_origin = np.pad(np.flip(kernel), [(0, k - 1) for k in kernel.shape])
        self.transfer = fourier.transfer(at_origin, self.window, dtype)

    def worker(self) -> Worker:
        spectrum = np.empty_like(self.transfer)

        def correlate(window: np.ndarray, filled: fourier.Box) -> np.ndarray:
            fourier.filter_part(window, self.transfer, spectrum, filled, tuple(map(slice, self.block)))
            return window

        return correlate


class Direct:
    """Sum the kernel's terms, each a chain of passes over its factors' non-zero taps."""

    def __init__(self, terms: list[list[np.ndarray]], size: Shape, shape: Shape, dtype: np.dtype) -> None:
        block = list(shape)
        for axis, k in enumerate(size):  # cut the leading axes first: long rows vectorise best
            rest = math.prod(block[:axis] + block[axis + 1 :])
            block[axis] = _even(shape[axis], max(_DIRECT_BLOCK // rest, 8 * (k - 1), 1))
        self.window = tuple(n + k - 1 for n, k in zip(block, size, strict=True))
        self.block, self.dtype = tuple(block), dtype
        self.terms = [[self._taps(factor) for factor in term] for term in terms]

    def _taps(self, factor: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        where = np.nonzero(factor)
        reach = int(np.ravel_multi_index([k - 1 for k in factor.shape], self.window))
        return *taps.grouped(np.ravel_multi_index(where, self.window), factor[where].astype(self.dtype)), reach

    def worker(self) -> Worker:
        total, *scratch = np.empty((3, math.prod(self.window)), self.dtype)

        def correlate(window: np.ndarray, filled: fourier.Box) -> np.ndarray:
            for t, term in enumerate(self.terms):
                x = window.reshape(-1)
                for p, (offsets, weights, reach) in enumerate(term, 1):
                    final = p == len(term)
                    out = (total if final else scratch[p % 2])[: x.size - reach]
                    taps.correlate(x, offsets, weights, out, final and t > 0)
                    x = out
            return total.reshape(self.window)

        return correlate


def choose(kernel: np.ndarray, shape: Shape, zeros: Shape, dtype: np.dtype) -> Engine:
    """The cheapest engine for an output of this shape, whose input is extended by so many zeros at both ends."""

    def cost(terms: list[list[np.ndarray]]) -> int:
        return sum(int(np.count_nonzero(factor)) + _TAPS_PER_PASS for term in terms for factor in term)

    terms = min([[[kernel]], *_factorisations(kernel, float(np.finfo(dtype).eps))], key=cost)
    if cost(terms) <= TAPS_PER_FFT:
        return Direct(terms, kernel.shape, shape, dtype)
    return Spectral(kernel, shape, zeros, dtype)


class Correlation:
    """out[p, i] = Σ kernel[j] x[p, i + j - before], with zeros outside x."""

    def __init__(self, kernel: np.ndarray, before: Sequence[int], shape: Shape, sample: np.ndarray) -> None:
        self.before, self.shape, self.dtype = before, shape, sample.dtype
        self.engine = choose(kernel, shape, _zeros(kernel.shape, before, shape, sample.shape[1:]), sample.dtype)
        self.block = self.engine.block
        self.corners = list(itertools.product(*map(range, [0] * len(shape), shape, self.block)))
        self.idle: list[tuple[np.ndarray, Worker]] = []

    def __call__(self, x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        if out is None:
            out = np.empty((len(x), *self.shape), self.dtype)
        threads.split(self._blocks, len(x) * len(self.corners), out.size, x, out)
        return out

    def _blocks(self, first: int, last: int, x: np.ndarray, out: np.ndarray) -> None:
        try:
            window, correlate = self.idle.pop()
        except IndexError:
            window, correlate = np.empty(self.engine.window, self.dtype), self.engine.worker()
        for job in range(first, last):
            plane, corner = job // len(self.corners), self.corners[job % len(self.corners)]
            filled = _gather(x[plane], [c - b for c, b in zip(corner, self.before, strict=True)], window)
            target = out[plane][tuple(slice(c, c + n) for c, n in zip(corner, self.block, strict=True))]
            target[...] = correlate(window, filled)[tuple(map(slice, target.shape))]
        self.idle.append((window, correlate))


class Portable:
    """The same for any library's arrays, by one FFT of the whole."""

    def __init__(self, kernel: np.ndarray, before: Sequence[int], shape: Shape, sample: Array) -> None:
        self.grid = fourier.fast_shape([n + k - 1 for n, k in zip(sample.shape[1:], kernel.shape, strict=True)])
        self.part = [slice(k - 1 - b, k - 1 - b + n) for k, b, n in zip(kernel.shape, before, shape, strict=True)]
        self.axes = tuple(range(-kernel.ndim, 0))
        self.transfer = like(sample, np.fft.rfftn(np.flip(kernel).astype(real_type(sample)), self.grid, self.axes))

    def __call__(self, x: Array, out: Array | None = None) -> Array:
        fft = namespace(x).fft
        spectrum = fft.rfftn(x, s=self.grid, axes=self.axes) * self.transfer
        return into(out, fft.irfftn(spectrum, s=self.grid, axes=self.axes)[:, *self.part])


def separate(kernel: np.ndarray, tolerance: float = 1e-15) -> list[np.ndarray] | None:
    """One line an axis whose outer product is the kernel, if there is such a set."""
    peak: Any = np.unravel_index(abs(kernel).argmax(), kernel.shape)
    lines = [kernel[(*peak[:a], slice(None), *peak[a + 1 :])] for a in range(kernel.ndim)]
    lines[1:] = [line / (kernel[peak] or 1) for line in lines[1:]]
    error = abs(functools.reduce(np.multiply.outer, lines) - kernel).sum()
    return lines if error <= 4 * tolerance * abs(kernel).sum() else None


def _factorisations(kernel: np.ndarray, eps: float) -> list[list[list[np.ndarray]]]:
    """The kernel as a sum of products of lines, exact to rounding, in each way that is found."""
    if lines := separate(kernel, eps):
        return [[list(np.meshgrid(*lines, indexing="ij", sparse=True))]]
    if kernel.ndim != 2 or max(kernel.shape) > TAPS_PER_FFT // 2:
        return []
    u, s, v = np.linalg.svd(kernel, full_matrices=False)
    return [[[u[:, [r]] * s[r], v[[r]]] for r in np.flatnonzero(s > 4 * eps * s[0])]]


def _even(length: int, most: int) -> int:
    """The size of equal parts, at most `most` each, that cover `length`."""
    return math.ceil(length / math.ceil(length / most))


def _zeros(size: Shape, before: Sequence[int], shape: Shape, given: Shape) -> Shape:
    """On each axis, how many zeros a correlation reads both before its input and after it."""
    return tuple(max(0, min(b, n + k - 1 - b - m)) for k, b, n, m in zip(size, before, shape, given, strict=True))


def _spectral_window(size: Shape, shape: Shape, zeros: Shape) -> tuple[Shape, Shape]:
    """The window and its block. Blocks stay in cache but dwarf the kernel.

    An axis that is too short for two of them stays whole, and its two runs of zeros are one, as the window wraps round.
    """
    side, sides = round(2 ** (16 / len(size))), []
    for n, k, shared in zip(shape, size, zeros, strict=True):
        is_whole = n < 2 * max(side, 6 * k)
        (length,) = fourier.fast_shape([(n - shared if is_whole else _even(n, max(side, 6 * k))) + k - 1])
        sides.append((length, n if is_whole else length - k + 1))
    window, block = zip(*sides, strict=True)
    return window, block


def _gather(x: np.ndarray, corner: Sequence[int], window: np.ndarray) -> fourier.Box:
    """Fill `window` from `x`, starting at a corner that may lie outside it. Gives the box that is not zeros."""
    inside, source = [], []
    for axis, (start, length, width) in enumerate(zip(corner, x.shape, window.shape, strict=True)):
        low, high = max(0, -start), min(width, length - start)
        lead = (slice(None),) * axis
        if low:
            window[(*lead, slice(low))] = 0
        if high < width:
            window[(*lead, slice(high, None))] = 0
        inside.append(slice(low, high))
        source.append(slice(start + low, start + high))
    window[tuple(inside)] = x[tuple(source)]
    return tuple(inside)
