"""Camera shake with roll, as one smooth path of poses (compare Whyte, Sivic, Zisserman and Ponce 2012).

A pose is a shift and an angle about the frame's middle. Each is a polynomial: in time, for a simple path, or in the
pixels of a kernel that is right for one part, however tangled. So a dozen numbers give the PSF of every place, and
they cannot settle for a dot with a haze around it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from .views import Views


class Path(NamedTuple):
    """The poses are `terms @ values`: the shift down, the shift right, and the roll as seen in the frame's corner."""

    terms: np.ndarray  # a row for each pose. Every column has a weighted mean of 0, so every PSF is centred.
    weights: np.ndarray  # the share of the exposure that is spent in each pose
    values: np.ndarray  # in the picture's pixels

    @classmethod
    def in_time(cls, values: np.ndarray, steps: int) -> "Path":
        terms = legendre.legvander((np.arange(steps) + 0.5) * 2 / steps - 1, len(values))[:, 1:]
        return cls(terms, np.full(steps, 1 / steps), values)

    @classmethod
    def of_kernel(cls, kernel: np.ndarray) -> "Path":
        """With a pose for each pixel that is not faint, and as yet no roll."""
        lit = kernel > 0.01 * kernel.max()
        weights, pixels = kernel[lit] / kernel[lit].sum(), np.argwhere(lit)
        pixels = pixels - weights @ pixels
        scale = math.sqrt(weights @ (pixels**2).sum(1))
        y, x = pixels.T / scale
        terms = np.transpose([y, x, y * y / 2, y * x / 2, x * x / 2])
        return cls(terms - weights @ terms, weights, np.pad(np.eye(2), ((0, 3), (0, 1))) * scale)

    @property
    def opposite(self) -> "Path":
        return self._replace(values=-self.values)

    @property
    def roll(self) -> float:
        """How far the roll alone smears the frame's corners: the RMS, in pixels."""
        return math.sqrt(self.weights @ (self.terms @ self.values[:, 2]) ** 2)

    def thinned(self, spacing: float, most: int) -> "Path":
        """With poses that are within `spacing` merged, and only the `most` that matter."""
        _, group = np.unique(np.floor(self.terms @ self.values / spacing), axis=0, return_inverse=True)
        weights = np.bincount(group, self.weights)
        terms = np.transpose([np.bincount(group, self.weights * column) / weights for column in self.terms.T])
        kept = np.argsort(-weights)[:most]
        return Path(terms[kept], weights[kept] / weights[kept].sum(), self.values)

    def tracks(self, offsets: np.ndarray) -> np.ndarray:
        """How far a point at each offset has moved in each pose: (offsets, poses, 2)."""
        poses = self.terms @ self.values
        return poses[:, :2] + poses[:, 2:] * (offsets[:, ::-1] * (1, -1))[:, None]

    def kernel(self, offset: np.ndarray, zoom: float = 1.0) -> np.ndarray:
        """The PSF at an offset, for the picture reduced `zoom` times."""
        track = self.tracks(offset[None])[0] / zoom
        reach = math.ceil(abs(track).max())
        rows, columns = (1 - abs(track.T[..., None] - np.arange(-reach, reach + 1))).clip(0)
        return (rows.T * self.weights) @ columns


def offset(views: Views, place: np.ndarray) -> np.ndarray:
    """From the frame's middle, in units of the distance to its corners."""
    return (place - views.shape / 2) / np.hypot(*views.shape / 2)
