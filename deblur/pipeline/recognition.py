"""The kind of a picture, and whether a stack has depth: by the user's word, or else by its pixels and its file."""

from dataclasses import replace

import numpy as np

from ..camera import depth, kind
from ..observation import KINDS, Axes, Box, Observation, middle_of
from ..settings import Settings
from .patch import Patch

# How common each kind is among files with each mark, by judgement. "Counts" are integers of over 8 bits.
_MARKS = "camera", "", "counts", "sky", "microscope"
_PRIORS = {
    "photo": (1, 1, 1, 0.03, 0.03),
    "print": (0.2, 0.2, 0.1, 0, 0.003),
    "fluorescence": (0.0003, 0.02, 1, 0.001, 1),
    "deep-sky": (0.01, 0.1, 1, 1, 0.0003),
    "planet": (0.005, 0.1, 0.5, 0.5, 0.0003),
}


def kind_of(observation: Observation, is_sure: bool = True) -> str:
    """From the middle of its middle frame. What an instrument made is never a photograph, however it looks.

    A stack is a microscope's, provided that its depth `is_sure`. One of its planes may show little, so three are read.
    """
    axes, mark = observation.axes, observation.mark
    if len(axes.size) not in (2, 3):
        return "other"
    if len(axes.size) == 3 or (axes.channels > 4 and mark != "sky"):
        mark = "microscope" if is_sure or mark == "microscope" else "counts"
    *planes, rows, columns = (slice(0, n) for n in axes.size)
    middles = {each.stop * k // 8 for each in planes for k in (3, 4, 5)}
    depths: list[Box] = [(slice(z, z + 1),) for z in middles] or [()]

    def picture(plane: Box) -> np.ndarray:
        box = *plane, middle_of(rows, kind.READ), middle_of(columns, kind.READ)
        regions = (axes.region(channel, axes.frames // 2, box) for channel in range(min(axes.channels, 3)))
        seen = np.concatenate([observation.read(region) for region in regions])
        return seen.reshape(-1, *seen.shape[-2:])

    prior = {name: odds[_MARKS.index(mark)] for name, odds in _PRIORS.items()}
    found = kind.kind_of(map(picture, depths), prior) or ("fluorescence" if mark == "microscope" else "photo")
    return "other" if mark in ("sky", "microscope") and not KINDS[found].is_measurement else found


def kind_of_sample(sample: Patch, mark: str) -> str:
    """From its first crop, for a run that had no need to know."""
    planes = sample.planes[: sample.channel.camera.statistics.colours]
    return kind_of(Observation(planes, Axes(planes.shape, tuple(range(1, planes.ndim)), colour=0), mark=mark))


def recognised(observation: Observation, settings: Settings, stored: object = None) -> Observation:
    """With its kind, as seen in its `stored` values if those are not its pixels."""
    seen = observation if stored is None else replace(observation, pixels=stored)
    return replace(observation, kind=kind_of(seen) if settings.kind == "auto" else settings.kind)


def has_depth(observation: Observation) -> bool:
    """Whether the first of its three blurred axes is depth, in any of its first channels.

    Photographs whose focus drifts change as a focus series does, so it must be a specimen too.
    """
    axes = observation.axes
    box = [middle_of(slice(0, n), most) for n, most in zip(axes.size, depth.BLOCK, strict=True)]
    blocks = (observation.read(axes.region(k, 0, box))[0] for k in range(min(axes.channels, 3)))
    return any(map(depth.is_depth, blocks)) and kind_of(observation, is_sure=False) not in ("photo", "print", "other")
