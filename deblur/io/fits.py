"""FITS: one image of the file, through astropy. The other HDUs pass through as bytes."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ..errors import DeblurError
from . import fits_checksum, fits_header, limits
from .faults import cut_off, optional
from .fits_checksum import CHUNK
from .fits_header import SHIFTS, number, value
from .lazy import LazyArray, RawArray, Region, Sink, check_space
from .picture import Picture, present
from .series import Series

_BLOCK = 2880
_STORED = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
_MOST_AXES = 999  # and columns, by the standard


class _Unit(NamedTuple):
    """An HDU's header as it is stored, and its offsets in the file."""

    header: Any
    start: int
    data: int
    end: int

    @property
    def is_image(self) -> bool:
        if value(self.header, "ZIMAGE"):
            return number(self.header, "ZNAXIS") > 1
        plain = value(self.header, "XTENSION", "IMAGE") in ("IMAGE", "IUEIMAGE") and not value(self.header, "GROUPS")
        return plain and self.header["NAXIS"] > 1 and self.header.data_size > 0


class _Section(LazyArray):
    """The values of an image HDU, compressed or not.

    astropy scales 16 bits in float32, which rounds their steps under a large BZERO, and overlooks BLANK among
    unsigned integers. So it is left the shift to unsigned alone.
    """

    def __init__(self, path: Path, index: int, header: Any) -> None:
        stored, blank = np.dtype(_STORED[header["BITPIX"]]), value(header, "BLANK")
        self.index, self.scale, self.zero = index, number(header, "BSCALE", 1), number(header, "BZERO")
        self.blank = blank if isinstance(blank, int) and stored.kind != "f" else None
        other = np.dtype(f"{'u' if stored.kind == 'i' else 'i'}{stored.itemsize}")
        shifted = stored.kind != "f" and self.zero == SHIFTS.get(other.name)
        self.exact = self.scale == 1 and self.blank is None and (shifted or not self.zero)
        if self.exact:
            dtype = other if shifted else stored
        else:
            dtype = np.result_type(stored, "f4" if abs(self.zero) <= 2**18 * abs(self.scale) else "f8")
        super().__init__(path, [header[f"NAXIS{n}"] for n in range(header["NAXIS"], 0, -1)], dtype)

    def read(self, region: Region) -> np.ndarray:
        with _opened(self.path, do_not_scale_image_data=not (self.exact and self.zero), ignore_blank=True) as hdus:
            stored = hdus[self.index].section[region]
        if self.exact:
            return np.array(stored, self.dtype)
        values = (stored * np.float64(self.scale) + self.zero).astype(self.dtype, copy=False)
        return values if self.blank is None else np.where(stored == self.blank, np.nan, values)


@contextmanager
def _opened(path: Path, **options: Any) -> Iterator[Any]:
    """Given a name, astropy would take some for URLs."""
    with path.open("rb") as file, optional("astropy.io.fits", "fits").open(file, memmap=False, **options) as hdus:
        yield hdus


def read(path: Path, series: Series) -> Picture:
    size = path.stat().st_size
    with path.open("rb") as file:
        units = list(_units(file, size))
        images = [index for index, unit in enumerate(units) if unit.is_image]
        if not images:
            raise DeblurError("it holds no image, only tables or spectra")
        index = images[series.among([str(value(units[k].header, "EXTNAME", "")) for k in images])]
        header, start, data, end = units[index]
        sums = value(header, "DATASUM"), value(header, "CHECKSUM")
        changed = fits_checksum.changed_part(file, sums, start, data, end)
    if value(header, "ZIMAGE"):
        tile = [number(header, f"ZTILE{n}", header["ZNAXIS1"] if n == 1 else 1) for n in range(1, header["ZNAXIS"] + 1)]
        limits.check_in_memory(tuple(map(int, tile)), "f8")
        with _opened(path, do_not_scale_image_data=True) as hdus:
            header = hdus[index].header.copy()
    pixels = _Section(path, index, header)
    axes, metadata = fits_header.describe(header, pixels.shape)
    metadata |= present(
        fits_before=start and RawArray(path, 0, [start], "u1"),
        fits_after=size > end and RawArray(path, end, [size - end], "u1"),
        notes=changed
        and [f"The FITS checksum is wrong: its {changed} changed later. Unless you did that, copy it again."],
    )
    return Picture(pixels, axes, metadata)


