"""Any region of a TIFF's pixels, from the strips or tiles that it touches."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from . import limits
from .faults import cut_off
from .lazy import Planes, RawArray, Region, extent, overlaps
from .tiff_samples import Meaning


class TiffPixels(Planes):
    """Series whose pages are all laid out alike, as an array of shape `stack` + (Y, X) or (Y, X, S).

    `stack` spans the planes in stored order: pages, then separate samples, then depth. `offsets` and
    `counts` have a row for each page and a column for each segment.
    """

    def __init__(self, path: Path, series: list[Any], stack: Sequence[int], meaning: Meaning) -> None:
        page, self.meaning = series[0].keyframe, meaning
        self.offsets, self.counts = map(np.concatenate, zip(*map(_segments, series), strict=True))
        self.tables = [each.jpegtables for pages in series for each in pages] if page.jpegtables else None
        self.page_index, self.page_shape = page.index, page.shaped  # (separate, depth, Y, X, samples)
        self.stored = page.dtype.newbyteorder(page.parent.byteorder)
        self.raw = self.offsets.shape[1] == 1 and _is_raw(page)
        tile = page.tiledepth, page.tilelength, page.tilewidth
        self.segment = tile if page.is_tiled else (1, page.rowsperstrip, page.imagewidth)
        self.grid = [-(-n // step) for n, step in zip(page.shaped[:4], (1, *self.segment), strict=True)]
        pixel = meaning.shown(np.zeros((1, 1, page.shaped[4]), page.dtype), 0)
        shape = (*stack, *page.shaped[2:4], *[pixel.size] * (pixel.size > 1))
        super().__init__(path, shape, pixel.dtype, len(stack))
        if not self.raw:
            limits.check_in_memory((*self.segment, page.shaped[4]), page.dtype)
            if self.offsets.shape[1] < math.prod(self.grid):
                raise cut_off("strips or tiles are missing")
        if (self.offsets + self.counts).max() > path.stat().st_size:
            raise cut_off()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_decoded"}

    @cached_property
    def _decoded(self) -> Callable[[int, int], np.ndarray | None]:
        """Gives a segment by page and index. The last is kept, since it may be a whole plane."""
        with tifffile.TiffFile(self.path) as tiff:
            page = tiff.pages[self.page_index].aspage()
            decode = partial(page.decode, jpegheader=page.jpegheader)
        path, offsets, counts, tables = self.path, self.offsets, self.counts, self.tables

        @lru_cache(maxsize=1)
        def decoded(number: int, index: int) -> np.ndarray | None:
            if not offsets[number, index] or not counts[number, index]:  # A sparse file leaves it out.
                return None
            with path.open("rb") as file:
                file.seek(offsets[number, index])
                data = file.read(counts[number, index])
            return decode(data, index, jpegtables=tables[number] if tables else None)[0]

        return decoded

    @contextmanager
    def opened(self) -> Iterator[Callable[[tuple[int, ...], Region], np.ndarray]]:
        yield self._part

    def _part(self, index: tuple[int, ...], region: Region) -> np.ndarray:
        plane = int(np.ravel_multi_index(index, self.shape[: self.stack])) if index else 0
        number, s, z = map(int, np.unravel_index(plane, (len(self.offsets), *self.page_shape[:2])))
        values = self.meaning.shown(self._stored(number, s, z, *region[:2]), number)
        return values[..., region[2] if region[2:] else 0]

    def _stored(self, number: int, s: int, z: int, ys: slice, xs: slice) -> np.ndarray:
        """The values of part of a plane of a page, as (Y, X, samples)."""
        samples = self.page_shape[4]
        if self.raw:
            page = RawArray(self.path, int(self.offsets[number, 0]), self.page_shape, self.stored)
            return page.read((slice(s, s + 1), slice(z, z + 1), ys, xs, slice(0, samples)))[0, 0]
        values = np.full((*extent((ys, xs)), samples), self.meaning.empty, self.stored.newbyteorder("="))
        deep, high, wide = self.segment
        for (i, y_out, y_in), (j, x_out, x_in) in itertools.product(overlaps(ys, high), overlaps(xs, wide)):
            segment = self._decoded(number, int(np.ravel_multi_index((s, z // deep, i, j), self.grid)))
            if segment is not None:
                values[y_out, x_out] = segment[z % deep, y_in, x_in]
        return values


def _segments(series: Any) -> tuple[np.ndarray, np.ndarray]:
    """The offset and byte count of each segment of each page. A raw page counts as one segment."""
    key = series.keyframe
    number = math.prod(series.shape) // key.size
    if _is_raw(key) and series.dataoffset is not None:  # Long ImageJ stacks list only their first page.
        if series.dataoffset + number * key.nbytes > key.parent.filehandle.size:
            raise cut_off()
        offsets = series.dataoffset + key.nbytes * np.arange(number, dtype=np.int64)[:, None]
        return offsets, np.full_like(offsets, key.nbytes)
    pages = list(series)
    if len(pages) != number or any(page is None for page in pages):
        raise cut_off("planes are missing")
    offsets = np.array([page.dataoffsets for page in pages], np.int64)
    counts = np.array([page.databytecounts for page in pages], np.int64)
    if _is_raw(key) and np.array_equal((offsets + counts)[:, :-1], offsets[:, 1:]):
        return offsets[:, :1], np.full_like(offsets[:, :1], key.nbytes)
    return offsets, counts


def _is_raw(page: Any) -> bool:
    """Whether a page's pixels lie in the file just as they would in an array."""
    return bool(page.is_final) and page.bitspersample == 8 * page.dtype.itemsize
