"""Reading and writing image files, whole or piece by piece."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..errors import DeblurError
from . import cicp, extras, limits, ngff
from .faults import reading, writing
from .formats import ZARR, Format, source_format, target_format
from .lazy import Flipped, LazyArray, Sink, Transposed
from .outputs import Outputs, PathLike
from .picture import Picture, flipped_bayer, present
from .series import Series


def read_image(path: PathLike, *, series: int | str | None = None) -> Picture:
    """Read an image into memory.

    Parameters
    ----------
    path : str or path-like
        The file. Its format is known by its first bytes, whatever its name.
    series : int or str, optional
        Of a file with several images, such as a microscope's scenes, the name of one or its number from 0.

    Returns
    -------
    Picture
        The pixels, upright and in the stored type, with their axes and metadata.

    Raises
    ------
    DeblurError
        If the file is missing, damaged, too large or of a kind that is not read.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_image(f"{folder}/a.png", np.zeros((48, 64, 3), np.uint16))
    ...     picture = read_image(f"{folder}/a.png")
    >>> picture.axes, picture.pixels.dtype.name
    ('YXS', 'uint16')
    """
    return _read(Path(path), series, large=float("inf"))


@contextmanager
def open_image(path: PathLike, *, series: int | str | None = None) -> Iterator[Picture]:
    """As `read_image`, but the pixels of a large file stay on disk if its format allows."""
    yield _read(Path(path), series, large=limits.LARGE)


def _read(path: Path, wanted: int | str | None, large: float) -> Picture:
    def fetched(value: Any) -> Any:
        return value.load() if isinstance(value, LazyArray) and value.nbytes <= large else value

    with reading(path):
        series = Series(wanted)
        picture = source_format(path).module.read(path, series)
        if not series.asked:
            series.among([""])
        if picture.pixels.dtype.kind not in "buif":
            raise DeblurError(f"it holds {picture.pixels.dtype.name} values; save real numbers")
        metadata = {key: fetched(value) for key, value in picture.metadata.items()}
        metadata = cicp.in_profile(metadata.get("icc", b"")) | metadata
        xmp = metadata.pop("xmp", b"")
        notes = [*series.notes, *(picture.metadata.get("notes") or extras.note(xmp))]
        metadata |= present(xmp=extras.unclaimed(xmp), notes=notes)
        return Picture(fetched(picture.pixels), picture.axes, metadata)


def write_image(path: PathLike, picture: Picture | np.ndarray) -> None:
    """Write an image in the format that the suffix names.

    Parameters
    ----------
    path : str or path-like
        The file. One that exists is replaced whole.
    picture : Picture or numpy.ndarray
        The pixels, which keep their type, and as much of the metadata as the format holds.

    Raises
    ------
    DeblurError
        If the format cannot hold the type, the stack or the colours, or the file cannot be written.

    Examples
    --------
    >>> import tempfile
    >>> stack = Picture(np.zeros((5, 48, 64), np.uint16), "ZYX", {"spacing": {"Z": 0.3, "Y": 0.1, "X": 0.1}})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_image(f"{folder}/stack.ome.tif", stack)
    ...     read_image(f"{folder}/stack.ome.tif").spacing
    {'Z': 0.3, 'Y': 0.1, 'X': 0.1}
    """
    with Outputs(True) as outputs:
        put_image(outputs, path, picture)


def put_image(outputs: Outputs, path: PathLike, picture: Picture | np.ndarray, *, reserved: bool = False) -> None:
    """As `write_image`, as one of a job's outputs."""
    if not isinstance(picture, Picture):
        picture = Picture(picture)
    shape = picture.pixels.shape
    y = picture.axes.index("Y")
    rows = max(1, limits.LARGE // (picture.pixels.dtype.itemsize * int(np.prod(shape[y + 1 :]))))
    with create_image(path, picture, shape, picture.pixels.dtype, outputs, reserved=reserved) as sink:
        for *plane, band in np.ndindex(*shape[:y], -(-shape[y] // rows)):
            region = (*(slice(i, i + 1) for i in plane), slice(band * rows, (band + 1) * rows))
            sink[region] = picture.pixels[region]


def copy_image(outputs: Outputs, path: PathLike, source: Path | None, pixels: Any, like: Picture) -> None:
    """Write the pixels of `source` again, under a reserved name. A JPEG is not compressed a second time."""
    picture = Picture(pixels, like.axes, like.metadata)
    chosen = target_format(Path(path), picture)
    if chosen.name != "JPEG" or source is None or source_format(source) is not chosen:
        put_image(outputs, path, picture, reserved=True)
        return
    with reading(source):
        data = source.read_bytes()
    with outputs.writing(path) as temporary:
        temporary.write_bytes(chosen.module.with_record(data, picture))


def reserve_image(outputs: Outputs, path: PathLike, like: Picture, shape: Sequence[int]) -> Format:
    """Refuse now what `create_image` would, and take the name for it. It may then be created more than once."""
    chosen, *_ = _planned(Path(path), like, shape, like.pixels.dtype.newbyteorder("="))
    outputs.claim(path, folder=chosen is ZARR)
    return chosen


def _planned(path: Path, like: Picture, shape: Sequence[int], dtype: np.dtype) -> tuple[Format, Picture, Picture]:
    """The format, and the picture to be: as it will be given, and as the format arranges it."""
    with writing(path):
        limits.check_piecewise(tuple(shape))
        given = Picture(np.broadcast_to(np.zeros((), dtype), tuple(shape)), like.axes, like.metadata)
        chosen = target_format(path, given)
        plan = chosen.arranged(given)
        if not chosen.piecewise:
            limits.check_in_memory(plan.pixels.shape, dtype)
        if path.name.lower().endswith(ngff.SUFFIX):
            if not ngff.can_hold(plan):
                raise DeblurError(f"OME-Zarr cannot hold the axes {plan.axes}; write a plain .zarr, or .tif")
            plan.metadata = plan.metadata | {"ome_zarr": True}
    if path.name.lower().endswith((".ome.tif", ".ome.tiff", ".ome.btf")):
        plan.metadata = plan.metadata | {"tiff_flavour": "ome"}
    if chosen.flips(plan) and plan.is_mosaic:
        plan.metadata = plan.metadata | {"bayer": flipped_bayer(plan.metadata["bayer"], shape[-2])}
    return chosen, given, plan


@contextmanager
def create_image(
    path: PathLike,
    like: Picture,
    shape: Sequence[int],
    dtype: DTypeLike,
    outputs: Outputs | None = None,
    *,
    reserved: bool = False,
) -> Iterator[Sink]:
    """Give a sink that takes the pixels of a new file as `sink[region] = block`, in any order.

    Axes and metadata are those of `like`. All that can be refused is refused on entry, and the file appears
    only on a clean exit, or with `outputs` on theirs. Blocks are cast as NumPy casts them, so round and clip them.
    """
    path, dtype = Path(path), np.dtype(dtype).newbyteorder("=")
    chosen, given, plan = _planned(path, like, shape, dtype)
    with ExitStack() as stack:
        outputs = outputs or stack.enter_context(Outputs(True))
        if not reserved:
            outputs.claim(path, folder=chosen is ZARR)
        temporary = stack.enter_context(outputs.writing(path))
        writer = stack.enter_context(ExitStack())
        with writing(path):
            if chosen.piecewise:
                sink = writer.enter_context(chosen.module.create(temporary, plan))
            else:
                sink = np.zeros(plan.pixels.shape, dtype)
        y = plan.axes.index("Y")
        upright = Flipped(sink, y, plan.pixels.shape[y]) if chosen.flips(plan) else sink
        yield upright if plan is given else Transposed(upright, (2, 0, 1) if plan.axes == "CYX" else (1, 2, 0))
        with writing(path):
            writer.close()
            if not chosen.piecewise:
                pixels = sink.reshape(sink.shape[:2]) if plan.samples == 1 else sink
                with temporary.open("wb") as file:
                    chosen.module.write(file, Picture(pixels, "YXS"[: pixels.ndim], plan.metadata))
