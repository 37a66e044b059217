"""Measuring, moving and trimming a kernel about its centre, `n // 2`."""

import numpy as np


def profiles(kernel: np.ndarray) -> list[np.ndarray]:
    """The kernel summed onto each of its axes."""
    axes = range(kernel.ndim)
    return [kernel.sum(tuple(other for other in axes if other != axis)) for axis in axes]


def centroid(kernel: np.ndarray) -> np.ndarray:
    """The centre of mass, as an offset from the centre."""
    return np.array([line @ np.arange(line.size) / line.sum() - line.size // 2 for line in profiles(kernel)])


def on_median(kernel: np.ndarray) -> np.ndarray:
    """A 2-D kernel, moved by whole samples so that its geometric median lies at the centre."""
    places, light = np.argwhere(kernel) - np.array(kernel.shape) // 2, kernel[kernel != 0]
    median = centroid(kernel)
    for _ in range(50):  # Weiszfeld's iteration, on distances that are smoothed by a sample
        median = np.average(places, 0, light / np.hypot(np.hypot(*(places - median).T), 1))
    offsets = np.rint(median).astype(int)
    return trim(np.pad(kernel, [(max(0, -2 * each), max(0, 2 * each)) for each in offsets]))


def spread(kernel: np.ndarray) -> float:
    """The root mean square distance of the light from its centre of mass."""
    variances = [np.cov(np.arange(line.size), aweights=line, ddof=0) for line in profiles(kernel)]
    return float(np.sqrt(np.sum(variances)))


def is_round(kernel: np.ndarray) -> bool:
    """Whether its light spreads alike in all directions, as under optics, and not along a path."""
    if kernel.ndim != 2 or kernel.size == 1:
        return True
    places, light = np.indices(kernel.shape).reshape(2, -1), abs(kernel).ravel() / abs(kernel).sum()
    least, most = np.linalg.eigvalsh(np.cov(places, aweights=light, ddof=0) + np.eye(2) / 12)
    return bool(2 * least > most)


def trim(kernel: np.ndarray) -> np.ndarray:
    """Cut off as much of the empty margins as leaves the centre on the same sample."""
    window = []
    for line in profiles(kernel != 0):
        centre = line.size // 2
        reach = abs(np.flatnonzero(line) - centre).max()
        window.append(slice(centre - reach, centre + reach + 1))
    return np.ascontiguousarray(kernel[tuple(window)])


def rim(array: np.ndarray, depth: int = 0) -> np.ndarray:
    """The samples that lie `depth` steps in from the array's faces."""
    inner = array[tuple(slice(depth, n - depth) for n in array.shape)]
    outside = np.ones(inner.shape, bool)
    outside[(slice(1, -1),) * inner.ndim] = False
    return inner[outside]


def fwhm(kernel: np.ndarray) -> float:
    """The full width at half maximum of a 2-D kernel: that of a disk with the area that is above half."""
    from scipy import ndimage

    fine = ndimage.zoom(np.pad(kernel, 2), 7, grid_mode=True, mode="grid-constant")
    return float(2 * np.sqrt(np.count_nonzero(fine > fine.max() / 2) / np.pi) / 7)
