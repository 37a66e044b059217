"""A TIFF's plain tags, in both directions."""

from dataclasses import replace
from typing import Any

import numpy as np
import tifffile

from . import curves, records, tags, tiff_exif, units
from .picture import Picture, present
from .tiff_samples import CFA_PATTERN, CFA_SIZE, NODATA

_TIEPOINTS, _TRANSFORMATION = 33922, 34264
_GEO = (33550, _TIEPOINTS, _TRANSFORMATION, 34735, 34736, 34737, 42112)  # GeoTIFF and GDAL
_XMP, _WHITE_POINT, _PRIMARIES = 700, 318, 319
_RECORD = 65180  # in the range that is left free for private use
_EXPOSURE, _EXPOSURE_OFFSET = 50730, 51109  # DNG's BaselineExposure, and what its colour profile adds
_BYTE, _TEXT, _SHORT, _FRACTION, _SIGNED_FRACTION = 1, 2, 3, 5, 10
# The keys of metadata in a description of our own, where neither ImageJ's nor OME's can hold the picture.
_OURS = {"spacing": "spacing_um", "channels": "channel_names", "interval": "interval_s"}
_OURS |= {"objective": "objective", "emission": "emission_nm", "excitation": "excitation_nm"}
_OURS |= {"ome_channels": "channel_optics"}


def read(tiff: tifffile.TiffFile, page: Any) -> dict[str, Any]:
    xmp = page.tags.valueof(_XMP)
    metadata = present(
        icc=page.iccprofile,
        xmp=xmp.encode() if isinstance(xmp, str) else xmp if isinstance(xmp, bytes) else None,
        exif=tiff_exif.read(tiff, page),
        exposure=exposure(page),
        tiff_tags=[(t.code, int(t.dtype), t.count, t.value) for t in page.tags if t.code in tiff_exif.TEXT + _GEO],
    )
    metadata |= records.parsed(page.tags.valueof(_RECORD))
    if "icc" not in metadata:
        metadata |= tags.exif_encoding(metadata["exif"], page.bitspersample) if "exif" in metadata else {}
        xy = _fractions(page, _WHITE_POINT) + _fractions(page, _PRIMARIES)
        metadata |= present(chromaticities=len(xy) == 8 and curves.primaries(xy))
    per_inch = {2: 1.0, 3: 2.54}.get(page.resolutionunit)
    if per_inch and all(resolution(page)):
        metadata["dpi"] = tuple(n * per_inch for n in resolution(page))
    return metadata


def _fractions(page: Any, code: int | str) -> list[float]:
    tag = page.tags.get(code)
    pairs = (
        np.reshape(tag.value, (-1, 2)).tolist()
        if tag is not None and tag.dtype in (_FRACTION, _SIGNED_FRACTION)
        else []
    )
    return [top / bottom if bottom else 0 for top, bottom in pairs]


def exposure(page: Any) -> float:
    """The stops by which linear values are to be brightened when they are shown."""
    return float(np.clip(sum(_fractions(page, _EXPOSURE) + _fractions(page, _EXPOSURE_OFFSET)), -10, 10))


def resolution(page: Any) -> list[float]:
    """Pixels in a unit along X and Y; 0 where the page does not say."""
    return [(*_fractions(page, name), 0)[0] for name in ("XResolution", "YResolution")]


def read_description(tiff: tifffile.TiffFile, number: int) -> dict[str, Any]:
    """Other programs write JSON here too, so an entry counts only if it has the form that we give it."""
    if not tiff.shaped_metadata:
        return present(tiff_description=tiff.pages.first.description)
    entries = tiff.shaped_metadata[min(number, len(tiff.shaped_metadata) - 1)]
    kinds = {"spacing": dict, "objective": dict, "interval": int | float}
    found = {key: entries[name] for key, name in _OURS.items() if isinstance(entries.get(name), kinds.get(key, list))}
    found["spacing"] = present(**{axis: units.positive(size) for axis, size in found.get("spacing", {}).items()})
    return present(**found)


