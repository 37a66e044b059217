"""The mean of aligned frames, each weighted at each place by a power of its sharpness there.

For a focus bracket that takes each place from the frames that have it sharp. Through the air it is lucky imaging.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .ghosts import consistency
from .pyramid import Pyramid, binned, enlarged, smoothed


class Weighting(NamedTuple):
    """Widths are in pixels of a pyramid's finest level."""

    scale: float  # of the detail whose energy is the sharpness
    windows: tuple[float, ...]  # over which that is averaged. A wide one speaks for the plain places beside an edge.
    power: float
    stiffness: float  # of the flow


# By the cause of the frames' differences.
FOR = {
    "focus": Weighting(0.6, (1.5, 5, 15), 4, 10),
    "air": Weighting(1.3, (12, 36), 4, 0.6),
    "noise": Weighting(1.3, (36,), 2, 2),
}


class Accumulator:
    """`reference` is the view that is kept, and `view` its pyramid's finest level, or a better one."""

    def __init__(self, reference: np.ndarray, view: np.ndarray, zoom: int, weighting: Weighting) -> None:
        self.reference, self.view, self.zoom, self.weighting = np.nan_to_num(reference), view, zoom, weighting
        self.unit = float(np.nanstd(reference[:, ::4, ::4], dtype=float)) or 1.0
        self.sharpness = self._sharpness(reference)

    def weighed(self, frame: np.ndarray, may_move: bool) -> tuple[np.ndarray, np.ndarray]:
        """An aligned frame times its weights, and those. It is changed in place."""
        missing = ~np.isfinite(frame).all(0)
        np.copyto(frame, self.reference, where=missing)
        weights = np.exp(self.weighting.power * (self._sharpness(frame) - self.sharpness).clip(-8, 8))
        if may_move:  # A weight may be vast, so a trust that is low has to be none.
            weights *= (2 * consistency(Pyramid.of(frame).levels[0], self.view) - 1).clip(0)
        weights = enlarged(weights, self.zoom, missing.shape) * ~missing
        return np.multiply(frame, weights, out=frame), weights

    def _sharpness(self, planes: np.ndarray) -> np.ndarray:
        scale, windows, *_ = self.weighting
        grey = ndimage.gaussian_filter(np.nan_to_num(planes.mean(0)) / self.unit, scale * self.zoom**0.5, truncate=3)
        energy = binned(ndimage.laplace(grey) ** 2, self.zoom)
        return np.log(sum(smoothed(energy, each) * 0.5**k for k, each in enumerate(windows)) + 1e-12)


def mean(terms: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, float]:
    """NaN where no frame has a value, and the effective number of frames at a typical place."""
    total, weight, square = (np.zeros((), "f4"),) * 3
    for planes, weights in terms:
        total, weight = np.add(planes, total, out=planes), weight + weights
        square = square + weights[::8, ::8].astype(float) ** 2
    with np.errstate(invalid="ignore"):
        return np.divide(total, weight, out=total), float(np.nanmedian(weight[::8, ::8].astype(float) ** 2 / square))
