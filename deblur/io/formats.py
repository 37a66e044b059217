"""The table of formats: how each is recognised, and what it can hold."""

import importlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from ..errors import DeblurError, unknown
from .faults import camera_raw
from .picture import Picture

_INTEGERS = ("uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64")
_NUMBERS = (*_INTEGERS, "float16", "float32", "float64")
_PHOTO = ("grey", "RGB", "grey with alpha", "RGB with alpha")
_ANY = (*_PHOTO, "CMYK", "CMYK with alpha", "extra samples", "premultiplied alpha")


@dataclass(frozen=True)
class Format:
    """A format, whose module has `read(path)` and `write(file, picture)`.

    A piecewise format holds stacks, and has the context manager `create(path, plan)` in place of `write`.
    A plan is a picture with the shape, type and metadata of the file to be, and pixels that take no memory.
    """

    name: str
    suffixes: tuple[str, ...]
    magic: bytes  # a regular expression for the first bytes
    dtypes: tuple[str, ...]
    colours: tuple[str, ...]
    piecewise: bool = False
    max_side: int = 2**31 - 1

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f".{self.name.lower()}", __package__)

    def lacks(self, picture: Picture) -> str | None:
        """What this format cannot hold of `picture`, if anything."""
        size = dict(zip(picture.axes, picture.pixels.shape, strict=True))
        if not self.piecewise and picture.axes not in ("YX", "YXS"):
            return f"a stack (axes {picture.axes})"
        if _colours(picture) not in self.colours:
            return _colours(picture)
        if max(size["Y"], size["X"]) > self.max_side:
            return f"more than {self.max_side} pixels a side"
        return None if picture.pixels.dtype.name in self.dtypes else f"{picture.pixels.dtype.name} pixels"


ZARR = Format("Zarr", (".zarr",), rb"(?!)", (*_NUMBERS, "bool"), _ANY, True)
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
SUFFIXES = frozenset(suffix for entry in FORMATS for suffix in entry.suffixes)

# Canon, Olympus, Panasonic, Fujifilm, Sigma and Minolta. Other makers' raw files start as any TIFF does.
_RAW = rb"II\*\0.{4}CR\x02|.{4}ftypcrx |II.{4}HEAPCCDR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|FOVb|\0MRM"
_CONVERT = "which is not supported; convert it to PNG or TIFF"
_REFUSED = {
    rb"GIF8[79]a": "a GIF image or animation, which is not supported; export its frames as PNG or TIFF",
    rb".{4}ftyp(hei|hev|mif1|msf1|avi[fs])": f"a HEIF or AVIF image, {_CONVERT}",
    rb".{4}ftyp|RIFF.{4}AVI |\x1aE\xdf\xa3": "a video; export its frames as PNG files or as a TIFF stack",
    rb"\xff\x0a|\0\0\0\x0cJXL ": f"a JPEG XL image, {_CONVERT}",
    rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ": f"a JPEG 2000 image, {_CONVERT}",
    rb"8BPS": f"a Photoshop document, {_CONVERT}",
    rb"v/1\x01": f"an OpenEXR image, {_CONVERT}",
    rb"P[1-7]\s": f"a Netpbm image, {_CONVERT}",
    rb"%PDF-": f"a PDF document, {_CONVERT}",
    rb"ZISRAWFILE|\xda\xce\xbe\x0a|\x70\0\0\0.{4}\x2a": "a CZI, ND2 or LIF file; export it as OME-TIFF",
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
    if re.match(_RAW, head, re.DOTALL):
        return camera_raw()
    for entry in FORMATS:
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
    raise DeblurError(f"its content is not an image in any of {', '.join(f.name for f in FORMATS)}")


def target_format(path: Path, plan: Picture) -> Format:
    """The format that a suffix asks for, provided that it can hold `plan`."""
    chosen = next((entry for entry in FORMATS if path.suffix.lower() in entry.suffixes), None)
    if chosen is None:
        raise unknown("suffix", path.suffix, (entry.suffixes[0] for entry in FORMATS))
    if chosen is ZARR and path.is_dir() and not _is_one_zarr_image(path) and any(path.iterdir()):
        raise DeblurError("it is a folder that holds other things than one Zarr image; choose another name")
    if lack := chosen.lacks(plan):
        able = ", ".join(entry.suffixes[0] for entry in FORMATS if not entry.lacks(plan))
        cures = [f"write one of {able}"] if able else []
        if lack == f"{plan.pixels.dtype.name} pixels":
            cures.append(f"give --dtype {'float32' if 'float32' in chosen.dtypes else chosen.dtypes[-1]}")
        raise DeblurError(f"{chosen.name} cannot hold {lack}; {', or '.join(cures) or 'crop the image'}")
    return chosen
