"""Limits on the size of an image, checked from its header before any memory is taken."""

import math
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from ..errors import DeblurError

MAX_IN_MEMORY = 2 * 10**9  # values, so a colour pixel counts three times
MAX_PIECEWISE = 10**12
LARGE = 32 << 20  # bytes above which pixels stay on disk, where the format allows
_COPIES = 3  # the codec's buffer, the array, and one conversion


def memory() -> float:
    """The bytes that this process may use: the least of the machine's, its container's and its ulimit."""
    sizes = [math.inf]
    if os.name == "posix":
        import resource

        sizes.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        sizes.append(resource.getrlimit(resource.RLIMIT_AS)[0])
        with suppress(OSError, ValueError):
            sizes.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(size for size in sizes if size > 0)


def check_piecewise(shape: tuple[int, ...]) -> None:
    """Refuse a size that no format may have."""
    if math.prod(shape) > MAX_PIECEWISE:
        raise DeblurError(f"{_size(shape)} is over the limit of {MAX_PIECEWISE:,} values; split the image")


def check_in_memory(shape: tuple[int, ...], dtype: DTypeLike) -> None:
    """Refuse a size that should not be held in one array."""
    cure = "crop it, or use tiled TIFF, .npy, FITS or Zarr, which can be restored in pieces"
    if math.prod(shape) > MAX_IN_MEMORY:
        raise DeblurError(f"{_size(shape)} is over the limit of {MAX_IN_MEMORY:,} values in memory; {cure}")
    needed = _COPIES * math.prod(shape) * np.dtype(dtype).itemsize
    if needed > memory():
        sizes = f"{needed / 2**30:.1f} GiB of memory, and there are {memory() / 2**30:.1f}"
        raise DeblurError(f"{_size(shape)} needs {sizes}; {cure}")


def _size(shape: tuple[int, ...]) -> str:
    return "a size of " + " × ".join(str(n) for n in shape if n > 1)
