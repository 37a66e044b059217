"""EXIF, XMP and colour profiles, which several formats carry in the same form."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from . import cicp, curves, previews
from .lazy import rearranged
from .picture import Picture, present
from .quiet import quietly

EXIF_PREFIX = b"Exif\0\0"
ORIENTATION, EXIF_IFD, GPS_IFD = 0x0112, 0x8769, 0x8825
_MAKE, _MODEL, _COLOUR_SPACE, _WIDTH, _HEIGHT, _INTEROP_IFD = 0x010F, 0x0110, 0xA001, 0xA002, 0xA003, 0xA005
_MAKER_NOTE = 0x927C
_ADOBE_RGB_CHROMATICITIES = (0.3127, 0.3290, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
# The stored axes that each orientation reverses. From 5 up, Y and X are then swapped.
_REVERSED = {2: "X", 3: "YX", 4: "Y", 5: "", 6: "Y", 7: "YX", 8: "X"}
_XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>)\s*)(\d)""")


@contextmanager
def lenient() -> Iterator[None]:
    """Damaged EXIF is common, and no reason to refuse or to warn about a photograph."""
    faults = SyntaxError, ValueError, KeyError, TypeError, OSError, struct.error
    with suppress(*faults), quietly():
        yield


def upright(picture: Picture, orientation: object = None) -> Picture:
    """`picture` turned as its format asks, or else its EXIF, or else its XMP, with tags that no longer ask for it."""
    pixels, axes, metadata = picture.pixels, picture.axes, dict(picture.metadata)
    orientation = orientation or _exif_orientation(metadata.get("exif")) or _xmp_orientation(metadata.get("xmp", b""))
    if isinstance(orientation, int) and orientation in _REVERSED:
        order, y = list(range(len(axes))), axes.index("Y")
        if orientation >= 5:
            order[y : y + 2] = y + 1, y
            if "dpi" in metadata:
                metadata["dpi"] = metadata["dpi"][::-1]
            if "spacing" in metadata:
                metadata["spacing"] = {{"X": "Y", "Y": "X"}.get(a, a): s for a, s in picture.spacing.items()}
        pixels = rearranged(pixels, order, [axes.index(axis) for axis in _REVERSED[orientation]])
    if "xmp" in metadata:
        metadata["xmp"] = _XMP_ORIENTATION.sub(rb"\g<1>1", metadata["xmp"])
    turned = Picture(pixels, axes, metadata)
    if "exif" in metadata:
        metadata["exif"] = exif_for(turned)
    return turned


def parse(exif: bytes) -> Any:
    """EXIF as Pillow's mapping from tag to value."""
    from PIL import Image

    tags = Image.Exif()
    tags.load(exif)
    return tags


def directories(exif: Any) -> dict[int, dict[int, Any]]:
    """The photographic and GPS directories of parsed EXIF, less what points to places in the old file."""
    stale = (_INTEROP_IFD, _MAKER_NOTE)
    found = {link: exif.get_ifd(link) for link in (EXIF_IFD, GPS_IFD)}
    return {link: {k: v for k, v in tags.items() if k not in stale} for link, tags in found.items() if tags}


def _exif_orientation(exif: bytes | None) -> object:
    with lenient():
        return parse(exif).get(ORIENTATION) if exif else None
    return None


def _xmp_orientation(xmp: bytes) -> int | None:
    match = _XMP_ORIENTATION.search(xmp)
    return int(match[2]) if match else None


def exif_encoding(exif: bytes, bits: int = 8) -> dict[str, Any]:
    """The metadata entries for the colour space that EXIF states, or implies by naming a camera.

    It implies nothing above 8 bits, since scientific cameras name themselves too.
    """
    with lenient():
        tags = parse(exif)
        photo = tags.get_ifd(EXIF_IFD)
        space = photo.get(_COLOUR_SPACE)
        if space != 1 and _INTEROP_IFD in photo and tags.get_ifd(_INTEROP_IFD).get(1) == "R03":
            return {"transfer": "adobe-rgb", "chromaticities": _ADOBE_RGB_CHROMATICITIES}
        if space == 1 or (bits <= 8 and (_MAKE in tags or _MODEL in tags)):
            return {"transfer": "srgb"}
    return {}


def exif_for(picture: Picture) -> bytes:
    """The picture's EXIF, saying "upright" and the present size, with no thumbnail or other preview.

    The bytes are patched where they lie, because maker notes hold offsets that a rewrite would break.
    """
    exif = bytearray(previews.out_of_exif(picture.metadata.get("exif", b"").removeprefix(EXIF_PREFIX)))
    order = "<" if exif.startswith(b"II") else ">"
    size = dict(zip(picture.axes, picture.pixels.shape, strict=True))

    def patch(directory: int, values: dict[int, int]) -> None:
        end = directory + 2 + 12 * struct.unpack_from(order + "H", exif, directory)[0]
        for entry in range(directory + 2, end, 12):
            tag, kind, _, value = struct.unpack_from(order + "HHII", exif, entry)
            if tag in values:
                struct.pack_into(order + ("H" if kind == 3 else "I"), exif, entry + 8, values[tag])
            elif tag == EXIF_IFD and ORIENTATION in values:
                with suppress(struct.error):
                    patch(value, {_WIDTH: size["X"], _HEIGHT: size["Y"]})

    with suppress(struct.error):
        patch(struct.unpack_from(order + "I", exif, 4)[0], {ORIENTATION: 1})
    return bytes(exif)


def with_srgb_curve(metadata: dict[str, Any]) -> dict[str, Any]:
    """The metadata of a picture that has been encoded anew under sRGB's curve, in the primaries that it had."""
    primaries = metadata.get("chromaticities") or ("icc" in metadata and curves.primaries_of(metadata["icc"]))
    chunks = [chunk for chunk in metadata.get("png_chunks", ()) if chunk[0] in (b"tEXt", b"zTXt", b"iTXt", b"pHYs")]
    kept = {key: value for key, value in metadata.items() if key not in ("icc", "exposure", "png_chunks")}
    return kept | present(transfer="srgb", chromaticities=primaries, png_chunks=chunks)


def profile_for(picture: Picture, *, must_match: bool = False, for_show: bool = False) -> bytes | None:
    """The picture's ICC profile or, if it is encoded and has none, one that says how.

    With `must_match`, a grey profile on colour pixels, or the reverse, is replaced too. With `for_show`, the format
    has no other place for primaries, so they get a profile with the curve that a viewer would assume.
    """
    grey = picture.samples - picture.has_alpha < 3
    profile = picture.metadata.get("icc")
    fits = profile and not (must_match and profile[16:20] != (b"GRAY" if grey else b"RGB "))
    metadata, curve, codes = picture.metadata, picture.curve, cicp.of_hdr(picture)
    if fits and (not codes or cicp.in_profile(metadata["icc"])):
        return profile
    if codes:
        return cicp.into_profile(curves.make_profile(curve, grey, metadata.get("chromaticities")), codes)
    primaries, stated = metadata.get("chromaticities"), "transfer" in metadata or profile
    # EXIF would pass linear data off as encoded, unless a profile overrules it.
    if curve or (stated and ("exif" in metadata or primaries)):
        return curves.make_profile(curve, grey, primaries)
    return curves.make_profile(curves.SRGB, grey, primaries) if primaries and for_show else None
