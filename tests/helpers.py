"""Scenes and references that do not go through the package."""

import numpy as np
from scipy import ndimage, signal
from skimage import data

BOUNDARIES = "full", "unknown", "zero", "reflect", "periodic"


def convolve(x, psf, boundary):
    if boundary in ("full", "unknown"):
        return signal.convolve(x, psf, "full" if boundary == "full" else "valid")
    return ndimage.convolve(x, psf, mode={"zero": "constant", "reflect": "reflect", "periodic": "wrap"}[boundary])


def dense(psf, shape, boundary):
    units = np.eye(np.prod(shape)).reshape(-1, *shape)
    return np.column_stack([convolve(unit, psf, boundary).ravel() for unit in units])


def observe(scene, psf, sigma=0.0, seed=0):
    """(truth, data) as a camera sees a scene: light from past the frame enters it."""
    if scene.ndim > psf.ndim:
        pairs = [observe(scene[..., c], psf, sigma, seed + c) for c in range(scene.shape[-1])]
        return tuple(np.stack(side, -1) for side in zip(*pairs, strict=True))
    blurred = signal.fftconvolve(scene, psf, "valid")
    frame = tuple(slice((k - 1) // 2, (k - 1) // 2 + n) for k, n in zip(psf.shape, blurred.shape, strict=True))
    return scene[frame], blurred + sigma * np.random.default_rng(seed).standard_normal(blurred.shape)


def grey(size=112):
    return data.coins()[100 : 100 + size, 130 : 130 + size] / 255


def colour(size=96):
    return data.immunohistochemistry()[200 : 200 + size, 100 : 100 + size] / 255


def psnr(image, truth):
    return -10 * np.log10(np.mean((image - truth) ** 2))


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def gain(image, blurred, truth):
    """How many dB nearer to the truth the image is than the blurred one."""
    return psnr(image, truth) - psnr(blurred, truth)


def likeness(kernel, other):
    """The peak of the normalised cross-correlation, blind to shifts and to detail under a pixel."""
    a, b = (ndimage.gaussian_filter(np.pad(k, 3), 0.8) for k in (kernel, other))
    return signal.correlate(a, b).max() / np.linalg.norm(a) / np.linalg.norm(b)
