"""The boxes of ISO's base media format, which AVIF and Canon's CR3 use."""

import struct
from collections.abc import Iterator

Box = tuple[bytes, bytes]


def boxes(data: bytes, start: int = 0) -> Iterator[Box]:
    """The name and body of each, at one level."""
    while start + 8 <= len(data):
        size, name = struct.unpack_from(">I4s", data, start)
        head = 16 if size == 1 else 8
        size = max(head, int.from_bytes(data[start + 8 : start + 16]) if size == 1 else size or len(data))
        yield name, data[start + head : start + size]
        start += size


def child(data: bytes, name: bytes, start: int = 0) -> bytes:
    return next((body for found, body in boxes(data, start) if found == name), b"")


def primary_properties(data: bytes) -> list[Box]:
    """Those of a HEIF file's main picture, and not of its alpha, thumbnail or gain map (ISO/IEC 23008-12, 9.3)."""
    meta = child(data, b"meta")
    primary, groups = int.from_bytes(child(meta, b"pitm", 4)[4:]), child(meta, b"iprp", 4)
    properties, links = list(boxes(child(groups, b"ipco"))), child(groups, b"ipma")
    start = 8
    while start < len(links):
        id_size, index_size = 4 if links[0] else 2, 1 + links[3] % 2
        item, first = int.from_bytes(links[start : start + id_size]), start + id_size + 1
        start = first + links[first - 1] * index_size
        if item == primary:
            numbers = (int.from_bytes(links[at : at + index_size]) for at in range(first, start, index_size))
            return [properties[n - 1] for number in numbers if (n := number % 2 ** (8 * index_size - 1))]
    return []
