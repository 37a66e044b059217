"""The container of a CZI file: its directory, its XML, and the pixels of each sub-block."""

import math
import os
import struct
from typing import BinaryIO, NamedTuple

import imagecodecs
import numpy as np

from ..errors import DeblurError
from .faults import cut_off

_SAMPLES = {0: "u1", 1: "<u2", 2: "<f4", 3: "(3,)u1", 4: "(3,)<u2", 8: "(3,)<f4", 9: "(4,)u1", 12: "<i4"}
_NONE, _JPEG, _LZW, _JPEG_XR, _ZSTD, _ZSTD_WITH_HEADER = _COMPRESSIONS = 0, 1, 2, 4, 5, 6
_ENTRY, _DIMENSION = struct.Struct("<2siqii6xi"), struct.Struct("<4sii4xi")


class Block(NamedTuple):
    """An entry of the directory."""

    kind: int  # of pixel
    position: int
    part: int  # the file that it lies in
    compression: int
    starts: dict[str, int]
    sizes: dict[str, int]

    @property
    def sample(self) -> np.dtype:
        return np.dtype(_SAMPLES[self.kind])

    @property
    def box(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The row and column at which it starts, and those at which it stops."""
        y, x = self.starts["Y"], self.starts["X"]
        return (y, x), (y + self.sizes["Y"], x + self.sizes["X"])

    def decoded(self, file: BinaryIO) -> np.ndarray:
        """With red first. The pixels follow a header of 256 bytes or more, and the block's own XML."""
        xml, size, axes = struct.unpack("<i4xq28xi", _segment(file, self.position, b"ZISRAWSUBBLOCK", 48))
        data = _read(file, self.position + 32 + max(256, 48 + axes * _DIMENSION.size) + xml, size)
        shape, dtype = (self.sizes["Y"], self.sizes["X"], *self.sample.shape), self.sample.base
        if self.compression in (_JPEG, _JPEG_XR):
            decode = imagecodecs.jpeg8_decode if self.compression == _JPEG else imagecodecs.jpegxr_decode
            return decode(data).reshape(shape)
        header, length = data[: data[0] * (self.compression == _ZSTD_WITH_HEADER)], math.prod(shape) * dtype.itemsize
        unpack = imagecodecs.lzw_decode if self.compression == _LZW else imagecodecs.zstd_decode
        values = np.frombuffer(unpack(data[len(header) :], out=length) if self.compression else data, "u1", length)
        if header[1:3] == b"\1\1":  # All the low bytes come before all the high ones.
            values = values.reshape(2, -1).T.ravel()
        values = values.view(dtype).reshape(shape)
        return values[..., [2, 1, 0, 3][: shape[2]]] if self.sample.shape else values


def contents(file: BinaryIO) -> tuple[list[Block], bytes]:
    """The sub-blocks at full resolution, and the XML."""
    directory, metadata = struct.unpack("<52xqq", _segment(file, 0, b"ZISRAWFILE", 68))
    (count,) = struct.unpack("<i124x", _segment(file, directory, b"ZISRAWDIRECTORY", 128))
    blocks = []
    for _ in range(count):
        schema, kind, position, part, compression, n = _ENTRY.unpack(file.read(_ENTRY.size))
        if schema != b"DV" or not 0 < n < 64:
            raise cut_off()
        axes = {name[:1].decode(): rest for name, *rest in _DIMENSION.iter_unpack(file.read(n * _DIMENSION.size))}
        if all(axes[axis][2] in (0, axes[axis][1]) for axis in "YX"):  # A pyramid stores fewer pixels than it covers.
            starts, sizes = ({axis: numbers[k] for axis, numbers in axes.items()} for k in (0, 1))
            blocks.append(Block(kind, position, part, compression, starts, sizes))
    if not metadata:
        return blocks, b""
    (size,) = struct.unpack("<i", _segment(file, metadata, b"ZISRAWMETADATA", 4))
    return blocks, _read(file, metadata + 32 + 256, size)


def check(blocks: list[Block]) -> None:
    """Refuse blocks that do not make one image."""
    if any(block.part for block in blocks):
        raise DeblurError("its planes lie in several files; save it as one CZI file in ZEN")
    if len({block.kind for block in blocks}) > 1:
        raise DeblurError("its channels have different pixel types; save each as a file of its own")
    if blocks[0].kind not in _SAMPLES:
        raise DeblurError("its pixel type is not supported; export it as OME-TIFF")
    if any(block.compression not in _COMPRESSIONS for block in blocks):
        raise DeblurError("its compression is not supported; save it uncompressed in ZEN")
    if any(n != 1 for block in blocks for axis, n in block.sizes.items() if axis not in "YXM"):
        raise DeblurError("it stores several planes in one block, as line scans do; export it as OME-TIFF")
    if any(block.sizes[axis] < 1 for block in blocks for axis in "YX"):
        raise cut_off()


def _segment(file: BinaryIO, position: int, name: bytes, size: int) -> bytes:
    """The first bytes of a segment, after the 32 that hold its name and size."""
    data = _read(file, position, 32 + size)
    if not data.startswith(name):
        raise cut_off(f"{name.decode()} is missing")
    return data[32:]


def _read(file: BinaryIO, position: int, size: int) -> bytes:
    if not 0 <= size <= os.fstat(file.fileno()).st_size - position:
        raise cut_off()
    file.seek(position)
    return file.read(size)
