"""The frames of an AVI, MP4 or MOV file, which PyAV decodes."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import DeblurError
from . import cicp
from .faults import cut_off, optional, reading
from .picture import Picture

_CONTAINERS = {"avi": rb"RIFF.{4}AVI ", "mov": rb".{4}(ftyp(?!avi[fs]|hei|hev|mif1|msf1|crx)|moov|mdat|wide|free)"}


class Video(NamedTuple):
    length: int  # in frames, as its header says, or 0
    size: tuple[int, int]
    frames: Iterator[Callable[[], Picture]]  # One that is not called for is not converted.


def container_of(path: Path) -> str | None:
    """FFmpeg's name for it, if it is a video. It is not left to guess, as a playlist makes it open other files."""
    if not path.is_file():
        return None
    with reading(path), path.open("rb") as file:
        head = file.read(16)
    return next((name for name, magic in _CONTAINERS.items() if re.match(magic, head, re.DOTALL)), None)


@contextmanager
def open_video(path: Path, name: str) -> Iterator[Video]:
    with reading(path):
        _check_whole(path, name)
        container = optional("av", "video").open(f"file:{path.absolute()}", format=name)
    with container:
        with reading(path):
            if not container.streams.video:
                raise DeblurError("it holds no video; name a file with pictures in it")
            stream = container.streams.video[0]
            size, decoded = (stream.height, stream.width), container.decode(stream)

        def frames() -> Iterator[Callable[[], Picture]]:
            while True:
                with reading(path):
                    frame = next(decoded, None)
                if frame is None:
                    return
                yield partial(_picture, frame)

        yield Video(stream.frames, size, frames())


def _check_whole(path: Path, name: str) -> None:
    """FFmpeg reads a file that is cut off as far as it goes, and says nothing. But each outer chunk states its size."""
    end, at = path.stat().st_size, 0
    with path.open("rb") as file:
        while at + 8 <= end:
            file.seek(at)
            head = file.read(16)
            if name == "avi":
                size = 8 + int.from_bytes(head[4:8], "little") if head[:4] == b"RIFF" else 0
            else:
                size = int.from_bytes(head[8:] if head[:4] == b"\0\0\0\1" else head[:4]) * head[4:8].isalnum()
            at += size or end - at
    if at > end:
        raise cut_off()


def _picture(frame: Any) -> Picture:
    parts = frame.format.components
    is_grey, is_deep = len(parts) < 3 and not frame.format.has_palette and parts[0].is_luma, parts[0].bits > 8
    pixels = frame.to_ndarray(format=[["rgb24", "rgb48le"], ["gray", "gray16le"]][is_grey][is_deep])
    pixels = np.rot90(pixels, round(frame.rotation / 90))
    return Picture(pixels, "YXS"[: pixels.ndim], cicp.metadata(frame.color_primaries, frame.color_trc))
