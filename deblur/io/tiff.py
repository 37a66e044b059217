"""TIFF: which pages make the image, and what its axes are. tifffile parses and decodes."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import tifffile
from tifffile import PHOTOMETRIC

from . import imagej, limits, ome, ome_planes, raw, tags, tiff_damage, tiff_samples, tiff_tags
from .faults import cut_off
from .formats import RAW
from .lazy import in_order, reordered
from .picture import Picture
from .series import Series
from .tiff_pixels import TiffPixels
from .tiff_writer import create as create

_DNG_VERSION = 50706
# tifffile's shortcuts: it would open other files of a set, or take every page to be like the first.
_THIS_FILE: dict[str, Any] = {"is_mmstack": False, "is_ndtiff": False, "is_uniform": False}


def read(path: Path, series: Series) -> Picture:
    if _is_camera_raw(path):
        return raw.read(path, series)
    with _opened(path) as (tiff, xml):
        chosen, number = _chosen(tiff, series, xml)
        page = chosen[0].keyframe
        tiff_samples.check(page)
        tiff_damage.check_tags(tiff, page)
        stack, axes = _stack(chosen, "spacing" in (tiff.imagej_metadata or ()))
        limits.check_piecewise((*stack, page.imagelength, page.imagewidth))
        meaning = tiff_samples.meaning(chosen, tiff.is_imagej or xml is not None)
        pixels: Any = TiffPixels(path, chosen, stack, meaning)
        if xml is None:
            tiff_damage.check_promise(tiff, sum(each.size for each in chosen))
        axes = _stated(chosen[0], pixels.shape) or axes + "YXS"[: pixels.ndim - len(stack)]
        pixels, axes = in_order(pixels, axes)
        if "tiff_alpha_at" in meaning.metadata:
            pixels = reordered(pixels, sorted(range(pixels.shape[-1]), key=meaning.metadata["tiff_alpha_at"].__eq__))
        picture = Picture(pixels, axes, meaning.metadata | tiff_tags.read(tiff, page) | _described(tiff, xml, number))
        if any(each.keyframe.is_mask for each in tiff.series):
            picture.metadata["notes"] = ["The file's transparency mask was left out: give it with --mask to use it."]
        if tiff_tags.fixes_the_grid(picture):
            return tiff_tags.with_orientation(picture, page)
        return tags.upright(picture, page.tags.valueof(tags.ORIENTATION))


def _is_camera_raw(path: Path) -> bool:
    """The first page of a raw file is most often a small preview, and the sensor's data hang below it."""
    with tifffile.TiffFile(path, is_ome=False, **_THIS_FILE) as tiff:
        if not tiff.pages:
            raise cut_off()
        first: Any = tiff.pages.first
        kinds = PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW
        named = path.suffix.lower() in RAW.suffixes and "Make" in first.tags
        return named or _DNG_VERSION in first.tags or any(p.keyframe.photometric in kinds for p in first.pages or ())


@contextmanager
def _opened(path: Path) -> Iterator[tuple[tifffile.TiffFile, Element | None]]:
    """This file alone, with its OME-XML if it has any."""
    with tifffile.TiffFile(path, is_ome=False, **_THIS_FILE) as tiff:
        tiff_damage.check_chain(tiff)
        if not tiff.pages.first.is_ome:
            yield tiff, None
            return
        xml = ome_planes.described(path, tiff.pages.first.description, len(tiff.pages))
    with tifffile.TiffFile(path, omexml=ome.serialise(xml), is_shaped=False, **_THIS_FILE) as tiff:
        yield tiff, xml


def _chosen(tiff: tifffile.TiffFile, series: Series, xml: Element | None) -> tuple[list[Any], int]:
    """The series to stack, and the number of the first. Frames that were saved one by one are alike, and all count."""
    if xml is not None:
        names = [image.get("Name", "") for image in xml.iterfind("Image")]
        if [each.kind for each in tiff.series] != ["ome"] * len(names):
            raise cut_off("its OME-XML does not fit its pages")
        number = series.among(names)
        return [tiff.series[number]], number
    found = [s for s in tiff.series if not (s.keyframe.is_reduced or s.keyframe.is_mask)] or tiff.series[:1]
    if len({(s.shape, s.keyframe.hash) for s in found}) == 1:
        return found, 0
    number = series.among([each.name or " × ".join(map(str, each.shape)) for each in found], default=None)
    return [found[number]], number


def _stack(series: list[Any], has_step: bool) -> tuple[tuple[int, ...], str]:
    """The sizes and letters of the axes before a page's Y. Mere pages are depths only if a step is stated."""
    first = series[0]
    shape, axes, plane = list(first.shape), first.axes, math.prod(first.keyframe.shaped[2:])
    fewest = min(len(shape), 3 if first.keyframe.shaped[4] > 1 else 2)
    tail = next(n for n in range(fewest, len(shape) + 1) if math.prod(shape[-n:]) == plane)
    stack, letters = shape[:-tail], re.sub("[XY]", "Q", axes[:-tail].replace("I", "Z" if has_step else "Q"))
    if first.keyframe.shaped[0] == 1:
        letters = letters.replace("S", "C")
    if len(series) > 1:
        return (len(series), *stack), "Q" + letters
    return tuple(stack), letters


def _stated(series: Any, shape: tuple[int, ...]) -> str | None:
    """The axes that tifffile was told, such as YXC or XYZ, if it made pages of others than Y and X."""
    axes, page = series.axes.upper(), series.keyframe
    if series.kind != "shaped" or page.photometric > 1 or not axes.count("Y") == axes.count("X") == 1:
        return None
    if re.search("YXS?$", axes) or page.extrasamples[-1:] in ((1,), (2,)) or axes.count("S") > 1:
        return None
    sized = [(axis, n) for axis, n in zip(axes, series.shape, strict=True) if n > 1 or axis in "YX"]
    for letters, sizes in (axes, series.shape), tuple(zip(*sized, strict=True)):
        if tuple(sizes) == shape[-len(sizes) :]:
            return "".join(letters).rjust(len(shape), "Q")
    return None


def _described(tiff: tifffile.TiffFile, xml: Element | None, number: int) -> dict[str, Any]:
    if xml is not None:
        return ome.read(xml, number)
    if tiff.imagej_metadata:
        return imagej.read(tiff.imagej_metadata, tiff_tags.resolution(tiff.pages.first))
    return tiff_tags.read_description(tiff, number)
