"""Arrays that stay on disk, and are read or written one region at a time.

They hold a path and a layout, and no open file or mapping. So they can be pickled, threads can share
them, and resident memory does not grow with the file.
"""

import errno
import itertools
import math
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from . import limits
from .faults import cut_off, reading

Region = tuple[slice, ...]
_SHORT = 256  # bytes that are cheaper to read than to skip


class Sink(Protocol):
    """Takes the pixels of a new file, as `sink[region] = block`."""

    def __setitem__(self, key: Any, block: Any, /) -> None: ...


class LazyArray(ABC):
    """Pixels in a file. Index it with one slice for each axis."""

    def __init__(self, path: Path, shape: Sequence[int], dtype: DTypeLike) -> None:
        self.path = path.absolute()
        self.shape = tuple(map(int, shape))
        self.ndim = len(self.shape)
        self.dtype = np.dtype(dtype).newbyteorder("=")
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize
        limits.check_piecewise(self.shape)

    @abstractmethod
    def read(self, region: Region) -> np.ndarray:
        """The pixels of a region that is not empty, with every start and stop in range."""

    def load(self) -> np.ndarray:
        """All of the pixels."""
        limits.check_in_memory(self.shape, self.dtype)
        return self.read(self.region(()))

    def region(self, key: slice | Region) -> Region:
        """`key` with every axis, start and stop filled in."""
        key = key if isinstance(key, tuple) else (key,)
        if len(key) > self.ndim or not all(isinstance(s, slice) and s.step in (None, 1) for s in key):
            raise IndexError("pixels on disk take one slice of step 1 for each axis")
        key += (slice(None),) * (self.ndim - len(key))
        bounds = (s.indices(size) for s, size in zip(key, self.shape, strict=True))
        return tuple(slice(start, max(start, stop)) for start, stop, _ in bounds)

    def __getitem__(self, key: slice | Region) -> np.ndarray:
        region = self.region(key)
        with reading(self.path):
            return self.read(region) if all(extent(region)) else np.empty(extent(region), self.dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        with reading(self.path):
            return np.asarray(self.load(), dtype)


def extent(region: Region) -> tuple[int, ...]:
    return tuple(s.stop - s.start for s in region)


def indices(region: Region) -> Iterator[tuple[int, ...]]:
    """Every index in a region, in C order."""
    return itertools.product(*(range(s.start, s.stop) for s in region))


def overlaps(span: slice, step: int) -> list[tuple[int, slice, slice]]:
    """For each segment of length `step` that `span` touches: its number, and the part they share.

    That part is given twice: from the start of the span, and from the start of the segment.
    """
    shared = []
    for i in range(span.start // step, -(-span.stop // step)):
        start, stop = max(span.start, i * step), min(span.stop, (i + 1) * step)
        shared.append((i, slice(start - span.start, stop - span.start), slice(start - i * step, stop - i * step)))
    return shared


class RawArray(LazyArray):
    """Uncompressed values in C order, from `offset` bytes into a file. It is a `Sink` too."""

    def __init__(self, path: Path, offset: int, shape: Sequence[int], stored: DTypeLike) -> None:
        super().__init__(path, shape, stored)
        self.offset, self.stored = offset, np.dtype(stored)
        if offset + self.nbytes > path.stat().st_size:
            raise cut_off()

    def _runs(self, region: Region) -> tuple[list[int], tuple[int, ...], Region]:
        """Cover a region with unbroken runs: their offsets, their joint shape, and the region within it."""
        strides = [self.stored.itemsize * math.prod(self.shape[k + 1 :]) for k in range(self.ndim)]
        size = extent(region)
        k = next(k for k in range(self.ndim) if strides[k] <= _SHORT or size[k + 1 :] == self.shape[k + 1 :])
        starts = np.array(self.offset + region[k].start * strides[k], np.int64)
        for s, stride in zip(region[:k], strides, strict=False):
            starts = np.add.outer(starts, np.arange(s.start, s.stop, dtype=np.int64) * stride)
        inner = (slice(None),) * (k + 1) + region[k + 1 :]
        return starts.ravel().tolist(), size[: k + 1] + self.shape[k + 1 :], inner

    def _fetch(self, starts: list[int], shape: tuple[int, ...]) -> np.ndarray:
        block = np.empty(shape, self.stored)
        with self.path.open("rb") as file:
            for start, run in zip(starts, block.reshape(len(starts), -1).view(np.uint8), strict=True):
                file.seek(start)
                if file.readinto(run.data) < run.size:
                    raise cut_off()
        return block

    def read(self, region: Region) -> np.ndarray:
        starts, shape, inner = self._runs(region)
        return np.ascontiguousarray(self._fetch(starts, shape)[inner], self.dtype)

    def __setitem__(self, key: slice | Region, block: np.ndarray) -> None:
        region = self.region(key)
        if not all(extent(region)):
            return
        starts, shape, inner = self._runs(region)
        runs = np.empty(shape, self.stored) if shape == extent(region) else self._fetch(starts, shape)
        runs[inner] = block
        with self.path.open("rb+") as file:
            for start, run in zip(starts, runs.reshape(len(starts), -1).view(np.uint8), strict=True):
                file.seek(start)
                file.write(run.data)


class Planes(LazyArray):
    """Pixels that a library gives a plane at a time. The first `stack` axes count the planes."""

    def __init__(self, path: Path, shape: Sequence[int], dtype: DTypeLike, stack: int) -> None:
        super().__init__(path, shape, dtype)
        self.stack = stack

    @abstractmethod
    def opened(self) -> AbstractContextManager[Callable[[tuple[int, ...], Region], np.ndarray]]:
        """Open the file, and give a function from a plane's index and a part of that plane to its values."""

    def read(self, region: Region) -> np.ndarray:
        block = np.empty(extent(region), self.dtype)
        planes = block.reshape(-1, *block.shape[self.stack :])
        with self.opened() as part:
            for index, out in zip(indices(region[: self.stack]), planes, strict=True):
                out[...] = part(index, region[self.stack :])
        return block


def check_space(path: Path, size: int) -> None:
    """Fail now, and not after the work, if the disk has no room for `size` bytes."""
    usage = shutil.disk_usage(path)
    if usage.total and size > usage.free:  # Some network file systems report no size at all.
        raise OSError(errno.ENOSPC, "No space left on device")


@contextmanager
def spool(folder: Path, shape: Sequence[int], dtype: DTypeLike) -> Iterator[RawArray]:
    """Room for pixels in a hidden file, which is removed afterwards."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    check_space(folder, size)
    with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as hidden:
        with (path := Path(hidden, "pixels")).open("wb") as file:
            file.truncate(size)
        yield RawArray(path, 0, shape, dtype)


class _Rearranged(LazyArray):
    def __init__(self, base: LazyArray, order: Sequence[int], flips: Sequence[int]) -> None:
        super().__init__(base.path, [base.shape[axis] for axis in order], base.dtype)
        self.base, self.order, self.flips = base, list(order), flips

    def read(self, region: Region) -> np.ndarray:
        stored = [region[self.order.index(axis)] for axis in range(self.ndim)]
        for axis in self.flips:
            size = self.base.shape[axis]
            stored[axis] = slice(size - stored[axis].stop, size - stored[axis].start)
        return rearranged(self.base.read(tuple(stored)), self.order, self.flips)


def rearranged(pixels: Any, order: Sequence[int], flips: Sequence[int] = ()) -> Any:
    """Pixels, on disk or in memory, reversed along the axes `flips` and then transposed to `order`."""
    if isinstance(pixels, LazyArray):
        return _Rearranged(pixels, order, flips)
    return np.ascontiguousarray(np.flip(pixels, tuple(flips)).transpose(order))


class _Reordered(LazyArray):
    def __init__(self, base: LazyArray, samples: Sequence[int]) -> None:
        super().__init__(base.path, base.shape, base.dtype)
        self.base, self.samples = base, list(samples)

    def read(self, region: Region) -> np.ndarray:
        return self.base.read((*region[:-1], slice(0, self.shape[-1]))).take(self.samples[region[-1]], -1)


def reordered(pixels: LazyArray, samples: Sequence[int]) -> LazyArray:
    """Pixels with the items of their last axis in another order."""
    return _Reordered(pixels, samples)


def in_order(pixels: Any, axes: str) -> tuple[Any, str]:
    """Pixels and their letters as a `Picture` has them: the stack's axes as they come, then Y, X and S."""
    order = sorted(range(len(axes)), key=lambda axis: "YXS".find(axes[axis]))
    if order == sorted(order):
        return pixels, axes
    return rearranged(pixels, order), "".join(axes[axis] for axis in order)


class Transposed:
    """A sink whose file has its axes in another `order`."""

    def __init__(self, sink: Sink, order: Sequence[int]) -> None:
        self.sink, self.order = sink, order

    def __setitem__(self, key: Region, block: np.ndarray) -> None:
        key = (*key, *[slice(None)] * (len(self.order) - len(key)))
        self.sink[tuple(key[axis] for axis in self.order)] = np.transpose(block, self.order)


class Flipped:
    """A sink whose file runs the other way along an `axis` of this `length`."""

    def __init__(self, sink: Sink, axis: int, length: int) -> None:
        self.sink, self.axis, self.length = sink, axis, length

    def __setitem__(self, key: Region, block: np.ndarray) -> None:
        place = [*key, *[slice(None)] * (self.axis + 1 - len(key))]
        start, stop, _ = place[self.axis].indices(self.length)
        place[self.axis] = slice(self.length - stop, self.length - start)
        self.sink[tuple(place)] = np.flip(block, self.axis)
