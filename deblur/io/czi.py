"""Zeiss CZI, through czifile. A plane is put together from the sub-blocks, or tiles, that cover it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import imagecodecs
import numpy as np

from ..errors import DeblurError
from . import limits, optics, units
from .faults import cut_off, optional
from .lazy import Planes, Region, extent
from .picture import Picture, present
from .series import Series

_ZSTD, _ZSTD_WITH_HEADER = 5, 6
_COMPRESSIONS = 0, 1, 2, 4, _ZSTD, _ZSTD_WITH_HEADER


class _Tile(NamedTuple):
    position: int  # in the file
    top: int
    left: int
    height: int
    width: int


class _Pixels(Planes):
    def __init__(self, path: Path, stack: list[int], planes: list[list[_Tile]], sample: np.dtype) -> None:
        tiles = [tile for plane in planes for tile in plane]
        self.planes, self.corner = planes, (min(t.top for t in tiles), min(t.left for t in tiles))
        size = np.subtract((max(t.top + t.height for t in tiles), max(t.left + t.width for t in tiles)), self.corner)
        super().__init__(path, (*stack, *size, *sample.shape), sample.base, len(stack))
        limits.check_in_memory(max((t.height * t.width, *sample.shape) for t in tiles), sample.base)

    @contextmanager
    def opened(self) -> Iterator[Callable[[tuple[int, ...], Region], np.ndarray]]:
        czifile = optional("czifile.czifile", "microscopy")

        def part(index: tuple[int, ...], region: Region) -> np.ndarray:
            values = np.zeros(extent(region), self.dtype)
            start = np.add(self.corner, (region[0].start, region[1].start))
            for tile in self.planes[int(np.ravel_multi_index(index, self.shape[: self.stack])) if index else 0]:
                at = np.subtract((tile.top, tile.left), start)
                low, high = np.maximum(at, 0), np.minimum(np.add(at, (tile.height, tile.width)), values.shape[:2])
                if (low < high).all():
                    decoded = _decoded(czifile.Segment(file, tile.position).data())
                    decoded = decoded.reshape(tile.height, tile.width, *self.shape[self.stack + 2 :])
                    values[*map(slice, low, high)] = decoded[*map(slice, low - at, high - at), *region[2:]]
            return values

        with czifile.FileHandle(str(self.path)) as file:
            yield part


def _decoded(block: Any) -> np.ndarray:
    if block.compression not in (_ZSTD, _ZSTD_WITH_HEADER):
        return block.data(resize=False)
    data, sample = block.data(raw=True), np.dtype(block.dtype)  # ZEN's newer compression, which czifile lacks
    header = data[: data[0]] if block.compression == _ZSTD_WITH_HEADER else b""
    size = math.prod(block.stored_shape) * sample.base.itemsize
    values = np.frombuffer(imagecodecs.zstd_decode(data[len(header) :], out=size), "u1")
    if header[1:3] == b"\1\1":  # All the low bytes come before all the high ones.
        values = values.reshape(2, -1).T.ravel()
    values = values.view(sample.base).reshape(-1, *sample.shape)
    return values[:, [2, 1, 0, 3][: sample.shape[0]]] if sample.shape else values


def read(path: Path, series: Series) -> Picture:
    czifile = optional("czifile.czifile", "microscopy")
    with czifile.CziFile(str(path), multifile=False) as czi:
        root = ElementTree.fromstring(czi.metadata() or "<none/>")
        entries = [entry for entry in czi.subblock_directory if entry.shape == entry.stored_shape]  # no pyramid
    scenes = sorted({_starts(entry).get("S", 0) for entry in entries})
    names = {scene.get("Index"): scene.get("Name", "") for scene in root.iterfind(".//Dimensions/S/Scenes/Scene")}
    scene = scenes[series.among([names.get(str(number), "") for number in scenes])]
    entries = [entry for entry in entries if _starts(entry).get("S", 0) == scene]
    _check(entries)

    places = [_starts(entry) for entry in entries]
    steps = {axis: sorted({place.get(axis, 0) for place in places}) for axis in "BVIHRTCZ"}
    stack = [axis for axis in steps if len(steps[axis]) > 1]
    planes: dict[tuple[int, ...], list[_Tile]] = defaultdict(list)
    for entry, place in sorted(zip(entries, places, strict=True), key=lambda pair: pair[0].mosaic_index or 0):
        size = dict(zip(entry.axes, entry.shape, strict=True))
        tile = _Tile(entry.file_position, place["Y"], place["X"], size["Y"], size["X"])
        planes[tuple(place.get(axis, 0) for axis in stack)].append(tile)
    shape = [len(steps[axis]) for axis in stack]
    if len(planes) < math.prod(shape):
        raise DeblurError(f"it has {len(planes)} of its {math.prod(shape)} planes; save a whole subset of it in ZEN")
    pixels = _Pixels(path, shape, [planes[index] for index in sorted(planes)], np.dtype(entries[0].dtype))
    axes = "".join(axis if axis in "TCZ" else "Q" for axis in stack) + "YXS"[: pixels.ndim - len(stack)]
    return Picture(pixels, axes, _metadata(root, steps["C"]))


def _starts(entry: Any) -> dict[str, int]:
    return dict(zip(entry.axes, entry.start, strict=True))


def _check(entries: list[Any]) -> None:
    if any(entry.file_part for entry in entries):
        raise DeblurError("its planes lie in several files; save it as one CZI file in ZEN")
    if len({entry.dtype for entry in entries}) > 1:
        raise DeblurError("its channels have different pixel types; save each as a file of its own")
    if any(entry.compression not in _COMPRESSIONS for entry in entries):
        raise DeblurError("its compression is not supported; save it uncompressed in ZEN")
    if any(n != 1 for entry in entries for axis, n in zip(entry.axes, entry.shape, strict=True) if axis not in "YX0"):
        raise DeblurError("it stores several planes in one block, as line scans do; export it as OME-TIFF")
    if any(min(entry.shape) < 1 for entry in entries):
        raise cut_off()


def _metadata(root: ElementTree.Element, taken: list[int]) -> dict[str, Any]:
    def text(path: str) -> str | None:
        return root.findtext(f"Metadata/{path}")

    sizes = {axis: units.micrometres(text(f"Scaling/Items/Distance[@Id='{axis}']/Value"), "m") for axis in "ZYX"}
    time = "Information/Image/Dimensions/T/Positions"
    times = np.array((text(f"{time}/List/Offsets") or "").split(), float)
    interval = np.ptp(times) / (times.size - 1) if times.size > 1 else text(f"{time}/Interval/Increment")
    channels = [
        optics.Channel(
            channel.get("Name"),
            *map(channel.findtext, ("EmissionWavelength", "ExcitationWavelength", "AcquisitionMode", "PinholeSize")),
        )
        for number, channel in enumerate(root.iterfind("Metadata/Information/Image/Dimensions/Channels/Channel"))
        if number in taken
    ]
    metadata = present(tiff_flavour="ome", spacing=present(**sizes), interval=units.positive(interval))
    return metadata | optics.channels(channels) | _objective(root)


def _objective(root: ElementTree.Element) -> dict[str, Any]:
    lenses = {lens.get("Id"): lens for lens in root.iterfind("Metadata/Information/Instrument/Objectives/Objective")}
    if not lenses:
        return {}
    used = root.find("Metadata/Information/Image/ObjectiveSettings/ObjectiveRef")
    lens = lenses.get(None if used is None else used.get("Id"), next(iter(lenses.values())))
    index = root.findtext("Metadata/Information/Image/ObjectiveSettings/RefractiveIndex")
    return optics.objective(
        lens.get("Name") or lens.findtext("Manufacturer/Model"),
        lens.findtext("LensNA"),
        lens.findtext("NominalMagnification"),
        lens.findtext("Immersion"),
        index or lens.findtext("ImmersionRefractiveIndex"),
    )
