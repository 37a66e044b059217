"""Cutting an image into overlapping pieces. Each is restored alone, and only its core is kept."""

import itertools
import math
from collections.abc import Iterator
from numbers import Integral
from typing import NamedTuple

from ..backend import threads
from ..errors import DeblurError
from ..io.limits import memory
from ..observation import Axes, Box, relative
from ..path import Method
from ..priors.stages import CELL
from ..settings import Settings

_WHOLE = 1_300_000  # values in a frame that is not worth cutting
_CORES = {1: 1 << 20, 2: 840}  # the side of a core for each number of axes
_STACK_CORE = 192  # for more
_COLOUR_CORE = 640  # so that a photograph takes under 2 GiB on two threads
# The peak of the hungriest method, for each value of a tile and its unseen border, and for each pixel of a plane.
_BYTES_PER_VALUE, _BYTES_PER_PIXEL = 130, 200


class Tile(NamedTuple):
    read: Box  # in the image
    keep: Box  # in the restored piece
    write: Box  # in the result


def halo(reach: tuple[int, ...], core: tuple[int, ...] = (), least: int = 0) -> tuple[int, ...]:
    """How far a piece reaches past its core: by then the effect of its unknown border has faded.

    Its energy falls by about e with each width of the PSF. A core that is smaller than usual has more of its pixels
    near a border, and so takes a wider halo for the same mean error.
    """
    usual = _CORES.get(len(reach), _STACK_CORE)
    sides = zip(reach, core or [usual] * len(reach), strict=True)
    return tuple(max(least, int(k * (1.5 + max(0, math.log(usual / side)))) + 12) for k, side in sides)


def of_frame(
    axes: Axes, result: tuple[int, ...], reach: tuple[int, ...], method: Method, settings: Settings, least: int = 0
) -> tuple[Tile, ...]:
    """Each frame's tiles, for a `result` of this size, provided that they make sense and fit in memory.

    The halo is at `least` so wide.
    """
    size, core = axes.size, _core(axes, halo(reach), method, settings)
    margins = halo(reach, core, least)
    each = axes.colours * _BYTES_PER_VALUE + _BYTES_PER_PIXEL * (len(size) == 2)
    each *= math.prod(min(n, c + 2 * h) + k for n, c, h, k in zip(size, core, margins, reach, strict=True))
    tiles = tuple(cut(edges(size, core), margins))
    at_once = min(threads.count(), len(tiles) * axes.frames * axes.channels)
    require_memory(at_once * each, "use smaller tiles (with 'tv' or 'rl'), fewer workers, a smaller PSF or a crop")
    frame = tuple(slice(0, n) for n in result)
    return tiles if result == size else (Tile(tiles[0].read, frame, frame),)


def require_memory(needed: int, cure: str) -> None:
    if needed > memory():
        raise DeblurError(
            f"this job needs about {needed / 2**30:.1f} GiB of memory, and there are {memory() / 2**30:.1f}: {cure}"
        )


def _core(axes: Axes, margins: tuple[int, ...], method: Method, settings: Settings) -> tuple[int, ...]:
    """The largest core for the user's `tile`. It is the whole frame where pieces would not agree."""
    tile, size, boundary = settings.tile, axes.size, settings.boundary
    whole, is_auto = boundary != "unknown" or not method.local, isinstance(tile, str) and tile == "auto"
    if tile is None or (is_auto and (whole or axes.colours * math.prod(size) <= _WHOLE)):
        return size
    if is_auto:
        usual = _COLOUR_CORE if len(size) == 2 and axes.colours > 1 else _CORES.get(len(size), _STACK_CORE)
        return tuple(min(n, max(usual, 8 * h)) for n, h in zip(size, margins, strict=True))
    if not isinstance(tile, Integral) or isinstance(tile, bool):
        raise DeblurError(f"tile is {tile!r}: give 'auto', a size in pixels, or None for one piece")
    if whole:
        cause = f"boundary {boundary!r}" if method.local else f"method {method.name!r}"
        raise DeblurError(f"{cause} needs the whole frame, so tiles would leave seams: leave tile at 'auto'")
    least = max(map(min, size, margins))
    if int(tile) < least:
        raise DeblurError(f"a tile of {tile} is smaller than its halo for this PSF: give {least} or more, or 'auto'")
    return tuple(min(n, int(tile)) for n in size)


def edges(size: tuple[int, ...], most: tuple[int, ...]) -> list[list[int]]:
    """Where each axis is cut into equal cores. Cuts fall between the cells of the learned prior."""
    counts = (math.ceil(n / m) for n, m in zip(size, most, strict=True))
    return [
        sorted({*(n * k // count // CELL * CELL for k in range(count)), n})
        for n, count in zip(size, counts, strict=True)
    ]


def cut(cuts: list[list[int]], margins: tuple[int, ...]) -> Iterator[Tile]:
    """The tiles between `edges`, in C order."""
    size = tuple(line[-1] for line in cuts)
    spans = ([slice(*ends) for ends in itertools.pairwise(line)] for line in cuts)
    return (around(box, size, margins) for box in itertools.product(*spans))


def around(box: Box, size: tuple[int, ...], margins: tuple[int, ...]) -> Tile:
    """The tile whose core is this box."""
    read = tuple(
        slice(max(0, side.start - margin) // CELL * CELL, min(n, side.stop + margin))
        for side, n, margin in zip(box, size, margins, strict=True)
    )
    return Tile(read, relative(box, read), box)
