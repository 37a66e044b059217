"""A frame as a grey pyramid, on which it is compared with others."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from ..camera.holes import filled
from ..estimate.views import MIN_SIDE

LEAST = MIN_SIDE  # pixels a side
_MOST = 700_000  # pixels in the finest level


class Pyramid(NamedTuple):
    """Each level has half the pixels a side of the one before. Values are `perceived`."""

    levels: list[np.ndarray]
    zoom: int  # the frame's pixels across one of the finest level's

    @classmethod
    def of(cls, planes: np.ndarray) -> "Pyramid":
        zoom = min(math.ceil((planes[0].size / _MOST) ** 0.5), min(planes.shape[1:]) // LEAST)
        light = binned(planes.mean(0), zoom)
        return cls.above(perceived(filled(light, ~np.isfinite(light))), zoom)

    @classmethod
    def above(cls, finest: np.ndarray, zoom: int) -> "Pyramid":
        levels = [finest]
        while min(levels[-1].shape) >= 2 * LEAST:
            levels.append(binned(ndimage.uniform_filter(levels[-1], 3), 2))
        return cls(levels, zoom)


def perceived(light: np.ndarray) -> np.ndarray:
    """The root of light over its mean, so that neither the exposure nor a lamp rules."""
    floor = min(0, float(np.percentile(light[::4, ::4], 1)))
    return np.sqrt(np.maximum(light - floor, 0) / (float(light.mean() - floor) or 1) + 0.1, dtype="f4")


def binned(plane: np.ndarray, zoom: int) -> np.ndarray:
    """Without the rows and columns that fill no bin."""
    rows, columns = (n // zoom * zoom for n in plane.shape)
    return np.asarray(Image.fromarray(plane.astype("f4", copy=False)).reduce(zoom, (0, 0, columns, rows)))


def enlarged(plane: np.ndarray, zoom: float, shape: tuple[int, ...]) -> np.ndarray:
    """The way back, by linear interpolation."""
    wider = Image.fromarray(np.pad(plane.astype("f4", copy=False), (0, 2), "edge"))
    rows, columns = shape
    return np.asarray(wider.resize((columns, rows), Image.Resampling.BILINEAR, (0, 0, columns / zoom, rows / zoom)))


def smoothed(plane: np.ndarray, sigma: float) -> np.ndarray:
    """Nearly a Gaussian filter, at a cost that does not grow with its width."""
    if (zoom := min(int(sigma / 1.5), *plane.shape)) < 2:
        return ndimage.gaussian_filter(plane, sigma, truncate=3)
    return enlarged(ndimage.gaussian_filter(binned(plane, zoom), sigma / zoom, truncate=3), zoom, plane.shape)


def curvatures(plane: np.ndarray) -> np.ndarray:
    """The squares of its second differences along four directions, at a scale that noise does not rule."""
    wide = np.pad(ndimage.gaussian_filter(plane, 1, truncate=3), 1, "reflect", reflect_type="odd")
    rows, columns = plane.shape

    def moved(y: int, x: int) -> np.ndarray:
        return wide[1 + y : 1 + y + rows, 1 + x : 1 + x + columns]

    steps = (0, 1), (1, 1), (1, 0), (1, -1)
    return np.stack([(moved(y, x) + moved(-y, -x) - 2 * moved(0, 0)) ** 2 for y, x in steps]) + 1e-12
