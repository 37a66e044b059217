"""Zarr: a plain array, or the full-resolution level of an OME-Zarr image."""

import base64
import copy
import itertools
import json
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DeblurError
from . import limits, records, units
from .faults import optional
from .lazy import LazyArray, Region, Sink, extent, in_order, overlaps
from .picture import Picture, bands, guess_axes, present
from .series import Series

_CHUNK = 512
# Metadata that travels in the attribute "deblur": as JSON, and as base 64.
_PLAIN: tuple[str, ...] = ("spacing", "channels", "interval", "dpi", "transfer", "chromaticities", "bits")
_PLAIN += ("objective", "emission", "excitation", "bayer", "alpha", "cmyk", "premultiplied", "rgb")
_PLAIN += ("ome_channels", "exposure")
_BINARY = ("icc", "exif", "xmp")


class _Chunks(LazyArray):
    def __init__(self, path: Path, array: Any) -> None:
        super().__init__(path, array.shape, array.dtype)
        limits.check_in_memory(array.chunks, array.dtype)
        self.array = array

    def read(self, region: Region) -> np.ndarray:
        return np.asarray(self.array[region], self.dtype)


class _ChunkWriter(_Chunks):
    """Writes one chunk at a time, on a thread that Ctrl-C does not stop.

    Left to itself, zarr goes on writing after a failure, and makes the removed folder again.
    """

    def __init__(self, path: Path, array: Any, writer: ThreadPoolExecutor) -> None:
        super().__init__(path, array)
        self.writer = writer

    def __setitem__(self, key: slice | Region, block: np.ndarray) -> None:
        region = self.region(key)
        block = np.broadcast_to(block, extent(region))
        for chunk in itertools.product(*map(overlaps, region, self.array.chunks)):
            part = tuple(shared for _, shared, _ in chunk)
            place = tuple(slice(r.start + p.start, r.start + p.stop) for r, p in zip(region, part, strict=True))
            self.writer.submit(self.array.__setitem__, place, block[part]).result()


def read(path: Path, series: Series) -> Picture:
    zarr = optional("zarr", "dask")
    node = zarr.open(path.absolute(), mode="r")
    attributes = dict(node.attrs)
    ours = attributes.pop("deblur", {})
    metadata = {key: ours[key] for key in _PLAIN if key in ours}
    metadata |= {key: base64.b64decode(ours[key]) for key in _BINARY if key in ours}
    metadata |= records.parsed(json.dumps(ours["record"]) if "record" in ours else None)
    metadata["zarr_format"] = node.metadata.zarr_format
    if isinstance(node, zarr.Array):
        array = node
        names = getattr(node.metadata, "dimension_names", None) or attributes.get("_ARRAY_DIMENSIONS", ())
    else:
        ome = attributes.get("ome", attributes)
        if len(ome.get("multiscales", ())) != 1:
            raise DeblurError("it is a Zarr group, not one image; name the folder of an array inside it")
        scales = ome["multiscales"][0]
        del scales["datasets"][1:]  # The coarser levels are not written again.
        array = node[scales["datasets"][0]["path"]]
        names = [axis if isinstance(axis, str) else axis["name"] for axis in scales.get("axes", "tczyx")]
        labels = [channel.get("label", "") for channel in ome.get("omero", {}).get("channels", ())]
        metadata |= present(ome_zarr=True, spacing=_spacing(scales), channels=any(labels) and labels)
    metadata |= present(zarr_attributes=attributes)
    pixels: Any = _Chunks(path, array)
    axes = "".join(_letter(str(name)) for name in names)
    if len(axes) != array.ndim or axes.count("Y") != 1 or axes.count("X") != 1:
        axes, metadata = guess_axes(array.shape), bands(array.shape, array.dtype) | metadata
    if (nodata := ours.get("nodata", _nodata(array))) is not None:
        metadata["nodata"] = nodata
    picture = Picture(*in_order(pixels, axes), metadata)
    if picture.axes != axes:
        metadata.pop("ome_zarr", None)
    return picture


def _nodata(array: Any) -> float | None:
    """What xarray names as missing, or else the fill value, unless it is the zero that every array has by default."""
    named = array.attrs.get("_FillValue")
    if isinstance(named, str):  # In version 3, xarray writes a float's bytes in base 64.
        (named,) = struct.unpack("<d", base64.b64decode(named)) if named.endswith("=") else (float(named),)
    if isinstance(named, int | float):
        return named
    return np.asarray(array.fill_value).item() if array.fill_value and array.dtype.kind in "iuf" else None


def _letter(name: str) -> str:
    return name[0].upper() if name.lower() in (*"tzcyxs", "time", "channel", "channels") else "Q"


def _spacing(scales: dict[str, Any]) -> dict[str, float]:
    steps = scales["datasets"][0].get("coordinateTransformations", []) + scales.get("coordinateTransformations", [])
    factors = [step["scale"] for step in steps if "scale" in step]
    if not factors:
        return {}
    sizes = zip(scales["axes"], np.prod(factors, axis=0).tolist(), strict=True)
    return present(**{_letter(axis["name"]): units.micrometres(size, axis.get("unit")) for axis, size in sizes})


def _move(level: dict[str, Any], shift: list[int]) -> None:
    """Keep an OME-Zarr level in its place on the stage, when its first pixel is `shift` pixels further on."""
    steps = {step["type"]: step[step["type"]] for step in level.get("coordinateTransformations", ()) if any(shift)}
    if "scale" in steps:
        steps["translation"] = (steps.get("translation", 0) + np.multiply(steps["scale"], shift)).tolist()
        level["coordinateTransformations"] = [{"type": kind, kind: values} for kind, values in steps.items()]


@contextmanager
def create(path: Path, plan: Picture) -> Iterator[Sink]:
    zarr = optional("zarr", "dask")
    metadata, shape = plan.metadata, plan.pixels.shape
    ours = {key: metadata[key] for key in _PLAIN if key in metadata} | ({"nodata": 0} if plan.nodata == 0 else {})
    ours |= {key: base64.b64encode(metadata[key]).decode() for key in _BINARY if key in metadata}
    ours |= present(record=metadata.get(records.KEY))
    attributes = copy.deepcopy(metadata.get("zarr_attributes", {})) | present(deblur=ours)
    version = metadata.get("zarr_format", 3)
    names = [f"q{i}" if axis == "Q" else axis.lower() for i, axis in enumerate(plan.axes)]
    name = None
    if metadata.get("ome_zarr"):
        level = attributes.get("ome", attributes)["multiscales"][0]["datasets"][0]
        _move(level, [metadata.get("origin", {}).get(axis, 0) for axis in plan.axes])
        zarr.create_group(path, zarr_format=version, attributes=attributes, overwrite=True)
        name, attributes = level["path"], {}
    array = zarr.create_array(
        path,
        name=name,
        overwrite=True,  # the hidden stand-in, which may hold a first try
        shape=shape,
        dtype=plan.pixels.dtype,
        chunks=tuple(min(n, _CHUNK) if a in "YXS" else 1 for a, n in zip(plan.axes, shape, strict=True)),
        fill_value=plan.nodata or 0,
        zarr_format=version,
        attributes=attributes | ({"_ARRAY_DIMENSIONS": names} if version == 2 else {}),
        dimension_names=None if version == 2 else names,
        chunk_key_encoding={"name": "v2", "separator": "/"} if name and version == 2 else None,
    )
    with ThreadPoolExecutor(1) as writer:
        yield _ChunkWriter(path, array, writer)
