"""How the PSF that a restorer is given differs from the true one."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal

from deblur.backend import fourier
from deblur.psf.sampling import resampled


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


def spoiled(kernel: np.ndarray, error: str, rng: Generator) -> np.ndarray:
    """With the named kind of error, and its centre of mass where it was."""
    match error:
        case "rough":
            return estimated(kernel, rng)
        case "turned":
            for _ in range(rng.integers(1, 7)):
                kernel = _centred(turned(kernel, rng))
        case "resized":
            return resampled(kernel, [rng.uniform(0.6, 1.5)] * 2).clip(0)
        case "cut":  # The faint part of a path is the hardest to find.
            ramp = np.tensordot(rng.standard_normal(2), np.indices(kernel.shape) / len(kernel) - 0.5, 1)
            kernel = kernel * np.exp(rng.uniform(2, 6) * ramp)
        case "ghost":  # A repeated edge in the scene gives the estimate a second copy.
            kernel = np.pad(kernel, 7)
            kernel = kernel + rng.uniform(0.1, 0.6) * np.roll(kernel, rng.integers(-7, 8, 2), (0, 1))
        case "flipped":
            return np.flip(kernel)
        case _:
            return kernel
    return _centred(estimated(kernel, rng))


def wiener_gain(kernel: np.ndarray, truth: np.ndarray) -> float:
    """The dB that a Wiener filter with this kernel gains, at its best shift, on a scene with the usual spectrum."""
    shape = fourier.fast_shape([max(96, 2 * max(*kernel.shape, *truth.shape))] * 2)
    found, true = (fourier.transfer(each, shape, float) for each in (kernel, truth))
    roughness = fourier.roughness(shape, float)
    scene, damping = np.exp(-0.3 * roughness) / (roughness + 0.002), 0.004 * roughness

    def error(response: np.ndarray) -> float:
        """Less the greatest correlation, to a quarter of a pixel, and with a floor that no restoration is without."""
        passed = response * true
        correlation = np.fft.irfft2(scene * passed, shape)
        for axis in range(2):
            correlation = signal.resample(correlation, 4 * shape[axis], axis=axis)
        energy = np.fft.irfft2(scene * (1 + abs(passed) ** 2 + damping * abs(response) ** 2), shape)[0, 0]
        return energy - 2 * correlation.max() + 0.008

    return float(10 * np.log10(error(np.ones(1)) / error(found.conj() / (abs(found) ** 2 + damping))))


def _centred(kernel: np.ndarray) -> np.ndarray:
    """To the nearest pixel, and without its empty rim."""
    centre = np.rint(ndimage.center_of_mass(kernel)).astype(int)
    reach = abs(np.argwhere(kernel > 0.003 * kernel.max()) - centre).max()
    kernel = np.pad(kernel, reach)[tuple(slice(at, at + 2 * reach + 1) for at in centre)]
    return kernel / kernel.sum()