def description(plan: Picture) -> dict[str, Any]:
    """The arguments of `TiffWriter.write` for the description of a plain file."""
    metadata: dict[str, Any] = plan.metadata | {"spacing": plan.spacing}
    ours = present(**{name: metadata.get(key) for key, name in _OURS.items()})
    if "tiff_description" in metadata and plan.axes in ("YX", "YXS", "QYX", "QYXS") and not ours:
        return {"metadata": None, "description": metadata["tiff_description"].encode(errors="backslashreplace")}
    return {"metadata": {"axes": plan.axes} | ours}


def fixes_the_grid(picture: Picture) -> bool:
    """Whether tags count pixels as they are stored, so that turning the picture upright would falsify them."""
    codes = {code for code, *_ in picture.metadata.get("tiff_tags", ())}
    return "bayer" in picture.metadata or bool(codes & {_TIEPOINTS, _TRANSFORMATION})


def with_orientation(picture: Picture, page: Any) -> Picture:
    """The picture as it is stored, with its orientation left for viewers to apply."""
    kept = [(tag.code, int(tag.dtype), 1, int(tag.value)) for tag in page.tags if tag.code == tags.ORIENTATION]
    return replace(picture, metadata=picture.metadata | {"tiff_tags": picture.metadata.get("tiff_tags", []) + kept})


def extra(plan: Picture, with_exif: bool) -> list[tuple[Any, ...]]:
    """The tags that tifffile has no argument for."""
    metadata = plan.metadata
    found: dict[int, Any] = {code: (_TEXT, 0, text) for code, text in tiff_exif.text_tags(plan).items()}
    for code, kind, count, value in metadata.get("tiff_tags", ()):
        found[code] = kind, count, _moved(code, value, metadata["origin"]) if "origin" in metadata else value
    if xmp := metadata.get("xmp"):
        found[_XMP] = _BYTE, len(xmp), xmp
    if record := records.text_of(plan):
        found[_RECORD] = _TEXT, 0, record
    if stops := metadata.get("exposure"):
        found[_EXPOSURE] = _SIGNED_FRACTION, 1, (round(1000 * stops), 1000)
    if plan.nodata is not None:
        found[NODATA] = _TEXT, 0, repr(plan.nodata)
    if pattern := metadata.get("bayer"):
        found[CFA_SIZE] = _SHORT, 2, (2, 2)
        found[CFA_PATTERN] = _BYTE, 4, bytes("RGBCMYW".find(colour) % 8 for colour in pattern)
    if (xy := metadata.get("chromaticities")) and not tags.profile_for(plan):
        fractions = [part for n in xy for part in (round(1e5 * abs(n)), 10**5)]
        found |= {_WHITE_POINT: (_FRACTION, 2, fractions[:4]), _PRIMARIES: (_FRACTION, 6, fractions[4:])}
    entries = [
        (code, kind, count, value.encode(errors="backslashreplace") if isinstance(value, str) else value, True)
        for code, (kind, count, value) in found.items()
    ]
    return [*entries, *(tiff_exif.stand_ins(plan) if with_exif else ())]


def _moved(code: int, value: Any, origin: dict[str, int]) -> Any:
    """A GeoTIFF tag for a frame whose first pixel lies at `origin` in the old one."""
    shift = origin.get("X", 0), origin.get("Y", 0)
    if code == _TIEPOINTS:  # rows of: column, row, 0, and the place on the map
        return (np.reshape(value, (-1, 6)) - (*shift, 0, 0, 0, 0)).ravel().tolist()
    if code == _TRANSFORMATION:  # takes (column, row, 0, 1) to the map
        matrix = np.array(value).reshape(4, 4)
        matrix[:, 3] += matrix[:, :2] @ shift
        return matrix.ravel().tolist()
    return value
