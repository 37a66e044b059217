"""Frames from files, folders, stacks, videos or arrays, as light, one at a time and as often as they are asked for."""

import copy
import math
import os
from collections.abc import Callable, Container, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from ..backend import threads
from ..errors import DeblurError
from ..fusion import LEAST
from ..io import Picture, open_image, records, video
from ..io.picture import bands
from ..observation import as_image
from ..pipeline.tiles import require_memory
from .light import Light
from .listing import images_in, is_folder

MOST_FRAMES, MOST_PIXELS = 200_000, 150_000_000


class Frames:
    """In a folder, what an earlier fusion wrote is no frame, and a video is one only if there are no stills."""

    def __init__(self, given: Any, gamma: str | float) -> None:
        is_one = isinstance(given, str | os.PathLike) or hasattr(given, "shape") or not np.iterable(given)
        self.sources: list[Any] = []
        for each in [given] if is_one else given:
            if not isinstance(each, str | os.PathLike):  # An iterator may fill the same array again.
                self.sources.append(as_image(copy.deepcopy(each) if isinstance(given, Iterator) else each, "a frame"))
            else:
                self.sources += _in_folder(Path(each)) if is_folder(Path(each)) else [Path(each)]
            _check_count(len(self.sources))
        if not self.sources:
            raise DeblurError("there are no frames: give two or more, or a video")
        self.gamma, self.counts = gamma, dict[int, int]()  # of the frames in each source that has been read through
        self._first: tuple[int, str, str] | None = None

    @property
    def paths(self) -> list[Path]:
        return [each for each in self.sources if isinstance(each, Path)]

    @property
    def has_depth(self) -> bool:
        """Whether they are the slices of one file, along the axis that it calls depth."""
        if len(self.sources) > 1 or not self.paths or video.container_of(self.paths[0]):
            return False
        with open_image(self.paths[0]) as picture:
            return "Z" in picture.axes and picture.pixels.shape[picture.axes.index("Z")] > 1

    def __call__(self, wanted: Container[int] | None) -> Iterator[tuple[int, np.ndarray]]:
        for number, picture in self.pictures(wanted):
            light = Light.of(picture, self.gamma)[(slice(None),) * len(picture.axes)]
            planes = np.array(planes_of(light, picture.axes), "f4", order="C")
            planes[np.isinf(planes)] = np.nan
            yield number, planes

    def pictures(self, wanted: Container[int] | None) -> Iterator[tuple[int, Picture]]:
        first = 0
        for k, source in enumerate(self.sources):
            if wanted is None or k not in self.counts or any(first + n in wanted for n in range(self.counts[k])):
                count = 0
                for count, read in enumerate(_frames_of(source), 1):
                    _check_count(number := first + count - 1)
                    if wanted is None or number in wanted:
                        yield number, self._checked(number, read())
                self.counts[k] = count
            first += self.counts[k]

    def name(self, number: int) -> str:
        """For the user."""
        within = number
        for k, source in enumerate(self.sources):
            if within < self.counts.get(k, math.inf):
                is_whole = self.counts.get(k, 1 + within) == 1
                return (
                    f"frame {number}"
                    if not isinstance(source, Path)
                    else f"frame {within} of " * (not is_whole) + str(source)
                )
            within -= self.counts[k]
        raise IndexError(number)

    def _checked(self, number: int, picture: Picture) -> Picture:
        sides = dict(zip(picture.axes, picture.pixels.shape, strict=True))
        colours = sides.get("C", 1) * (picture.samples - picture.has_alpha)
        size = f"{sides['X']} × {sides['Y']} pixels" + f" of {colours} colours" * (colours > 1)
        depth = (
            f"{picture.white.bit_length() + (picture.pixels.dtype.kind == 'i')}-bit"
            if picture.white
            else "floating-point"
        )
        first, *usual = self._first = self._first or (number, size, depth)
        if [size, depth] != usual:
            other, cure = f"{self.name(first)} has {usual[0]}, {usual[1]}", "give frames of one size and depth"
            raise DeblurError(f"{self.name(number)} has {size}, {depth}, and {other}: {cure}")
        require_memory(picture.pixels.size * 4 * (6 + 5 * threads.count()), "crop the frames, or use fewer workers")
        return _demosaiced(picture) if picture.is_mosaic else picture


