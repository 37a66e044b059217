"""FITS: the first image in the file. astropy parses the headers; the other HDUs pass through as bytes."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import DeblurError
from . import limits
from .faults import cut_off, optional
from .lazy import LazyArray, RawArray, Region, Sink, check_space
from .picture import Picture, micrometres, present

_BLOCK = 2880
_CHUNK = 1024 * _BLOCK
_STORED = {8: "u1", 16: ">i2", 32: ">i4", 64: ">i8", -32: ">f4", -64: ">f8"}
# FITS has one signedness for each width. The other is stored with this BZERO, which flips the top bit.
_SHIFTS = {"int8": -(2**7), "uint16": 2**15, "uint32": 2**31, "uint64": 2**63}
_REWRITTEN = re.compile(
    r"SIMPLE|XTENSION|BITPIX|NAXIS\d*|EXTEND|[PG]COUNT|BSCALE|BZERO|Z?BLANK|DATAM(IN|AX)|CHECKSUM|DATASUM"
)


class _Physical(LazyArray):
    """The values that the stored ones stand for."""

    def __init__(self, stored: RawArray, scaling: tuple[float, float, int | None]) -> None:
        super().__init__(stored.path, stored.shape, _physical(np.zeros(0, stored.dtype), *scaling).dtype)
        self.stored, self.scaling = stored, scaling

    def read(self, region: Region) -> np.ndarray:
        return _physical(self.stored.read(region), *self.scaling)


class _Shifted(RawArray):
    """A sink for the integer types that FITS stores with a shift."""

    def __setitem__(self, key: slice | Region, block: np.ndarray) -> None:
        super().__setitem__(key, _flip_top_bit(np.asarray(block, _other_sign(self.dtype))))


def _other_sign(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"{'u' if dtype.kind == 'i' else 'i'}{dtype.itemsize}")


def _flip_top_bit(values: np.ndarray) -> np.ndarray:
    return (values.view(f"u{values.itemsize}") ^ (1 << 8 * values.itemsize - 1)).view(_other_sign(values.dtype))


def _physical(stored: np.ndarray, scale: float, zero: float, blank: int | None) -> np.ndarray:
    blank = None if stored.dtype.kind == "f" else blank
    if scale == 1 and blank is None:
        if zero == 0:
            return stored
        if stored.dtype.kind != "f" and zero == _SHIFTS.get(_other_sign(stored.dtype).name):
            return _flip_top_bit(stored)
    values = stored * np.float64(scale) + zero
    if blank is not None:
        values[stored == blank] = np.nan
    resolved = abs(zero) <= 2**18 * abs(scale)  # Else float32 would round the steps between stored values.
    return values.astype(np.result_type(stored, np.float32) if resolved else np.float64, copy=False)


def read(path: Path) -> Picture:
    fits, size = optional("astropy.io.fits", "fits"), path.stat().st_size
    with warnings.catch_warnings(action="ignore"):  # Real headers break small rules, and astropy says so.
        with path.open("rb") as file, fits.open(file, memmap=False, disable_image_compression=True) as hdus:
            index = next((i for i, hdu in enumerate(hdus) if _is_image(hdu)), None)
            last = hdus[-1].fileinfo()
            file.seek(last["datLoc"] + last["datSpan"])
            if last["datLoc"] + hdus[-1].size > size or file.read(1) == b"X":  # half an XTENSION header
                raise cut_off()
            if index is None:
                raise DeblurError("it holds no image, only tables or spectra")
            header, place = hdus[index].header, hdus[index].fileinfo()
        pixels: np.ndarray | LazyArray
        if header.get("ZIMAGE"):
            header, pixels = _decompress(fits, path, index)
        else:
            pixels = _Physical(
                RawArray(path, place["datLoc"], _shape(header), _STORED[header["BITPIX"]]), _scaling(header)
            )
        text = header.tostring()
    end = min(place["datLoc"] + place["datSpan"], size)
    axes = str(header.get("AXES", ""))
    if len(axes) != pixels.ndim or not re.fullmatch("[TZCQ]*YX", axes):
        axes = "YX".rjust(pixels.ndim, "Q")
    sizes = {a: micrometres(header.get(f"CDELT{n}"), header.get(f"CUNIT{n}")) for n, a in enumerate(axes[::-1], 1)}
    metadata = present(
        fits_header=text,
        fits_before=place["hdrLoc"] and RawArray(path, 0, [place["hdrLoc"]], "u1"),
        fits_after=size - end and RawArray(path, end, [size - end], "u1"),
        spacing=present(**{axis: size for axis, size in sizes.items() if axis in "ZYX"}),
    )
    return Picture(pixels, axes, metadata)


def _is_image(hdu: Any) -> bool:
    if hdu.header.get("ZIMAGE"):
        return hdu.header["ZNAXIS"] > 1
    return hdu.is_image and hdu.header["NAXIS"] > 1 and hdu.size > 0


def _shape(header: Any) -> tuple[int, ...]:
    return tuple(header[f"NAXIS{n}"] for n in range(header["NAXIS"], 0, -1))


def _scaling(header: Any) -> tuple[float, float, int | None]:
    blank = header.get("BLANK")
    return header.get("BSCALE", 1), header.get("BZERO", 0), blank if isinstance(blank, int) else None


def _decompress(fits: Any, path: Path, index: int) -> tuple[Any, np.ndarray]:
    with path.open("rb") as file, fits.open(file, memmap=False, do_not_scale_image_data=True) as hdus:
        header = hdus[index].header.copy()
        limits.check_in_memory(_shape(header), _STORED[header["BITPIX"]])
        stored = hdus[index].data
        return header, _physical(stored.astype(stored.dtype.newbyteorder("="), copy=False), *_scaling(header))


@contextmanager
def create(path: Path, plan: Picture) -> Iterator[Sink]:
    """Write the image in its old place among the HDUs, unscaled, so that no range or precision is lost."""
    fits = optional("astropy.io.fits", "fits")
    shape, dtype = plan.pixels.shape, plan.pixels.dtype
    before, after = (plan.metadata.get(key, np.empty(0, "u1")) for key in ("fits_before", "fits_after"))
    check_space(path, before.nbytes + plan.pixels.nbytes + after.nbytes)
    with warnings.catch_warnings(action="ignore"):
        header = _header(fits, plan)
        start = before.nbytes + len(header.tostring())
    end = start + plan.pixels.nbytes + -plan.pixels.nbytes % _BLOCK
    with path.open("wb") as file:
        _copy(before, file)
        file.truncate(end)
    yield (_Shifted if dtype.name in _SHIFTS else RawArray)(path, start, shape, _STORED[header["BITPIX"]])
    with path.open("rb+") as file, warnings.catch_warnings(action="ignore"):
        file.seek(start)
        data_sum = 0
        while chunk := file.read(_CHUNK):
            data_sum = _sum(chunk, data_sum)
        header["DATASUM"] = str(data_sum)
        header["CHECKSUM"] = _spell(_sum(header.tostring().encode("ascii", "replace"), data_sum) ^ 0xFFFFFFFF)
        file.seek(before.nbytes)
        file.write(header.tostring().encode("ascii", "replace"))
        file.seek(end)
        _copy(after, file)
    if path.suffix.lower() == ".fz":
        _compress(fits, path, before.nbytes, end)


def _copy(source: Any, file: BinaryIO) -> None:
    for start in range(0, source.nbytes, _CHUNK):
        file.write(source[start : start + _CHUNK].tobytes())


def _header(fits: Any, plan: Picture) -> Any:
    shape, dtype, metadata = plan.pixels.shape, plan.pixels.dtype, plan.metadata
    extension = "fits_before" in metadata
    cards = [
        ("XTENSION", "IMAGE") if extension else ("SIMPLE", True),
        ("BITPIX", dtype.itemsize * (-8 if dtype.kind == "f" else 8)),
        ("NAXIS", len(shape)),
        *((f"NAXIS{n}", size) for n, size in enumerate(shape[::-1], 1)),
        *([("PCOUNT", 0), ("GCOUNT", 1)] if extension else [("EXTEND", True)]),
        *([("BSCALE", 1), ("BZERO", _SHIFTS[dtype.name])] if dtype.name in _SHIFTS else []),
        ("CHECKSUM", "0" * 16),
        ("DATASUM", "0"),
    ]
    old = fits.Header.fromstring(metadata.get("fits_header", ""))
    header = fits.Header(cards + [card for card in old.cards if not _REWRITTEN.fullmatch(card.keyword)])
    for n, (axis, size) in enumerate(zip(plan.axes[::-1], shape[::-1], strict=True), 1):
        # A full convolution adds or takes a margin of half the PSF, which moves the reference pixel.
        if change := size - old.get(f"NAXIS{n}", size):
            for key in [key for key in header if re.fullmatch(f"CRPIX{n}[A-Z]?", key)]:
                header[key] += (change + (change > 0)) // 2
        if axis in plan.spacing and not old:
            header[f"CDELT{n}"], header[f"CUNIT{n}"] = plan.spacing[axis], "um"
    if set(plan.axes) - set("QYX"):
        header["AXES"] = plan.axes, "slowest axis first"
    if history := metadata.get("history"):  # A header holds printable ASCII alone.
        header.add_history(re.sub("[^ -~]", lambda match: ascii(match[0])[1:-1], history))
    return header


def _sum(data: bytes, total: int) -> int:
    """Add `data` to a 32-bit ones' complement sum."""
    total += int(np.frombuffer(data, ">u4").sum(dtype=np.uint64))
    return (total - 1) % 0xFFFFFFFF + 1 if total else 0


