"""Finding the lone points of light in a frame or a stack, be they stars or beads."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .geometry import centroid, rim

_MOST = 600  # of the highest peaks are looked at
_WIDEST = 64  # pixels from a peak within which it must fall to half
_CLEAR = 10  # times the deviation of the background around it, which a point must exceed
_AREAS = 0.6, 1.7  # over the typical one. A clump, a galaxy or a flattened star is larger, and a cosmic ray smaller.
_NEIGHBOUR = 0.15  # the share of a point's height from which a peak within two widths blends with it


class Peak(NamedTuple):
    centre: np.ndarray  # to a fraction of a pixel
    height: float  # in the smoothed light, over its surroundings
    sides: np.ndarray  # of the box around what is above half of that
    area: int  # of the same
    background_rms: float  # the deviation of its surroundings


class Points(NamedTuple):
    usable: list[Peak]  # highest first
    blended: int  # how many more there would be but for a close neighbour
    places: np.ndarray  # of all the peaks that are not far fainter than the usable ones
    share: float  # of the unclipped peaks' summed height that lies in points like the usable ones


def find(light: np.ndarray, clipped: np.ndarray | None = None) -> Points:
    """The points that are whole, alone, not clipped and of the usual size, in light with its background taken off."""
    smooth = smoothed(light)
    tops = np.argwhere((smooth == ndimage.maximum_filter(smooth, 3)) & (smooth > 2.5 * faintest(light, smooth)))
    tops = tops[np.argsort(-smooth[*tops.T], kind="stable")]
    heights = smooth[*tops.T]
    near_white = np.zeros(light.shape, bool) if clipped is None else ndimage.maximum_filter(clipped, 5)
    tried = tops[~near_white[*tops.T]][:_MOST]
    peaks = [peak for top in tried if (peak := _measured(smooth, top)) and peak.height > _CLEAR * peak.background_rms]
    if not peaks:
        return Points([], 0, tops[:0], 0.0)
    usual = np.percentile([peak.area for peak in peaks if peak.height > 0.02 * peaks[0].height], 35, method="lower")
    peaks = [peak for peak in peaks if _AREAS[0] * usual <= peak.area <= _AREAS[1] * usual]
    share = sum(peak.height for peak in peaks) / float(smooth[*tried.T].sum())

    def is_alone(peak: Peak) -> bool:
        rivals = tops[heights > _NEIGHBOUR * peak.height] - peak.centre
        return (
            int(np.count_nonzero(np.linalg.norm(rivals[:, -2:] / peak.sides[-2:], axis=1) < 2)) <= 1 or len(peaks) == 1
        )

    usable, usual = list(filter(is_alone, peaks)), np.median([peak.height for peak in peaks])
    return Points(usable, len(peaks) - len(usable), tops[heights > _NEIGHBOUR * usual], share)


def smoothed(light: np.ndarray) -> np.ndarray:
    """Without noise, hot pixels and cosmic rays, which may be brighter than any point.

    A pixel is cut to four times what an opening leaves of it, which spares the peak of the narrowest star.
    """
    solid = ndimage.grey_opening(light, size=(1,) * (light.ndim - 2) + (2, 2))
    return ndimage.gaussian_filter(np.minimum(light, 4 * solid.clip(0) + 4 * noise(light)), 1.0)


def noise(light: np.ndarray) -> float:
    """The background's standard deviation, from differences between neighbours around the rim."""
    steps = np.concatenate([rim(np.diff(plane)) for plane in light.reshape(-1, *light.shape[-2:])])
    return float(np.percentile(abs(steps), 90) / 1.645 / np.sqrt(2))


def faintest(light: np.ndarray, smooth: np.ndarray) -> float:
    """Three deviations of the smoothed light. Smoothing divides the variance of white noise by √(4π) for each axis."""
    return max(3 * noise(light) / (4 * np.pi) ** (light.ndim / 4), 1e-6 * float(smooth.max()))


def _measured(smooth: np.ndarray, top: np.ndarray) -> Peak | None:
    """None if it is the flank of something higher, is cut by the frame's edge, or does not fall off."""
    reach = 6
    while reach <= _WIDEST:
        start = np.maximum(top - reach, 0)
        window, at = smooth[tuple(map(slice, start, top + reach + 1))], tuple(top - start)
        around = rim(window[at[:-2]])
        ground = np.median(around)
        if (height := window[at] - ground) <= 0:
            return None
        labels, _ = ndimage.label(window > ground + height / 2)
        core = labels == labels[at]
        if window[core].max() > window[at]:
            return None
        places = np.argwhere(core) + start
        sides = np.ptp(places, axis=0) + 1
        if places[:, -2:].min() == 0 or (places[:, -2:].max(0) + 1 == smooth.shape[-2:]).any():
            return None
        if 1.3 * sides[-2:].max() <= reach and sides.max() <= reach:
            weights = (window - ground - 0.3 * height).clip(0) * ndimage.binary_dilation(core, iterations=2)
            centre = centroid(weights) + np.array(window.shape) // 2 + start
            return Peak(centre, float(height), sides, len(places), 1.48 * float(np.median(abs(around - ground))))
        reach = round(1.5 * reach)
    return None
