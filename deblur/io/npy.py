"""NumPy's .npy. Only the header is parsed, so nothing is ever unpickled."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from numpy.lib import format as npy

from ..errors import DeblurError
from . import records
from .lazy import RawArray, Sink, check_space, rearranged
from .picture import Picture, bands
from .series import Series


def read(path: Path, series: Series) -> Picture:
    with path.open("rb") as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(file)
        offset = file.tell()
    if dtype.hasobject:
        raise DeblurError("it holds Python objects, which are never unpickled; save an array of numbers")
    metadata = bands(shape, dtype) | records.from_trailer(path)
    if fortran_order:
        return Picture(rearranged(RawArray(path, offset, shape[::-1], dtype), range(len(shape))[::-1]), "", metadata)
    return Picture(RawArray(path, offset, shape, dtype), "", metadata)


@contextmanager
def create(path: Path, plan: Picture) -> Iterator[Sink]:
    shape, dtype = plan.pixels.shape, plan.pixels.dtype
    check_space(path, plan.pixels.nbytes)
    with path.open("wb") as file:
        npy.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": shape})
        offset = file.tell()
        file.truncate(file.seek(offset + plan.pixels.nbytes))
        file.write(records.trailer(plan))
    yield RawArray(path, offset, shape, dtype)
