"""How far a frame is to be trusted at each place, so that what moved leaves no ghost."""

import numpy as np
from scipy import ndimage

from .pyramid import binned, enlarged, smoothed

_BLURS = 1, 1.5, 2.2, 3.2, 5  # Gaussians, in bins of two pixels


def consistency(level: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """From 1 where one is the other under some round blur, to 0 where something has moved."""
    lights = binned(level**2, 2), binned(reference**2, 2)
    ours, theirs = ([np.sqrt(smoothed(light, sigma)) for sigma in _BLURS] for light in lights)
    differences = [ours[0] - each for each in theirs] + [theirs[0] - each for each in ours[1:]]
    misfit = np.min([ndimage.uniform_filter(each**2, 7) for each in differences], 0)
    contrast = np.minimum(*(smoothed((each[0] - each[-1]) ** 2, 3) for each in (ours, theirs)))
    return enlarged(
        trust(misfit, 0.4 * contrast + 6 * np.median(misfit) + 1e-3 * theirs[0].var() + 1e-20, 3), 2, level.shape
    )


def trust(misfit: np.ndarray, allowed: np.ndarray, reach: int) -> np.ndarray:
    """A redescending weight for squared residuals, which is as low within `reach` of a large one."""
    weights = 1 / (1 + np.square(np.square(np.minimum(misfit / allowed, 100))))
    return smoothed(ndimage.minimum_filter(weights, 2 * reach + 1), reach / 3)
