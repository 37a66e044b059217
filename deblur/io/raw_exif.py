"""Where a camera raw file keeps its EXIF."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import tifffile

from . import boxes, tags, tiff_exif
from .faults import optional

_HEAD = 1 << 22  # bytes, within which Canon and Minolta put their tags
_CANON = bytes.fromhex("85c0b687820f11e08111f4ce462b6a48")  # names the box that holds a CR3's


def read(path: Path, raw: Any) -> bytes | None:
    """From the file's own directories or, failing that, from the preview that LibRaw finds in it."""
    with suppress(tifffile.TiffFileError), tifffile.TiffFile(path) as tiff:  # Some makers' files are no TIFF.
        return tiff_exif.read(tiff, tiff.pages.first)
    with path.open("rb") as file:
        head = file.read(_HEAD)
    with tags.lenient():
        if head[4:12] == b"ftypcrx ":
            parts = dict(boxes.boxes(head, head.index(_CANON) + len(_CANON)))
            links = {tags.EXIF_IFD: b"CMT2", tags.GPS_IFD: b"CMT4"}
            found = {link: dict(tags.parse(parts[name])) for link, name in links.items() if name in parts}
            return tiff_exif.block(tags.parse(parts[b"CMT1"]), found)
        rawpy = optional("rawpy", "raw")
        with suppress(rawpy.LibRawError):
            # LibRaw gives a preview that has no EXIF what it has read from the maker's own records.
            holder = head if head.startswith(b"\0MRM") else bytes(raw.extract_thumb().data)
            if start := re.search(rb"(?:Exif\0\0|\0TTW.{4})(?=II|MM)", holder, re.DOTALL):
                exif = tags.parse(holder[start.end() :])
                return tiff_exif.block(exif, tags.directories(exif))
    return None
