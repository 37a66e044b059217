"""Reading and writing image files, whole or piece by piece."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from ..errors import DeblurError
from . import limits
from .atomic import replacing
from .faults import reading, writing
from .formats import ZARR, source_format, target_format
from .lazy import LazyArray, Sink
from .picture import Picture


def read_image(path: str | os.PathLike[str]) -> Picture:
    """Read an image into memory. The format is known by the file's first bytes, whatever its name."""
    return _read(Path(path), large=float("inf"))


@contextmanager
def open_image(path: str | os.PathLike[str]) -> Iterator[Picture]:
    """As `read_image`, but the pixels of a large file stay on disk if its format allows."""
    yield _read(Path(path), large=limits.LARGE)


def _read(path: Path, large: float) -> Picture:
    def fetched(value: object) -> object:
        return value.load() if isinstance(value, LazyArray) and value.nbytes <= large else value

    with reading(path):
        picture = source_format(path).module.read(path)
        if picture.pixels.dtype.kind not in "buif":
            raise DeblurError(f"it holds {picture.pixels.dtype.name} values; save real numbers")
        metadata = {key: fetched(value) for key, value in picture.metadata.items()}
        return Picture(fetched(picture.pixels), picture.axes, metadata)


def write_image(path: str | os.PathLike[str], picture: Picture | np.ndarray) -> None:
    """Write an image in the format that the suffix names. An existing file is replaced whole."""
    if not isinstance(picture, Picture):
        picture = Picture(picture)
    shape = picture.pixels.shape
    y = picture.axes.index("Y")
    rows = max(1, limits.LARGE // (picture.pixels.dtype.itemsize * int(np.prod(shape[y + 1 :]))))
    with create_image(path, picture, shape, picture.pixels.dtype) as sink:
        for *plane, band in np.ndindex(*shape[:y], -(-shape[y] // rows)):
            region = (*(slice(i, i + 1) for i in plane), slice(band * rows, (band + 1) * rows))
            sink[region] = picture.pixels[region]


@contextmanager
def create_image(path: str | os.PathLike[str], like: Picture, shape: Sequence[int], dtype: DTypeLike) -> Iterator[Sink]:
    """Give a sink that takes the pixels of a new file as `sink[region] = block`, in any order.

    Axes and metadata are those of `like`. All that can be refused is refused on entry, and the file
    appears only on a clean exit. Blocks are cast as NumPy casts them, so round and clip them first.
    """
    path, dtype = Path(path), np.dtype(dtype).newbyteorder("=")
    with writing(path):
        limits.check_piecewise(tuple(shape))
        plan = Picture(np.broadcast_to(np.zeros((), dtype), tuple(shape)), like.axes, like.metadata)
        chosen = target_format(path, plan)
        if not chosen.piecewise:
            limits.check_in_memory(plan.pixels.shape, dtype)
    if path.name.lower().endswith((".ome.tif", ".ome.tiff", ".ome.btf")):
        plan.metadata = plan.metadata | {"tiff_flavour": "ome"}
    with replacing(path, folder=chosen is ZARR) as temporary, ExitStack() as stack:
        if chosen.piecewise:
            with writing(path):
                sink = stack.enter_context(chosen.module.create(temporary, plan))
            yield sink
        else:
            pixels = np.zeros(shape, dtype)
            yield pixels
            pixels = pixels.reshape(shape[:2]) if plan.samples == 1 else pixels
            with writing(path), temporary.open("wb") as file:
                chosen.module.write(file, Picture(pixels, "YXS"[: pixels.ndim], plan.metadata))
