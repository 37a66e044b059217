"""The light in a PSF file, channel by channel."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import DeblurError
from .sampling import Grid
from .validation import real_array


@dataclass(frozen=True)
class Recording:
    channels: list[np.ndarray]  # in linear light
    grid: Grid = field(default_factory=Grid)
    clipped: np.ndarray | None = None  # where an integer file is at its white level
    colour: bool = False  # the channels are one picture's colours, not separate recordings
    warnings: tuple[str, ...] = ()


def read(path: Path, for_colour: bool, series: int | str | None = None) -> Recording:
    """Read an image or a table. Colour samples count as channels only if their PSFs really differ.

    Three planes with no name are colours if the PSF is `for_colour`, and otherwise depths.
    """
    from .. import io
    from ..io.formats import source_format

    if not io.is_image(path):
        return Recording([io.read_table(path)])
    picture = io.read_image(path, series=series)
    if picture.is_mosaic:
        raise DeblurError(f"{path} is a Bayer mosaic, whose pattern would become part of the PSF: demosaic it first")
    axes = picture.axes if not picture.has_colour_planes else "SYX" if for_colour else "QYX"
    light = real_array(picture.pixels)
    if axes == "YXS" and not for_colour and source_format(path).name == "NPY" and not _are_colours(picture.pixels):
        return Recording([light])
    if picture.nodata is not None:
        light = np.where(picture.pixels == picture.nodata, 0, light)
    clipped = light >= (picture.white or np.inf)
    opacity = np.ones(1)
    if picture.has_alpha:
        light, opacity, clipped = light[..., :-1], light[..., -1:], clipped[..., :-1]
    if picture.curve is not None:
        light = picture.curve.decode(light / (picture.white or 1))
    light = light * opacity

    sizes = dict(zip(axes, light.shape, strict=True))
    across = [index for index, axis in enumerate(axes) if axis in "CS"]
    kept = [axis for axis in axes if axis in "YX" or (axis not in "CS" and sizes[axis] > 1)]
    shape = [sizes[axis] for axis in kept]
    channels = np.moveaxis(light, across, range(len(across))).reshape(-1, *shape)
    colour = sizes.get("C", 1) == 1
    if colour and not _coloured(channels):
        channels = channels.sum(0, keepdims=True)
    clipped, notes = clipped.any(tuple(across)).reshape(shape), picture.metadata.get("notes", ())
    return Recording(
        list(channels),
        Grid.of(picture),
        clipped,
        colour,
        tuple(f"The PSF: {note}" for note in notes if "--series" not in note),
    )


def _are_colours(array: np.ndarray) -> bool:
    """Of a short last axis with no name, which is otherwise that of a narrow 3-D PSF. Colours have equal light."""
    planes = np.moveaxis(array, -1, 0).astype(float)
    totals = planes.sum((1, 2))
    return array.dtype == "u1" or (totals.min() > 0.9 * totals.max() and _coloured(planes))


def _coloured(channels: np.ndarray) -> bool:
    """Whether every colour is lit and they differ in shape. A tint, or one lit colour, is still one PSF."""
    totals = np.array([channel.sum() for channel in channels])
    if not totals.min() > 0.02 * abs(totals).max():
        return False
    mean = channels.sum(0) / totals.sum()
    return any(abs(channel / total - mean).sum() > 0.03 for channel, total in zip(channels, totals, strict=True))
