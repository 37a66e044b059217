"""The record of how an image was made, as JSON inside its file. Each format's module says where it lies."""

import json
import os
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import DeblurError
from .picture import Picture

KEY = "deblur"
MOST_BYTES = 8 << 20
_MARK = b"\0deblur\0"
_TAIL = struct.Struct(f"<Q{len(_MARK)}s")  # the record's length, and the mark


def text_of(picture: Picture) -> bytes:
    """The picture's record in printable ASCII, or nothing if it has none."""
    if not (record := picture.metadata.get(KEY)):
        return b""
    text = json.dumps(record, separators=(",", ":")).encode()
    if len(text) > MOST_BYTES:
        raise DeblurError(f"its record is over {MOST_BYTES >> 20} MiB; take {KEY!r} out of its metadata")
    return text


def parsed(text: object) -> dict[str, Any]:
    """Metadata from what a file held, which is None if it held nothing. A damaged record is an empty one."""
    if text is None:
        return {}
    if isinstance(text, str | bytes) and len(text) <= MOST_BYTES:
        with suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(text), dict):
                return {KEY: record}
    return {KEY: {}}


def trailer(picture: Picture) -> bytes:
    """For a format that has no place for text, and whose readers stop at the last pixel."""
    return text + _TAIL.pack(len(text), _MARK) if (text := text_of(picture)) else b""


def from_trailer(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        end = file.seek(-_TAIL.size, os.SEEK_END)
        length, mark = _TAIL.unpack(file.read())
        if mark != _MARK:
            return {}
        file.seek(max(0, end - length))
        return parsed(file.read(min(length, MOST_BYTES)))
