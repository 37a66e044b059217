"""Signs that a TIFF is not whole. tifffile returns what is left of one, and at most logs that it did."""

import struct
from typing import Any

import tifffile

from .faults import cut_off

# Without these, pixels would be misread: description, strips, palette, tiles, JPEG tables and ICC profile.
_NEEDED = {270, 273, 279, 320, 324, 325, 347, 34675}


def _numbers(tiff: tifffile.TiffFile, offset: int, layout: str) -> tuple[Any, ...]:
    tiff.filehandle.seek(offset)
    return struct.unpack(layout, tiff.filehandle.read(struct.calcsize(layout)))


def check_chain(tiff: tifffile.TiffFile) -> None:
    """The last page that can be found must say that it is the last."""
    _, entries, link = _directory(tiff, tiff.pages[len(tiff.pages) - 1])
    if entries and _numbers(tiff, link, tiff.tiff.offsetformat)[0]:
        raise cut_off(f"its pages break off after {len(tiff.pages)}")


def check_tags(tiff: tifffile.TiffFile, page: Any) -> None:
    """tifffile passes over a tag whose value lies past the end of the file."""
    first, entries, _ = _directory(tiff, page)
    codes = {_numbers(tiff, first + k * tiff.tiff.tagsize, f"{tiff.byteorder}H")[0] for k in range(entries)}
    if lost := [code for code in codes & _NEEDED if code not in page.tags]:
        raise cut_off(f"its tag {tifffile.TIFF.TAGS[lost[0]]} is lost")


def _directory(tiff: tifffile.TiffFile, page: Any) -> tuple[int, int, int]:
    """Where a page's entries start, their number, and where the link to the next page is."""
    if not page.offset:  # tifffile has worked this page out from the others, in a file past 32-bit offsets.
        return 0, 0, 0
    (entries,) = _numbers(tiff, page.offset, tiff.tiff.tagnoformat)
    first = page.offset + tiff.tiff.tagnosize
    return first, entries, first + entries * tiff.tiff.tagsize


def check_promise(tiff: tifffile.TiffFile, values: int) -> None:
    """The description of an ImageJ stack says how many planes it has."""
    page, promised = tiff.pages.first, (tiff.imagej_metadata or {}).get("images")
    found = values // (page.imagelength * page.imagewidth)
    if isinstance(promised, int) and found < promised:
        raise cut_off(f"it has {found} of its {promised} planes")
