"""Metadata without the small pictures in them, which show the image as it was before any crop or retouching."""

import re
import struct
from contextlib import suppress

_LINKS = 0x8769, 0x8825, 0xA005  # to the EXIF, GPS and interoperability directories
_SIZES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4), 1))  # of a value, by its TIFF type
_NESTED = 700, 0x8649  # XMP and Photoshop's resources, which have their own places in a file
_JPEG_START, _JPEG_SCAN = re.compile(rb"\xd8\xff[\xc0\xc4\xdb\xe0-\xef\xfe]"), re.compile(rb"\xff\xda\0[\x08\x0c]")
_PHOTOSHOP = b"Photoshop 3.0\0"
_WITH_PICTURES = 1033, 1036, 1058, 1059, 1060  # two kinds of thumbnail, and copies of EXIF and XMP
_PER_SEGMENT = 65000


def out_of_exif(exif: bytes) -> bytes:
    """What the first directory leads to, less any JPEG in a value such as the maker's note.

    It stays where it lies, because maker notes hold offsets that a rewrite would break. All else becomes zeros.
    """
    order, kept, used = "<" if exif.startswith(b"II") else ">", bytearray(len(exif)), 8
    kept[:8] = exif[:8]
    directories = [int.from_bytes(exif[4:8], "little" if order == "<" else "big")]
    for directory in directories:
        with suppress(struct.error):
            end = directory + 2 + 12 * struct.unpack_from(order + "H", exif, directory)[0]
            kept[directory : directory + 2], used = exif[directory : directory + 2], max(used, end + 4)
            for entry in range(directory + 2, end, 12):
                tag, kind, count, at = struct.unpack_from(order + "HHII", exif, entry)
                kept[entry : entry + 12] = exif[entry : entry + 12]
                if tag in _LINKS and len(directories) <= len(_LINKS):
                    directories.append(at)
                elif (size := count * _SIZES.get(kind, 1)) > 4:
                    used = max(used, at + size)
                    if tag not in _NESTED:
                        kept[at : at + size] = _blanked(exif[at : at + size])
    return bytes(kept[:used])


def _blanked(value: bytes) -> bytes:
    """Some makers change a preview's first byte, so it is known by the next three and by its scan."""
    start = _JPEG_START.search(value, 1)
    if not start or not (scan := _JPEG_SCAN.search(value, start.end())):
        return value
    first, last = start.start() - 1, value.rfind(b"\xff\xd9", scan.end())
    return value[:first].ljust(len(value) if last < 0 else last + 2, b"\0") + (b"" if last < 0 else value[last + 2 :])


def out_of_photoshop(segments: list[bytes]) -> list[bytes]:
    """The bodies of a JPEG's APP13 segments, over which one list of resources may run."""
    data, kept, start = b"".join(s.removeprefix(_PHOTOSHOP) for s in segments if s.startswith(_PHOTOSHOP)), b"", 0
    while data.startswith(b"8BIM", start) and start + 12 <= len(data):
        body = start + 6 + (data[start + 6] + 2) // 2 * 2 + 4  # past the number, the padded name and the size
        end = body + (int.from_bytes(data[body - 4 : body]) + 1) // 2 * 2
        if int.from_bytes(data[start + 4 : start + 6]) not in _WITH_PICTURES:
            kept += data[start:end]
        start = end
    return [_PHOTOSHOP + kept[at : at + _PER_SEGMENT] for at in range(0, len(kept), _PER_SEGMENT)]
