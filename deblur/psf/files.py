"""The light in a PSF file, channel by channel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .validation import real_array


@dataclass(frozen=True)
class Recording:
    channels: list[np.ndarray]  # in linear light
    spacing: tuple[float, ...] | None = None
    clipped: np.ndarray | None = None  # where an integer file is at its white level
    colour: bool = False  # the channels are one picture's colours, not separate recordings


def read(path: Path) -> Recording:
    """Read an image or a table. Colour samples count as channels only if their PSFs really differ."""
    from .. import io

    if not io.is_image(path):
        return Recording([io.read_table(path)])
    picture = io.read_image(path)
    light = real_array(picture.pixels)
    clipped = light >= (picture.white or np.inf)
    opacity = np.ones(1)
    if picture.has_alpha:
        light, opacity, clipped = light[..., :-1], light[..., -1:], clipped[..., :-1]
    if picture.curve is not None:
        light = picture.curve.decode(light / (picture.white or 1))
    light = light * opacity

    sizes = dict(zip(picture.axes, light.shape, strict=True))
    across = [index for index, axis in enumerate(picture.axes) if axis in "CS"]
    kept = [axis for axis in picture.axes if axis in "YX" or (axis not in "CS" and sizes[axis] > 1)]
    shape = [sizes[axis] for axis in kept]
    channels = np.moveaxis(light, across, range(len(across))).reshape(-1, *shape)
    colour = sizes.get("C", 1) == 1
    if colour and not _coloured(channels):
        channels = channels.sum(0, keepdims=True)
    known = all(axis in picture.spacing for axis in kept)
    spacing = tuple(picture.spacing[axis] for axis in kept) if known else None
    return Recording(list(channels), spacing, clipped.any(tuple(across)).reshape(shape), colour)


def _coloured(channels: np.ndarray) -> bool:
    """Whether every colour is lit and they differ in shape. A tint, or one lit colour, is still one PSF."""
    totals = np.array([channel.sum() for channel in channels])
    if not totals.min() > 0.02 * abs(totals).max():
        return False
    mean = channels.sum(0) / totals.sum()
    return any(abs(channel / total - mean).sum() > 0.03 for channel, total in zip(channels, totals, strict=True))
