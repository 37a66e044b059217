"""The table of formats: how each is recognised, and what it can hold."""

import importlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from ..errors import DeblurError, unknown
from .picture import Picture

_INTEGERS = ("uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64")
_NUMBERS = (*_INTEGERS, "float16", "float32", "float64")
_PHOTO = ("grey", "RGB", "grey with alpha", "RGB with alpha")
_ANY = (*_PHOTO, "CMYK", "CMYK with alpha", "extra samples", "premultiplied alpha")


@dataclass(frozen=True)
class Format:
    """A format, whose module has `read(path, series)` and, if it has `dtypes` to write, `write(file, picture)`.

    A piecewise format holds stacks, and has the context manager `create(path, plan)` in place of `write`.
    A plan is a picture with the shape, type and metadata of the file to be, and pixels that take no memory.
    """

    name: str
    suffixes: tuple[str, ...]
    magic: bytes  # a regular expression for the first bytes
    dtypes: tuple[str, ...] = ()
    colours: tuple[str, ...] = ()
    piecewise: bool = False
    max_side: int = 2**31 - 1
    code: str = ""  # the module's name, if it is not the format's

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f".{self.code or self.name.lower()}", __package__)

    def arranged(self, picture: Picture) -> Picture:
        """`picture` with red, green and blue where this format keeps them: in FITS as planes, elsewhere as samples."""
        if self.name == "FITS" and picture.axes == "YXS" and _colours(picture) == "RGB":
            return Picture(picture.pixels.transpose(2, 0, 1), "CYX", picture.metadata | {"rgb": True})
        if self.name not in ("FITS", "NPY", "Zarr") and picture.has_colour_planes:
            return Picture(picture.pixels.transpose(1, 2, 0), "YXS", picture.metadata)
        return picture

    def flips(self, picture: Picture) -> bool:
        """Whether rows that run up from the bottom have to be reversed, as this format is shown from the top down."""
        return bool(picture.metadata.get("bottom_up")) and self.name not in ("FITS", "NPY")

    def lacks(self, picture: Picture) -> str | None:
        """What this format cannot hold of `picture`, if anything."""
        picture = self.arranged(picture)
        size = dict(zip(picture.axes, picture.pixels.shape, strict=True))
        if not self.piecewise and picture.axes not in ("YX", "YXS"):
            return f"a stack (axes {picture.axes})"
        if _colours(picture) not in self.colours:
            return _colours(picture)
        if max(size["Y"], size["X"]) > self.max_side:
            return f"more than {self.max_side} pixels a side"
        return None if picture.pixels.dtype.name in self.dtypes else f"{picture.pixels.dtype.name} pixels"


_NO_MAGIC = rb"(?!)"
ZARR = Format("Zarr", (".zarr",), _NO_MAGIC, (*_NUMBERS, "bool"), _ANY, True)
FORMATS = (
    Format("PNG", (".png",), rb"\x89PNG", ("uint8", "uint16"), _PHOTO, max_side=10**6),
    Format("TIFF", (".tif", ".tiff", ".btf"), rb"II[*+]\0|MM\0[*+]", _NUMBERS, _ANY, True),
    Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), rb"\xff\xd8\xff", ("uint8",),
           ("grey", "RGB", "CMYK"), max_side=65500),
    Format("BMP", (".bmp",), rb"BM.{13}\0\0\0", ("uint8",), ("grey", "RGB")),
    Format("WebP", (".webp",), rb"RIFF.{4}WEBP", ("uint8",), _PHOTO, max_side=16383),
    Format("NPY", (".npy",), rb"\x93NUMPY", (*_NUMBERS, "bool"), (*_PHOTO, "extra samples"), True),
    Format("FITS", (".fits", ".fit", ".fts", ".fz"), rb"SIMPLE  =", (*_INTEGERS, "float32", "float64"),
           ("grey",), True),
    ZARR,
)  # fmt: skip
FOR_SCREENS = frozenset(entry.name for entry in FORMATS if not entry.piecewise)
SUFFIXES = frozenset(suffix for entry in FORMATS for suffix in entry.suffixes)

