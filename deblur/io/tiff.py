"""TIFF: which pages make the image, and what their values mean. tifffile parses and decodes."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from ..errors import DeblurError
from . import limits, tags, tiff_exif, tiff_tags
from .faults import camera_raw, cut_off, logged
from .lazy import RawArray, Sink, check_space, rearranged
from .picture import Picture, present
from .tiff_pixels import TiffPixels, is_raw

_DNG_VERSION = 50706
_JPEG = (6, 7, 33007, 34892)  # compressions whose decoder turns YCbCr into RGB
_MAX_CLASSIC = 2**32 - 2**26  # bytes of pixels that leave room for tags under 32-bit offsets
_STRIP = 1 << 18


def read(path: Path) -> Picture:
    with logged("tifffile") as complaints, _open(path) as tiff:
        if not tiff.pages:
            raise cut_off()
        _check_kind(tiff.pages.first)
        series = _image_series(tiff)
        page = series[0].keyframe
        stack, axes = _stack(series, tiff.is_imagej)
        limits.check_piecewise((*stack, page.imagelength, page.imagewidth))
        offsets, counts = map(np.concatenate, zip(*map(_segments, series), strict=True))
        _check_whole(tiff, len(offsets), complaints)

        colours, meaning = _meaning(page, tiff.is_imagej or tiff.is_ome)
        invert = page.photometric == PHOTOMETRIC.MINISWHITE and "tiff_inverted" not in meaning
        pixels: Any = TiffPixels(path, page, stack, offsets, counts, colours, invert)
        axes += "YXS"[: pixels.ndim - len(stack)]
        if "S" in axes[:-1]:
            order = sorted(range(len(axes)), key=lambda axis: axes[axis] == "S")
            pixels, axes = rearranged(pixels, order), axes.replace("S", "") + "S"
        picture = Picture(pixels, axes, meaning | tiff_tags.read(tiff, page))
        return tags.upright(picture, page.tags.valueof(tags.ORIENTATION))


def _open(path: Path) -> tifffile.TiffFile:
    """Open this file alone, even if its metadata describes a set of files."""
    with tifffile.TiffFile(path) as tiff:
        in_set = tiff.is_ome and len(set(re.findall(r'FileName="(.*?)"', tiff.ome_metadata or ""))) > 1
    flags: dict[str, Any] = {"is_ome": False} if in_set else {}
    return tifffile.TiffFile(path, is_mmstack=False, is_ndtiff=False, **flags)


def _check_kind(page: Any) -> None:
    mosaics = PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW
    if _DNG_VERSION in page.tags or any(p.keyframe.photometric in mosaics for p in (page, *(page.pages or ()))):
        raise camera_raw()
    decoded_as_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    if page.photometric not in (0, 1, 2, 3, 5) and not decoded_as_rgb:
        name = getattr(page.photometric, "name", page.photometric)
        raise DeblurError(f"its colours are stored as {name}; convert it to RGB or grey")
    if page.compression != 1 and page.compression not in tifffile.TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise DeblurError(f"its compression, {name}, is not supported; save it with LZW, ZIP or none")
    if page.dtype is None or not isinstance(page.bitspersample, int):
        raise DeblurError(f"its {page.bitspersample}-bit samples are not supported; save it as 8, 16 or 32 bits")


def _image_series(tiff: tifffile.TiffFile) -> list[Any]:
    """The series that are not previews. Several must be alike, as frames saved one by one are."""
    series = [s for s in tiff.series if not (s.keyframe.is_reduced or s.keyframe.is_mask)] or tiff.series[:1]
    if len({(s.shape, s.keyframe.hash) for s in series}) > 1 or (len(series) > 1 and tiff.is_ome):
        raise DeblurError(f"it holds {len(series)} separate images; save each as a file of its own")
    _check_kind(series[0].keyframe)
    return series


def _stack(series: list[Any], imagej: bool) -> tuple[tuple[int, ...], str]:
    """The sizes and letters of the axes before Y."""
    first = series[0]
    shape, axes, plane = list(first.shape), first.axes, math.prod(first.keyframe.shaped[2:])
    fewest = min(len(shape), 3 if first.keyframe.shaped[4] > 1 else 2)
    tail = next(n for n in range(fewest, len(shape) + 1) if math.prod(shape[-n:]) == plane)
    stack, letters = shape[:-tail], re.sub("[XY]", "Q", axes[:-tail].replace("I", "Z" if imagej else "Q"))
    if first.keyframe.shaped[0] == 1:
        letters = letters.replace("S", "C")
    if len(series) > 1:
        return (len(series), *stack), "Q" + letters
    return tuple(stack), letters


def _segments(series: Any) -> tuple[np.ndarray, np.ndarray]:
    """The offset and byte count of each segment of each page. A raw page counts as one segment."""
    key = series.keyframe
    number = math.prod(series.shape) // key.size
    if is_raw(key) and series.dataoffset is not None:  # Long ImageJ stacks list only their first page.
        if series.dataoffset + number * key.nbytes > key.parent.filehandle.size:
            raise cut_off()
        offsets = series.dataoffset + key.nbytes * np.arange(number, dtype=np.int64)[:, None]
        return offsets, np.full_like(offsets, key.nbytes)
    pages = list(series)
    if len(pages) != number or any(page is None for page in pages):
        raise cut_off("planes are missing")
    offsets = np.array([page.dataoffsets for page in pages], np.int64)
    counts = np.array([page.databytecounts for page in pages], np.int64)
    if is_raw(key) and np.array_equal((offsets + counts)[:, :-1], offsets[:, 1:]):
        return offsets[:, :1], np.full_like(offsets[:, :1], key.nbytes)
    return offsets, counts


def _check_whole(tiff: tifffile.TiffFile, pages: int, complaints: list[str]) -> None:
    """tifffile returns what is left of a cut-off stack, and at most logs that it did."""
    promised = (tiff.imagej_metadata or {}).get("images", 1) if tiff.series[0].kind != "ome" else 1
    if pages * tiff.pages.first.samplesperpixel < promised:
        raise cut_off(f"it has {pages} of its {promised} planes")
    signs = "invalid page offset|invalid offset to|corrupted|failed to reshape|TiffTag (270|273|279|34675) "
    if any(re.search(signs, complaint) for complaint in complaints):
        raise cut_off()


def _meaning(page: Any, microscopy: bool) -> tuple[np.ndarray | None, dict[str, Any]]:
    """A table from stored values to shown ones, if they differ, and metadata on what the samples are."""
    bits, inverted = page.bitspersample, page.photometric == PHOTOMETRIC.MINISWHITE
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap.T
        colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        # ImageJ stores measurements under a smooth false-colour table in the same way.
        if microscopy and bits >= 8 and np.abs(np.diff(colours.astype(int), axis=0)).mean() < 8:
            return None, {"tiff_colormap": page.colormap}
        grey = (colours == colours[:, :1]).all() and not page.iccprofile
        return colours[:, 0] if grey else colours, {}
    last = page.extrasamples[-1] if page.extrasamples else 0
    metadata = present(
        cmyk=page.photometric == PHOTOMETRIC.SEPARATED,
        premultiplied=last == tifffile.EXTRASAMPLE.ASSOCALPHA,
        bits=bits if 8 < bits < 8 * page.dtype.itemsize and page.dtype.kind == "u" else None,
        tiff_inverted=inverted and bits >= 8 and (microscopy or page.dtype.kind != "u"),
        tiff_bands=page.photometric < 2 and page.samplesperpixel - bool(last) > 1,
    )
    if page.samplesperpixel > 1:
        metadata["alpha"] = bool(last)
    if bits < 8:
        levels = np.linspace(0, 255, 2**bits).round().astype(np.uint8)
        return levels[::-1] if inverted else levels, metadata
    return None, metadata


@contextmanager
def create(path: Path, plan: Picture) -> Iterator[Sink]:
    """Lay out an uncompressed file, so that each pixel has a known place before any is written."""
    shape, dtype = plan.pixels.shape, plan.pixels.dtype.newbyteorder("<")
    check_space(path, plan.pixels.nbytes)
    bare = plan
    if plan.axes.endswith("S") and plan.samples == 1:
        bare = Picture(plan.pixels[..., 0], plan.axes[:-1], plan.metadata)
    y = plan.axes.index("Y")
    large = plan.pixels.nbytes + 512 * math.prod(shape[:y]) > _MAX_CLASSIC
    flavour = tiff_tags.flavour(bare)
    imagej = flavour == "imagej"
    with tifffile.TiffWriter(
        path, byteorder="<", bigtiff=large and not imagej, imagej=imagej, ome=flavour == "ome"
    ) as writer:
        place = writer.write(
            shape=bare.pixels.shape,
            dtype=dtype,
            rowsperstrip=None if imagej else max(1, _STRIP // (math.prod(shape[y + 1 :]) * dtype.itemsize)),
            truncate=large and imagej,
            returnoffset=True,
            **tiff_tags.options(bare, flavour, with_exif=not large),
        )
    assert place is not None
    if not large:
        tiff_exif.append(path, plan)
    yield RawArray(path, place[0], shape, dtype)