def _units(file: BinaryIO, size: int) -> Iterator[_Unit]:
    """Every HDU, with its counts bounded before astropy builds lists from them."""
    fits, start = optional("astropy.io.fits", "fits"), 0
    while file.read(1) in (b"S", b"X"):  # SIMPLE or XTENSION. Some programs append other things.
        file.seek(start)
        header = fits.Header.fromfile(file)
        if not all(0 <= number(header, key) <= _MOST_AXES for key in ("NAXIS", "ZNAXIS", "TFIELDS")):
            raise cut_off("it claims over 999 axes or columns")
        data = file.tell()
        if not 0 <= header.data_size <= size - data:
            raise cut_off()
        yield _Unit(header, start, data, data + header.data_size_padded)
        start = file.seek(data + header.data_size_padded)


class _Stored:
    """A sink that shifts integers to the signedness that FITS has, and marks missing floats as FITS does."""

    def __init__(self, raw: RawArray, plan: Picture) -> None:
        self.raw, self.dtype, self.nodata = raw, plan.pixels.dtype, plan.nodata

    def __setitem__(self, key: slice | Region, block: np.ndarray) -> None:
        block = np.asarray(block, self.dtype)
        if self.dtype.name in SHIFTS:
            block = (block - np.array(SHIFTS[self.dtype.name], self.dtype)).view(self.raw.dtype)
        elif self.dtype.kind == "f" and self.nodata is not None:
            block = np.where(block == self.nodata, np.nan, block)
        self.raw[key] = block


@contextmanager
def create(path: Path, plan: Picture) -> Iterator[Sink]:
    """Write the image in its old place among the HDUs, unscaled, so that no range or precision is lost."""
    fits = optional("astropy.io.fits", "fits")
    before, after = (plan.metadata.get(key, np.empty(0, "u1")) for key in ("fits_before", "fits_after"))
    check_space(path, before.nbytes + plan.pixels.nbytes + after.nbytes)
    header = fits_header.build(fits, plan)
    data = before.nbytes + len(header.tostring())
    end = data + plan.pixels.nbytes + -plan.pixels.nbytes % _BLOCK
    with path.open("wb") as file:
        _copy(before, file)
        file.truncate(end)
    yield _Stored(RawArray(path, data, plan.pixels.shape, _STORED[header["BITPIX"]]), plan)
    with path.open("rb+") as file:
        fits_checksum.seal(file, header, data, end)
        file.seek(before.nbytes)
        file.write(header.tostring().encode())
        file.seek(end)
        _copy(after, file)
    if path.suffix.lower() == ".fz":
        _compress(fits, path, before.nbytes, end)


def _copy(source: Any, file: BinaryIO) -> None:
    for start in range(0, source.nbytes, CHUNK):
        file.write(source[start : start + CHUNK].tobytes())


def _compress(fits: Any, path: Path, start: int, end: int) -> None:
    """Replace the image HDU between two offsets by a losslessly compressed one."""
    whole, packed = path.read_bytes(), io.BytesIO()
    image = (fits.ImageHDU if start else fits.PrimaryHDU).fromstring(whole[start:end], uint=True)
    hdu = fits.CompImageHDU(image.data, image.header, compression_type="GZIP_2", quantize_level=0)
    fits.HDUList([fits.PrimaryHDU(), hdu]).writeto(packed, output_verify="ignore", checksum=True)
    with path.open("wb") as file:
        file.writelines([whole[:start], packed.getbuffer()[_BLOCK if start else 0 :], whole[end:]])
