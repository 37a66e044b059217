"""Any region of a TIFF's pixels, from the strips or tiles that it touches."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from . import limits
from .faults import cut_off, logged
from .lazy import LazyArray, RawArray, Region, extent, indices, overlaps


class TiffPixels(LazyArray):
    """Pages that are all laid out like `page`, as an array of shape `stack` + (Y, X) or (Y, X, S).

    `stack` spans the planes in stored order: pages, then separate samples, then depth. `offsets` and
    `counts` have a row for each page and a column for each segment. `colours`, if given, has the value
    or colour that each stored value stands for.
    """

    def __init__(
        self,
        path: Path,
        page: Any,
        stack: Sequence[int],
        offsets: np.ndarray,
        counts: np.ndarray,
        colours: np.ndarray | None,
        invert: bool,
    ) -> None:
        self.stack, self.offsets, self.counts = tuple(stack), offsets, counts
        self.colours, self.invert, self.white = colours, invert, 2**page.bitspersample - 1
        self.page_index, self.page_shape = page.index, page.shaped  # (separate, depth, Y, X, samples)
        self.stored = page.dtype.newbyteorder(page.parent.byteorder)
        self.raw = offsets.shape[1] == 1 and is_raw(page)
        tile = page.tiledepth, page.tilelength, page.tilewidth
        self.segment = tile if page.is_tiled else (1, page.rowsperstrip, page.imagewidth)
        self.grid = [-(-n // step) for n, step in zip(page.shaped[:4], (1, *self.segment), strict=True)]
        samples = page.shaped[4] if colours is None or colours.ndim == 1 else 3
        shape = (*stack, *page.shaped[2:4], *[samples] * (samples > 1))
        super().__init__(path, shape, page.dtype if colours is None else colours.dtype)
        if not self.raw:
            limits.check_in_memory((*self.segment, page.shaped[4]), page.dtype)
            if offsets.shape[1] < math.prod(self.grid):
                raise cut_off("strips or tiles are missing")
        if (offsets + counts).max() > path.stat().st_size:
            raise cut_off()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_decoded"}

    @cached_property
    def _decoded(self) -> Callable[[int, int], np.ndarray | None]:
        """Gives a segment by page and index. The last is kept, since it may be a whole plane."""
        with logged("tifffile"), tifffile.TiffFile(self.path) as tiff:
            page = tiff.pages[self.page_index].aspage()
            decode = partial(page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
        path, offsets, counts = self.path, self.offsets, self.counts

        @lru_cache(maxsize=1)
        def decoded(number: int, index: int) -> np.ndarray | None:
            if not offsets[number, index] or not counts[number, index]:  # A sparse file leaves it out.
                return None
            with path.open("rb") as file:
                file.seek(offsets[number, index])
                return decode(file.read(counts[number, index]), index)[0]

        return decoded

    def read(self, region: Region) -> np.ndarray:
        k = len(self.stack)
        block = np.empty(extent(region), self.dtype)
        for index, out in zip(indices(region[:k]), block.reshape(-1, *block.shape[k:]), strict=True):
            plane = int(np.ravel_multi_index(index, self.stack)) if k else 0
            values = self._shown(self._plane(plane, *region[k : k + 2]))
            out[...] = values[..., region[-1] if out.ndim == 3 else 0]
        return block

    def _shown(self, values: np.ndarray) -> np.ndarray:
        if self.colours is not None:
            return self.colours[values.view(f"u{values.itemsize}")].reshape(*values.shape[:2], -1)
        if self.invert:
            values[..., 0] = self.white - values[..., 0]
        return values

    def _plane(self, plane: int, ys: slice, xs: slice) -> np.ndarray:
        """The stored values of part of a plane, as (Y, X, samples)."""
        separate, depth, _, _, samples = self.page_shape
        number, s, z = map(int, np.unravel_index(plane, (len(self.offsets), separate, depth)))
        if self.raw:
            page = RawArray(self.path, int(self.offsets[number, 0]), self.page_shape, self.stored)
            return page.read((slice(s, s + 1), slice(z, z + 1), ys, xs, slice(0, samples)))[0, 0]
        values = np.zeros((*extent((ys, xs)), samples), self.stored.newbyteorder("="))
        deep, high, wide = self.segment
        for (i, y_out, y_in), (j, x_out, x_in) in itertools.product(overlaps(ys, high), overlaps(xs, wide)):
            segment = self._decoded(number, int(np.ravel_multi_index((s, z // deep, i, j), self.grid)))
            if segment is not None:
                values[y_out, x_out] = segment[z % deep, y_in, x_in]
        return values


def is_raw(page: Any) -> bool:
    """Whether a page's pixels lie in the file just as they would in an array."""
    return bool(page.is_final) and page.bitspersample == 8 * page.dtype.itemsize
