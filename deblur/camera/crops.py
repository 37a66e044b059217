"""A few crops that stand in for a large frame, so that measuring it costs the same at any size."""

import math

import numpy as np

from ..observation import Box, sides

Place = tuple[int, Box]  # a frame, and a box in it

_SMALL = 130_000  # pixels; a frame up to this size is its own sample
_CROP = 20_000  # pixels in a crop, unless the PSF needs more
_SAMPLE = 90_000  # pixels in all the crops that are kept
_MOSTLY = 0.6  # If a crop is this share of the work of its frame, the frame, whose solve is needed anyway, is cheaper.
_CANDIDATES = 36


def _crop_size(size: tuple[int, ...], psf: tuple[int, ...]) -> tuple[int, ...]:
    if math.prod(size) <= _SMALL:
        return size
    side, widths = _CROP ** (1 / len(size)), 5 if len(size) < 3 else 2
    crop = tuple(min(n, round(max(side, widths * k, 48))) for n, k in zip(size, psf, strict=True))
    return size if np.prod(np.add(crop, psf) / np.add(size, psf)) > _MOSTLY else crop


def spread_over(within: Box, reach: tuple[int, ...], frames: int) -> list[Place]:
    """Boxes spread evenly over the frames. Large boxes are fewer, so that a survey reads little."""
    size = sides(within)
    crop = _crop_size(size, reach)
    most = int(np.clip(8e6 // math.prod(crop), 1, _CANDIDATES))
    counts = [frames, *(math.ceil(n / c) for n, c in zip(size, crop, strict=True))]
    while math.prod(counts) > most:
        longest = int(np.argmax(counts))
        counts[longest] = min(most, counts[longest] - 1)
    starts = [
        np.linspace(0, room, count).astype(int) if count > 1 else [room // 2]
        for room, count in zip((frames - 1, *np.subtract(size, crop)), counts, strict=True)
    ]
    starts[1:] = [np.add(line, part.start) for line, part in zip(starts[1:], within, strict=True)]
    corners = ([int(line[i]) for line, i in zip(starts, index, strict=True)] for index in np.ndindex(*counts))
    return [(frame, tuple(slice(a, a + n) for a, n in zip(at, crop, strict=True))) for frame, *at in corners]


def textured(values: np.ndarray, pixels: int) -> np.ndarray:
    """Which crops to keep, for so many pixels each: from the most textured to the median, as flat ones say nothing."""
    if len(values) == 1:
        return np.arange(1)
    texture = np.zeros(len(values))
    for axis in range(2, values.ndim):
        lines = np.moveaxis(values, axis, -1)
        texture += np.nansum(np.square(lines[..., 4::2] - lines[..., :-4:2]).reshape(len(values), -1), 1)
    count = int(np.clip(_SAMPLE // pixels, 1, len(values)))
    ranks = np.linspace(0, max(count - 1, len(values) / 2), count).round().astype(int)
    return np.argsort(-texture, kind="stable")[ranks]
