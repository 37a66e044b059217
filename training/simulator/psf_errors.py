"""How the PSF that a restorer is given differs from the true one."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage


def estimated(kernel: np.ndarray, rng: Generator) -> np.ndarray:
    """With the faults of a blind estimate: too soft or too thin, uneven, and with its faint parts lost or invented."""
    kernel = np.pad(kernel, 1)
    kernel = ndimage.gaussian_filter(kernel, rng.uniform(0.2, 0.6)) if rng.random() < 0.65 else kernel**1.15
    wobble = ndimage.gaussian_filter(rng.standard_normal(kernel.shape), rng.uniform(0.6, 3))
    kernel = kernel * np.exp(rng.uniform(0.05, 0.35) * wobble / wobble.std())
    if rng.random() < 0.5:
        specks = ndimage.gaussian_filter(rng.standard_normal(kernel.shape), 1)
        kernel = (kernel + kernel.max() * rng.uniform(0, 0.04) * (specks / specks.std() / 2 - 1)).clip(0)
    return kernel / kernel.sum()


def turned(kernel: np.ndarray, rng: Generator) -> np.ndarray:
    """The same blur elsewhere in the frame: a little turned and stretched."""
    kernel = np.pad(kernel, 2)
    matrix, centre = np.eye(2) + 0.07 * rng.standard_normal((2, 2)), np.array(kernel.shape) // 2
    kernel = ndimage.affine_transform(kernel, matrix, centre - matrix @ centre).clip(0)
    return kernel / kernel.sum()
