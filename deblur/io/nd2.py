"""Nikon ND2, through nd2. A frame holds all the channels of one time, stage position and depth."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from . import limits, optics, units
from .faults import cut_off, optional
from .lazy import Planes, Region, reordered
from .picture import Picture, present
from .series import Series

_MODES = {  # The first flag that is set decides.
    "multiphoton": optics.MULTIPHOTON,
    **dict.fromkeys(("SIM", "iSIM", "sora", "liveSR", "RCM", "VCS", "dsdConfocal"), "StructuredIllumination"),
    "laserScanConfocal": optics.CONFOCAL,
    "spinningDiskConfocal": optics.SPINNING_DISK,
    **dict.fromkeys(("sweptFieldConfocalSlit", "sweptFieldConfocalPinhole"), "SweptFieldConfocal"),
    "TIRF": "TIRF",
    "camera": optics.WIDEFIELD,
}
_TRANSMITTED = {"brightfield", "phaseContrast", "diContrast", "transmitDetector"}


class _Pixels(Planes):
    """`frames` has the number of each frame, in the shape of the axes before C."""

    def __init__(self, path: Path, frames: np.ndarray, frame: dict[str, int], dtype: np.dtype) -> None:
        super().__init__(path, (*frames.shape, *frame.values()), dtype, frames.ndim + ("C" in frame))
        self.frames = frames

    @contextmanager
    def opened(self) -> Iterator[Callable[[tuple[int, ...], Region], np.ndarray]]:
        with optional("nd2", "microscopy").ND2File(self.path) as file:

            @lru_cache(maxsize=1)
            def frame(number: int) -> np.ndarray:
                """A copy, since nd2 gives a view of the open file."""
                return np.array(file.read_frame(number)).reshape(self.shape[self.frames.ndim :])

            loops = self.frames.ndim
            yield lambda index, part: frame(int(self.frames[index[:loops]]))[index[loops:]][part]


def read(path: Path, series: Series) -> Picture:
    with optional("nd2", "microscopy").ND2File(path) as file:
        sizes, recorded = dict(file.sizes), file.attributes.sequenceCount
        loops = {axis: n for axis, n in sizes.items() if axis not in "CYXS"}
        frame = {axis: sizes.get(axis, 1) for axis in "CYXS" if axis in sizes or axis in "YX"}
        limits.check_in_memory(tuple(frame.values()), file.dtype)
        if recorded > path.stat().st_size // 16:  # A frame's own header takes that much.
            raise cut_off(f"it lists {recorded} frames")
        notes = _cut_to_recorded(loops, recorded)
        frames = np.arange(math.prod(loops.values())).reshape(tuple(loops.values()))
        if "P" in loops:
            points = next(loop.parameters.points for loop in file.experiment if loop.type == "XYPosLoop")
            names = [point.name or "" for point in points] + [""] * loops["P"]
            frames = frames.take(series.among(names[: loops["P"]]), list(loops).index("P"))
        axes = "".join(axis if axis in "TZCYXS" else "Q" for axis in (*loops, *frame) if axis != "P")
        pixels: Any = _Pixels(path, np.asarray(frames), frame, file.dtype)
        if frame.get("S", 1) >= 3:  # NIS-Elements stores blue first, and nd2 leaves it so.
            pixels = reordered(pixels, [2, 1, 0, *range(3, frame["S"])])
        return Picture(pixels, axes, _metadata(file) | present(notes=notes))


def _cut_to_recorded(loops: dict[str, int], recorded: int) -> list[str]:
    """Shorten the outer loop of a recording that was stopped early. nd2 would give its missing frames as zeros."""
    planned = math.prod(loops.values())
    if recorded >= planned:
        return []
    outer = next(iter(loops), None)
    if outer is None or recorded < planned // loops[outer]:
        raise cut_off(f"it has {recorded} of its {planned} frames")
    loops[outer] = recorded // (planned // loops[outer])
    return [f"The recording stopped after {recorded} of its {planned} frames, so {outer} ends at {loops[outer]}."]


def _metadata(file: Any) -> dict[str, Any]:
    metadata: dict[str, Any] = {"tiff_flavour": "ome"}
    timing = next((loop.parameters for loop in file.experiment if loop.type == "TimeLoop"), None)
    if timing:
        metadata |= present(interval=units.seconds(timing.periodDiff.avg or timing.periodMs, "ms"))
    if not (channels := file.metadata.channels):
        return metadata
    volume, scope = channels[0].volume, channels[0].microscope
    sizes = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
    metadata |= present(spacing=present(**{axis: known and units.positive(size) for axis, size, known in sizes}))
    lens = scope.objectiveName, scope.objectiveNumericalAperture, scope.objectiveMagnification
    described = [
        optics.Channel(
            each.channel.name,
            each.channel.emissionLambdaNm,
            each.channel.excitationLambdaNm,
            next((mode for flag, mode in _MODES.items() if flag in each.microscope.modalityFlags), None),
            each.microscope.pinholeDiameterUm,
            transmitted=not _TRANSMITTED.isdisjoint(each.microscope.modalityFlags),
        )
        for each in channels
    ]
    return metadata | optics.objective(*lens, None, scope.immersionRefractiveIndex) | optics.channels(described)
