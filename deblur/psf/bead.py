"""A PSF from a recorded bead or star."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import DeblurError
from . import files
from .geometry import centroid, rim, trim
from .validation import real_array


def from_bead(source: ArrayLike | str | os.PathLike[str], *, series: int | str | None = None) -> np.ndarray:
    """The PSF of the brightest bead or star in a 2-D or 3-D recording, given as an array or a file.

    The background is taken off, light that is lost in the noise or apart from the bead is dropped,
    and the bead is centred to a fraction of a pixel. `series` picks one of several images in a file.
    """
    from scipy import ndimage

    frame, clipped = _frame(source, series)
    light = _above_background(frame)
    smooth = ndimage.gaussian_filter(light, 1.0)
    noise = _noise(light)
    # Smoothing with σ = 1 divides the variance of white noise by √(4π) for each axis.
    faint = max(3 * noise / (4 * np.pi) ** (light.ndim / 4), 1e-6 * smooth.max())

    # An opening removes hot pixels and cosmic rays, which may be brighter than the bead.
    solid = ndimage.grey_opening(light, size=(1,) * (light.ndim - 2) + (2, 2))
    peak = np.unravel_index(ndimage.gaussian_filter(solid, 1.0).argmax(), light.shape)
    if not smooth[peak] > 2.5 * faint:
        raise DeblurError("no bead or star stands out of the noise to make a PSF from: record a brighter one")

    def around_peak(level: float) -> np.ndarray:
        labels, _ = ndimage.label(smooth > level)
        return labels == labels[peak]

    core = around_peak(0.3 * smooth[peak])
    if rim(core.reshape(-1, *core.shape[-2:]).max(0)).any():
        raise DeblurError("the bead is cut off by the frame's edge: make the PSF from a wider crop around it")
    if clipped is not None and (clipped & core).sum() > 2:
        raise DeblurError("the bead is saturated, which flattens the PSF: record it with a shorter exposure")
    centre = centroid((smooth - 0.3 * smooth[peak]) * core) + np.array(light.shape) // 2

    support = ndimage.binary_dilation(around_peak(faint))
    (window,) = ndimage.find_objects(support.astype(np.uint8))
    bead, centre = (light * support)[window], centre - [part.start for part in window]
    reach = np.ceil(np.maximum(centre, np.array(bead.shape) - 1 - centre) - 0.5).astype(int)

    def centred(array: np.ndarray, order: int) -> np.ndarray:
        return ndimage.affine_transform(
            array, np.eye(array.ndim), centre - reach, tuple(2 * reach + 1), order=order, mode="grid-constant"
        )

    kernel = centred(bead, 3).clip(0) * centred(support[window], 0)
    return trim(kernel / kernel.sum())


def _frame(
    source: ArrayLike | str | os.PathLike[str], series: int | str | None
) -> tuple[np.ndarray, np.ndarray | None]:
    clipped = None
    if isinstance(source, str | os.PathLike):
        recording = files.read(Path(source), for_colour=True, series=series)
        if len(recording.channels) > 1 and not recording.colour:
            raise DeblurError(f"{source} has {len(recording.channels)} channels: make a PSF from each on its own")
        source, clipped = np.sum(recording.channels, axis=0), recording.clipped
    frame = real_array(source).squeeze()
    if frame.ndim not in (2, 3) or min(frame.shape[-2:]) < 5:
        raise DeblurError(f"a PSF needs a 2-D or 3-D bead image at least 5 pixels wide, not shape {frame.shape}")
    if not np.isfinite(frame).any():
        raise DeblurError("the bead image has no finite value to make a PSF from: check the recording")
    return frame, None if clipped is None else clipped.squeeze()


def _above_background(frame: np.ndarray) -> np.ndarray:
    """The frame less its background, with damaged pixels filled from their neighbours."""
    from scipy import ndimage

    good = np.isfinite(frame)
    if not good.all():
        nearest = ndimage.distance_transform_edt(~good, return_distances=False, return_indices=True)
        frame = frame[tuple(nearest)]
    # Out-of-focus light reaches the rim of a stack's far planes, so trust the darker rims.
    levels = [_level(rim(plane)) for plane in frame.reshape(-1, *frame.shape[-2:])]
    return frame - np.percentile(levels, 25)


def _level(values: np.ndarray) -> float:
    """A mean that ignores outliers and, unlike a median, resolves a fraction of one count."""
    return float(values.clip(*np.percentile(values, [10, 90])).mean())


def _noise(light: np.ndarray) -> float:
    """The background's standard deviation, from differences between neighbours around the rim."""
    steps = np.concatenate([rim(np.diff(plane)) for plane in light.reshape(-1, *light.shape[-2:])])
    return float(np.percentile(abs(steps), 90) / 1.645 / np.sqrt(2))