def planes_of(pixels: np.ndarray, axes: str) -> np.ndarray:
    """A view of one frame as (colours, rows, columns)."""
    return np.moveaxis(pixels, -1, 0) if axes.endswith("S") else pixels.reshape(-1, *pixels.shape[-2:])


def _in_folder(folder: Path) -> list[Path]:
    files = images_in(folder)
    stills = [file for file in files if not video.container_of(file)]
    if not (
        found := [file for file in stills if not _was_fused(file)] or [file for file in files if file not in stills]
    ):
        raise DeblurError(f"there are no frames in {folder}: name a folder with files such as .png or .tif")
    return found


def _was_fused(path: Path) -> bool:
    with open_image(path) as picture:
        return "frames" in picture.metadata.get(records.KEY, {})


def _frames_of(source: Any) -> Iterator[Callable[[], Picture]]:
    if not isinstance(source, Path):
        yield from _of_stack(Picture(source, "", bands(source.shape, source.dtype)), "an array")
    elif container := video.container_of(source):
        with video.open_video(source, container) as opened:
            _check(opened.length, opened.size, source)
            yield from opened.frames
    else:
        with open_image(source) as picture:
            yield from _of_stack(picture, source)


def _of_stack(picture: Picture, name: object) -> Iterator[Callable[[], Picture]]:
    """Its frames lie along time, depth or an axis with no name. Channels are colours."""
    sides = list(zip(picture.axes, picture.pixels.shape, strict=True))
    along = [k for k, (axis, n) in enumerate(sides) if axis in "TZQ" and n > 1]
    kept = [k for k, (axis, n) in enumerate(sides) if axis in "YXS" or (axis == "C" and n > 1)]
    if len(along) > 1 or len(kept) > 3:
        raise DeblurError(f"{name} has the axes {picture.axes}, so it holds several stacks: give one at a time")
    _check(count := math.prod(sides[k][1] for k in along), tuple(n for axis, n in sides if axis in "YX"), name)

    def frame(number: int) -> Picture:
        pixels = picture.pixels[
            tuple(slice(number, number + 1) if k in along else slice(None) for k in range(len(sides)))
        ]
        pixels = pixels.astype(np.result_type(pixels.dtype, "f4")).filled(np.nan) if np.ma.is_masked(pixels) else pixels
        pixels = np.asarray(pixels).reshape([sides[k][1] for k in kept])
        return Picture(pixels, "".join(sides[k][0] for k in kept), picture.metadata)

    return (partial(frame, number) for number in range(count))


def _check(count: int, size: tuple[int, ...], name: object) -> None:
    _check_count(count)
    if math.prod(size) > MOST_PIXELS or min(size) < LEAST:
        cure = f"give frames of at least {LEAST} a side, and at most {MOST_PIXELS:,} in all"
        raise DeblurError(f"{name} has frames of {size[1]} × {size[0]} pixels: {cure}")


def _check_count(count: int) -> None:
    if count > MOST_FRAMES:
        raise DeblurError(f"there are over {MOST_FRAMES:,} frames: cut the video, or give fewer")


def _demosaiced(picture: Picture) -> Picture:
    """Bilinearly. The frames' own motion then fills in what each colour lacks."""
    pattern, mosaic, line = picture.metadata["bayer"], picture.pixels, [1, 2, 1]
    if set(pattern) != set("RGB"):
        raise DeblurError(
            f"the frames are a {pattern} mosaic, which is not of red, green and blue: demosaic them first"
        )
    sites = np.array(list(pattern)).reshape(2, 2)[np.ix_(*(np.arange(n) % 2 for n in mosaic.shape))]
    planes = np.empty((*mosaic.shape, 3), np.result_type(mosaic, "f4"))
    for k, colour in enumerate("RGB"):
        kernel = np.outer(line, line) / 4 if colour != "G" else np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]) / 4
        ndimage.convolve(np.where(sites == colour, mosaic, 0), kernel, planes[..., k], "mirror")
    metadata = {key: value for key, value in picture.metadata.items() if key != "bayer"}
    return Picture((planes if picture.white is None else planes.round()).astype(mosaic.dtype), "YXS", metadata)
