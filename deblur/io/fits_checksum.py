"""The checksums of an HDU (FITS standard 4.0, appendix J), a chunk at a time. astropy needs all of it at once."""

from typing import Any, BinaryIO

import numpy as np

CHUNK = 1024 * 2880
_ALL_ONES = 0xFFFFFFFF


def _add(total: int, data: bytes) -> int:
    """Add `data` to a 32-bit ones' complement sum."""
    total += int(np.frombuffer(data + bytes(-len(data) % 4), ">u4").sum(dtype=np.uint64))
    return (total - 1) % _ALL_ONES + 1 if total else 0


def _sum(file: BinaryIO, start: int, end: int, total: int = 0) -> int:
    file.seek(start)
    for place in range(start, end, CHUNK):
        total = _add(total, file.read(min(CHUNK, end - place)))
    return total


def changed_part(file: BinaryIO, sums: tuple[Any, Any], start: int, data: int, end: int) -> str | None:
    """What differs from when an HDU's DATASUM and CHECKSUM were made, if anything. Either may be None."""
    data_sum, whole = (str(value or "").strip() for value in sums)
    if not (data_sum.isdecimal() or whole):
        return None
    found = _sum(file, data, end)
    if data_sum.isdecimal() and int(data_sum) != found:
        return "pixels"
    if whole and _sum(file, start, data, found) != _ALL_ONES:
        return "header" if data_sum.isdecimal() else "header or pixels"
    return None


def seal(file: BinaryIO, header: Any, data: int, end: int) -> None:
    """Fill in the two cards of a header, whose CHECKSUM is all zeros so far."""
    data_sum = _sum(file, data, end)
    header["DATASUM"] = str(data_sum)
    header["CHECKSUM"] = _spell(_add(data_sum, header.tostring().encode()) ^ _ALL_ONES)


def _spell(checksum: int) -> str:
    """Sixteen letters and digits that add `checksum` to a sum of zeros."""
    columns = []
    for byte in checksum.to_bytes(4):
        codes = [ord("0") + byte // 4] * 4
        codes[0] += byte % 4
        for i in 0, 2:
            while not bytes(codes[i : i + 2]).isalnum():
                codes[i], codes[i + 1] = codes[i] + 1, codes[i + 1] - 1
        columns.append(codes)
    text = bytes(np.transpose(columns).ravel().tolist()).decode()
    return text[-1] + text[:-1]  # The value starts one byte before a word boundary.
