"""EXIF inside a TIFF, where it is a pair of directories that tifffile does not write."""

import struct
from pathlib import Path
from typing import Any

import tifffile

from . import tags
from .picture import Picture

TEXT = (269, 271, 272, 306, 315, 33432)  # document name, make, model, date, artist, copyright


def read(tiff: tifffile.TiffFile, page: Any) -> bytes | None:
    """The photographic tags of a page, as a block like a JPEG's."""
    if not any(link in page.tags for link in (tags.EXIF_IFD, tags.GPS_IFD)):
        return None
    from PIL import Image

    source = Image.Exif()
    source.endian, source.bigtiff = tiff.byteorder, tiff.is_bigtiff
    with tags.lenient():
        source.load_from_fp(tiff.filehandle, page.offset)  # type: ignore[arg-type]
        return block(source, tags.directories(source))
    return None


def block(first: Any, directories: dict[int, dict[int, Any]]) -> bytes:
    """EXIF from the text of a first directory, and the directories that it is to link to."""
    from PIL import Image

    exif = Image.Exif()
    exif.update({code: first[code] for code in TEXT if code in first} | directories)
    return exif.tobytes()


def _directories(plan: Picture, offset: int) -> bytes:
    """A directory of links to the EXIF and GPS directories, and then those, to be placed at `offset`."""
    if "exif" not in plan.metadata:
        return b""
    from PIL import Image

    block = Image.Exif()
    block.endian = "<"
    with tags.lenient():
        block.update(tags.directories(tags.parse(tags.exif_for(plan))))
        return block.tobytes(offset)[len(tags.EXIF_PREFIX) + 8 :]
    return b""


def _links(directories: bytes) -> dict[int, bytes]:
    entries = (directories[2 + 12 * i : 14 + 12 * i] for i in range(int.from_bytes(directories[:2], "little")))
    return {struct.unpack_from("<H", entry)[0]: entry for entry in entries}


def text_tags(plan: Picture) -> dict[int, str]:
    """The part of EXIF that a TIFF holds as tags of its own."""
    if "exif" in plan.metadata:
        with tags.lenient():
            exif = tags.parse(plan.metadata["exif"])
            return {code: str(exif[code]) for code in TEXT if code in exif}
    return {}


def stand_ins(plan: Picture) -> list[tuple[Any, ...]]:
    """A tag to keep the place of each link, with the code just before the link's own."""
    return [(code - 1, 4, 1, 0, True) for code in _links(_directories(plan, 8))]


def append(path: Path, plan: Picture) -> None:
    """Put the EXIF directories at the end of a new file, and links to them in place of the stand-ins."""
    end = (path.stat().st_size + 1) // 2 * 2
    directories = _directories(plan, end)
    if not (links := _links(directories)):
        return
    with tifffile.TiffFile(path) as tiff:
        pieces = {tiff.pages.first.tags[code - 1].offset: entry for code, entry in links.items()}
    with path.open("rb+") as file:
        for offset, piece in (pieces | {end: directories}).items():
            file.seek(offset)
            file.write(piece)