def _spell(checksum: int) -> str:
    """Sixteen letters and digits that add `checksum` to a sum of zeros (FITS standard 4.0, appendix J)."""
    columns = []
    for byte in checksum.to_bytes(4):
        codes = [ord("0") + byte // 4] * 4
        codes[0] += byte % 4
        for i in 0, 2:
            while not bytes(codes[i : i + 2]).isalnum():
                codes[i], codes[i + 1] = codes[i] + 1, codes[i + 1] - 1
        columns.append(codes)
    text = bytes(np.transpose(columns).ravel().tolist()).decode()
    return text[-1] + text[:-1]  # The value starts one byte before a word boundary.


def _compress(fits: Any, path: Path, start: int, end: int) -> None:
    """Replace the image HDU between two offsets by a losslessly compressed one."""
    whole, packed = path.read_bytes(), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        image = (fits.ImageHDU if start else fits.PrimaryHDU).fromstring(whole[start:end], uint=True)
        hdu = fits.CompImageHDU(image.data, image.header, compression_type="GZIP_2", quantize_level=0)
        fits.HDUList([fits.PrimaryHDU(), hdu]).writeto(packed, output_verify="ignore", checksum=True)
    with path.open("wb") as file:
        file.writelines([whole[:start], packed.getbuffer()[_BLOCK if start else 0 :], whole[end:]])