# The magic is Canon's, Olympus's, Panasonic's, Fujifilm's, Sigma's and Minolta's. Other raw files start as TIFF does.
RAW = Format(
    "camera raw",
    (".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".srf", ".sr2", ".orf", ".rw2", ".rwl", ".raf", ".pef",
     ".srw", ".x3f", ".mrw", ".3fr", ".fff", ".iiq", ".erf", ".kdc", ".dcr", ".mef", ".mos"),
    rb"II\*\0.{4}CR\x02|.{4}ftypcrx |II.{4}HEAPCCDR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|FOVb|\0MRM",
    code="raw",
)  # fmt: skip
_TARGA = Format("Targa", (".tga",), _NO_MAGIC, code="others")
_ND2 = Format("ND2", (".nd2",), rb"\xda\xce\xbe\x0a")
# Targa has no magic, and the oldest ND2 files have JPEG 2000's, so the suffix has to help.
_BY_NAME = (_TARGA, rb".[\0\1][\1\2\3\x09\x0a\x0b]"), (_ND2, rb"\0\0\0\x0cjP  ")
_READ_ONLY = (
    RAW,
    Format("AVIF", (".avif",), rb"\0\0\0.ftyp(.{4}){0,8}?avi[fs]"),
    Format("HEIF", (".heic", ".heif", ".hif"), rb".{4}ftyp(hei|hev|mif1|msf1)"),
    Format("CZI", (".czi",), rb"ZISRAWFILE"),
    _ND2,
    Format("LIF", (".lif",), rb"\x70\0\0\0.{4}\x2a"),
    Format("SER", (".ser",), rb"LUCAM-RECORDER"),
    Format("XISF", (".xisf",), rb"XISF0100"),
    Format("GIF", (".gif",), rb"GIF8[79]a"),
    Format("JPEG 2000", (".jp2", ".j2k", ".jpf", ".jpx"), rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ", code="jpeg2000"),
    Format("Netpbm", (".pbm", ".pgm", ".ppm", ".pnm", ".pam", ".pfm"), rb"P[1-6Ff]\s+[\d#]|P7\s+[A-Z#]"),
    Format("Photoshop", (".psd",), rb"8BPS", code="photoshop"),
    Format("PCX", (".pcx",), rb"\x0a[\0\2\3\5]\x01[\1\2\4\x08]", code="others"),
    Format("SGI", (".sgi",), rb"\x01\xda[\0\1]\x01", code="others"),
    Format("Sun raster", (".ras",), rb"\x59\xa6\x6a\x95", code="others"),
    Format("QOI", (".qoi",), rb"qoif", code="others"),
    Format("DDS", (".dds",), rb"DDS \x7c\0", code="others"),
    _TARGA,
)
# Its two bytes lie where any other format may have them by chance, so it is tried last.
_DELTAVISION = Format("DeltaVision", (".dv", ".r3d", ".d3d"), rb".{96}(\xa0\xc0|\xc0\xa0)")
READ_SUFFIXES = SUFFIXES | {suffix for entry in (*_READ_ONLY, _DELTAVISION) for suffix in entry.suffixes}

_CONVERT = "which is not supported; convert it to PNG or TIFF"
_REFUSED = {
    rb".{4}ftyp|RIFF.{4}AVI ": "a video; give it to deblur fuse, or export its frames as PNG files",
    rb"\x1aE\xdf\xa3": "a video in Matroska or WebM; convert it to MP4 for deblur fuse, or export its frames",
    rb"\xff\x0a|\0\0\0\x0cJXL ": f"a JPEG XL image, {_CONVERT}",
    rb"\x01\xda[\0\1]\x02": f"a 16-bit SGI image, {_CONVERT}",
    rb"v/1\x01": f"an OpenEXR image, {_CONVERT}",
    rb"%PDF-|%!PS|\xc5\xd0\xd3\xc6": f"a PDF or PostScript document, {_CONVERT}",
    rb".{128}DICM": f"a DICOM file, {_CONVERT}",
    rb"\x89HDF|MATLAB \d\.\d MAT": "an HDF5 or MATLAB file; save the array as .npy or TIFF",
    rb"\x1f\x8b": "compressed with gzip; unpack it first",
    rb"PK\x03\x04": "a zip archive (as .npz and .xlsx are); unpack it, or save the array as .npy or CSV",
}


def _colours(picture: Picture) -> str:
    if picture.has_alpha and picture.metadata.get("premultiplied"):
        return "premultiplied alpha"
    models = {4: "CMYK"} if picture.metadata.get("cmyk") else {1: "grey", 3: "RGB"}
    model = models.get(picture.samples - picture.has_alpha)
    return model + " with alpha" * picture.has_alpha if model else "extra samples"


def _is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def _is_one_zarr_image(path: Path) -> bool:
    """Whether a folder is an array or an OME-Zarr image, and so no more than an image to lose."""
    files = (path / name for name in ("zarr.json", ".zarray", ".zattrs"))
    return any(re.search(rb'"(fill_value|multiscales)"', f.read_bytes()) for f in files if f.is_file())


def _recognise(path: Path) -> Format | DeblurError | None:
    if path.is_dir():
        return ZARR if _is_zarr(path) else None
    if path.exists() and not path.is_file():  # Reading a pipe could wait for ever.
        return None
    with path.open("rb") as file:
        head = file.read(132)
    for entry, start in _BY_NAME:
        if path.suffix.lower() in entry.suffixes and re.match(start, head, re.DOTALL):
            return entry
    for entry in *_READ_ONLY, *FORMATS, _DELTAVISION:
        if re.match(entry.magic, head, re.DOTALL):
            return entry
    refusals = (what for magic, what in _REFUSED.items() if re.match(magic, head, re.DOTALL))
    return next((DeblurError(f"it is {what}") for what in refusals), None)


def is_image(path: str | os.PathLike[str]) -> bool:
    """Whether the first bytes are those of a format that is read, or of one that is refused by name."""
    with suppress(OSError, ValueError):
        return _recognise(Path(path)) is not None
    return False


def source_format(path: Path) -> Format:
    """The format of a file, by its first bytes."""
    found = _recognise(path)
    if isinstance(found, Format):
        return found
    if found:
        raise found
    if not path.is_file():
        raise DeblurError(f"it is {'a folder' if path.is_dir() else 'a device or pipe'}; name an image file")
    if not path.stat().st_size:
        raise DeblurError("the file is empty; copy or export it again")
    raise DeblurError("its content is not an image in a format that is read; convert it to PNG or TIFF")


def check_replaceable(path: Path) -> None:
    """A folder is never replaced unless it is one Zarr image."""
    target = Path(os.path.realpath(path))
    if (
        path.suffix.lower() in ZARR.suffixes
        and target.is_dir()
        and not _is_one_zarr_image(target)
        and any(target.iterdir())
    ):
        raise DeblurError("it is a folder that holds other things than one Zarr image; choose another name")


def by_suffix(path: Path) -> Format:
    """The format that an output's name asks for."""
    chosen = next((entry for entry in FORMATS if path.suffix.lower() in entry.suffixes), None)
    if chosen is None and path.suffix.lower() in READ_SUFFIXES:
        raise DeblurError(f"{path.suffix} files are read but not written; write .tif, or .fits to keep FITS keywords")
    if chosen is None:
        raise unknown("suffix", path.suffix, (entry.suffixes[0] for entry in FORMATS))
    return chosen


def target_format(path: Path, plan: Picture) -> Format:
    """The format that a suffix asks for, provided that it can hold `plan`."""
    chosen = by_suffix(path)
    check_replaceable(path)
    if lack := chosen.lacks(plan):
        able = ", ".join(entry.suffixes[0] for entry in FORMATS if not entry.lacks(plan))
        cures = [f"write one of {able}"] if able else []
        if lack == f"{plan.pixels.dtype.name} pixels":
            cures.append(f"give --dtype {'float32' if 'float32' in chosen.dtypes else chosen.dtypes[-1]}")
        raise DeblurError(f"{chosen.name} cannot hold {lack}; {', or '.join(cures) or 'crop the image'}")
    return chosen
