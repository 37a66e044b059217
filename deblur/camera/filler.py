"""Filler: the one exact value with which registration, rotation and deskewing pad a frame."""

import numpy as np
from scipy import ndimage

from ..psf.geometry import profiles, rim

_LEAST_RUN = 8  # pixels along the edge
_MARGIN = 2.0  # over the abruptness of a blurred edge


def find(colours: np.ndarray, psf: np.ndarray, floor: float) -> np.ndarray | None:
    """The flat patches that reach a window's edge, and end in a step of over `floor` that is too abrupt for the blur.

    A patch that reaches the edge of the frame also reaches that of each tile that it lies in.
    """
    if colours.ndim < 3 or min(colours.shape[-2:]) < 2 * _LEAST_RUN:
        return None
    edges = [side for axis in (-2, -1) for side in np.moveaxis(colours, axis, 0)[[0, -1]]]
    sides = np.hstack([side.reshape(len(colours), -1) for side in edges])
    repeated = sides[:, 1:][:, (sides[:, 1:] == sides[:, :-1]).all(0)]
    _, first, counts = np.unique(repeated.sum(0), return_index=True, return_counts=True)
    if counts.max(initial=0) < _LEAST_RUN:
        return None
    flat = (np.moveaxis(colours, 0, -1) == repeated[:, first[counts.argmax()]]).all(-1)
    labels, count = ndimage.label(flat)
    grey, votes = colours.mean(0), np.zeros((2, count + 1))
    for axis, line in enumerate(profiles(abs(psf))):
        for way in 1, -1:
            patch, values = (np.moveaxis(each, axis, -1)[..., ::way] for each in (labels, grey))
            votes += _ends(patch, values, _abruptness(line), floor, count)
    is_filler = (votes[1] >= _LEAST_RUN) & (votes[1] > 0.5 * votes[0])
    is_filler &= np.bincount(rim(labels), minlength=count + 1) >= _LEAST_RUN
    return is_filler[labels] if is_filler.any() else None


def _abruptness(line: np.ndarray) -> float:
    """The most that a blurred edge rises over two pixels, for each unit that it rises over the two that follow."""
    pairs = np.convolve(np.pad(line, 2), [1, 1])
    top = int(pairs.argmax())
    return float(pairs[top] / max(min(pairs[top - 2], pairs[top + 2]), 1e-9))


def _ends(labels: np.ndarray, values: np.ndarray, abruptness: float, floor: float, count: int) -> np.ndarray:
    """For each patch, how often it ends along the last axis, and how often abruptly. Resampling may soften a pixel."""
    *rest, last = np.nonzero((labels[..., :-4] > 0) & (labels[..., 1:-3] == 0))
    fill, near, far = (values[*rest, last + step] for step in (0, 2, 4))
    abrupt = abs(near - fill) > floor + _MARGIN * max(abruptness, 1.5) * abs(far - near)
    return np.array([np.bincount(labels[*rest, last], weights, count + 1) for weights in (None, abrupt)])
