"""Whether a JPEG holds all of its picture (ITU-T T.81, annex B).

libjpeg fills in whatever is missing with grey, and neither Pillow nor imagecodecs passes on its warning.
"""

import re
from dataclasses import dataclass, field

import imagecodecs
import numpy as np

from .faults import cut_off

_MARKER = re.compile(rb"\xff([\xc0-\xcf\xd9-\xfe])")  # any that has a segment, or ends the image
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE, _FIRST_ARITHMETIC = (0xC2, 0xCA), 0xC9
_SCAN, _END = 0xDA, 0xD9
_FILLER = b"\xa5\x6c\x93\xda" * 16  # decodes to something, and holds no marker


@dataclass
class Stream:
    """A JPEG's bytes without their end marker, and where in them each scan's coded data lie."""

    data: bytes
    frame: int = 0  # the offset of the frame header's fields
    coding: int = 0  # its marker
    appended: int = 0  # bytes after the image, apart from padding
    scans: list[slice] = field(default_factory=list)

    @property
    def bits(self) -> int:
        return self.data[self.frame]

    @property
    def header_at_8_bits(self) -> bytes:
        return self.data[: self.frame] + b"\x08" + self.data[self.frame + 1 : self.scans[0].start]


def parse(data: bytes) -> Stream:
    """Walk the first image's segments, and refuse it if some component or coefficient has no scan."""
    stream, owed, marker = Stream(data), set(), _MARKER.search(data, 2)
    while marker and (code := marker[1][0]) != _END:
        start = marker.end() + 2
        end = start + max(0, int.from_bytes(data[marker.end() : start]) - 2)
        body, marker = data[start:end], _MARKER.search(data, end)
        if code in _FRAMES:
            stream.frame, stream.coding = start, code
            owed = {(component, k) for component in body[6::3] for k in range(64)}
        elif code == _SCAN:
            first, last, approximation = body[-3:] if stream.coding in _PROGRESSIVE else (0, 63, 0)
            if approximation % 16 == 0:  # The scan holds the lowest bit.
                owed -= {(component, k) for component in body[1:-3:2] for k in range(first, last + 1)}
            stream.scans.append(slice(end, marker.start() if marker else _before_zeros(data)))
    if owed or not stream.scans:
        raise cut_off("scans are missing")
    stream.data = data[: stream.scans[-1].stop]
    stream.appended = len(data[marker.end() :].strip(b"\0\xff \r\n")) if marker else 0
    return stream


def _before_zeros(data: bytes) -> int:
    """An unfinished download is often padded to its full size with zeros, which would decode as a picture."""
    return min(len(data), len(data.rstrip(b"\0")) + len(_FILLER))


def decode(stream: Stream, mode: str) -> np.ndarray:
    """The pixels, if they stay the same when filler follows every run of coded data. A whole run never reaches it."""
    space = {"L": "GRAYSCALE", "RGB": "RGB", "CMYK": "CMYK"}[mode]
    pixels = imagecodecs.jpeg8_decode(stream.data + b"\xff\xd9", outcolorspace=space)
    if stream.coding < _FIRST_ARITHMETIC:  # An arithmetic coder leaves out its last zeros on purpose.
        again = imagecodecs.jpeg8_decode(_with_filler(stream), outcolorspace=space)
        if not np.array_equal(pixels, again):
            raise cut_off("scan data are missing")
    return pixels


def _with_filler(stream: Stream) -> bytes:
    pieces, done = [], 0
    for scan in stream.scans:
        coded = stream.data[scan]
        restarts = _RESTART.findall(coded)
        if any(marker[1] % 8 != k % 8 for k, marker in enumerate(restarts)):
            raise cut_off("restart intervals are missing")
        pieces.append(stream.data[done : scan.start])
        for k, run in enumerate(_RESTART.split(coded)):
            pieces += run.rstrip(b"\xff"), _FILLER, bytes([0xFF, 0xD0 + k % 8])
        pieces.append(_FILLER)
        done = scan.stop
    return b"".join([*pieces, b"\xff\xd9"])
