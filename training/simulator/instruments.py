"""One simulated measurement, from a seed: a specimen under a microscope, or the sky through a telescope."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal

from deblur import psf

from . import skies
from .sampling import cloud, log_uniform
from .specimens import STRUCTURES, specimen

#: The kind of picture that each subject makes.
SUBJECTS = dict.fromkeys(STRUCTURES, "fluorescence") | dict.fromkeys(("deep_sky", "galaxy"), "deep-sky")
SUBJECTS |= dict.fromkeys(("planet", "moon", "sun"), "planet")


@dataclass(frozen=True)
class Measurement:
    """`data` and `truth` are (colours, *size), in the detector's counts. The PSF is that of the middle colour."""

    data: np.ndarray
    truth: np.ndarray
    psf: np.ndarray


def measure(subject: str, seed: int | Sequence[int], size: tuple[int, ...]) -> Measurement:
    """Of one of `SUBJECTS`. A specimen may have three axes."""
    rng = np.random.default_rng(seed)
    if subject in STRUCTURES:
        psfs = [_microscope(rng, len(size))]
        light = specimen(rng, tuple(np.add(size, psfs[0].shape) - 1), subject)[None]
        if len(size) == 2 and rng.random() < 0.5:  # the haze of other planes
            light += rng.uniform(0, 3) * ndimage.gaussian_filter(light, rng.uniform(8, 25), axes=(1, 2))
        photons = log_uniform(rng, 15, 1e4)
    else:
        psfs = _telescope(rng, is_deep := SUBJECTS[subject] == "deep-sky")
        light = getattr(skies, subject)(rng, tuple(np.add(size, psfs[0].shape) - 1))
        photons = log_uniform(rng, 50, 1e5) if is_deep else log_uniform(rng, 1e3, 1e6)
        if rng.random() < (0.8 if subject in ("moon", "sun") else 0.5):
            light, psfs = light[1:2], psfs[1:2]
    blurred = np.array([signal.fftconvolve(*pair, "valid") for pair in zip(light, psfs, strict=True)])
    truth = light[:, *(slice(k // 2, k // 2 + n) for k, n in zip(psfs[0].shape, size, strict=True))]
    offset = rng.choice([0, 100, 500])
    return Measurement(_detected(rng, photons * blurred) + offset, photons * truth + offset, psfs[len(psfs) // 2])


def series(seed: int | Sequence[int], size: tuple[int, int, int]) -> np.ndarray:
    """Frames of one specimen that moves, fades, blinks, shakes or drifts in its focus."""
    rng, (count, *shape) = np.random.default_rng(seed), size
    light, kernel = specimen(rng, tuple(shape)), _microscope(rng, 2)
    speed, places = log_uniform(rng, 0.003, 2), np.indices(shape).astype(float)
    flow = np.array([cloud(rng, tuple(shape), log_uniform(rng, 8, 80)) for _ in shape]) * rng.uniform(0, 1)
    velocity = speed * (flow + rng.normal(size=(2, 1, 1)) * rng.uniform(0, 1))
    jitter, fading = rng.choice([0, log_uniform(rng, 0.1, 2)]), rng.choice([0, rng.uniform(0, 1.5)]) / count
    activity, memory, swing = np.zeros(shape), rng.uniform(0.5, 0.95), rng.choice([0, rng.uniform(0, 1)])
    defocus, drift, frames = rng.uniform(0, 2), rng.choice([0, rng.normal(0, 2)]) / count, []
    for k in range(count):
        places += velocity + jitter * rng.normal(size=(2, 1, 1))
        activity = memory * activity + (1 - memory**2) ** 0.5 * cloud(rng, tuple(shape), 6)
        frame = ndimage.map_coordinates(light, places, order=1, mode="reflect") * np.exp(swing * activity - fading * k)
        frames.append(ndimage.gaussian_filter(signal.fftconvolve(frame, kernel, "same"), abs(defocus + drift * k)))
    return _detected(rng, log_uniform(rng, 15, 1e4) * np.array(frames))


def _microscope(rng: Generator, ndim: int) -> np.ndarray:
    """From about half the sampling that the lens needs, to the many times as much of a zoomed confocal scan."""
    pixel, step = log_uniform(rng, 0.02 if ndim == 2 else 0.05, 0.16), None if ndim == 2 else log_uniform(rng, 0.1, 0.4)
    if rng.random() < 0.5:
        return psf.confocal(1.3, 520, 1.515, pixel, step, rng.uniform(0.5, 1.5))
    return psf.widefield(1.3, 520, 1.515, pixel, step, **{"depth": 4.0, "width": 3.0} if ndim == 3 else {})


def _telescope(rng: Generator, is_long: bool) -> list[np.ndarray]:
    """For each colour. A long exposure has the seeing's profile, and a stack of short ones a sharp core in its halo."""
    fwhm, beta = log_uniform(rng, 2, 6), rng.uniform(2.2, 4.5) if is_long else rng.uniform(1.5, 3)
    share, halo, psfs = 0 if is_long else rng.uniform(0.2, 0.8), 1 if is_long else rng.uniform(1.3, 3), []
    for width in fwhm * np.exp(rng.normal(0, 0.07, 3)):
        parts = (_within(each, 30) for each in (psf.airy(1.19 * width), psf.moffat(halo * width, beta)))
        psfs.append(np.tensordot([share, 1 - share], list(parts), 1))
    return psfs


def _within(kernel: np.ndarray, reach: int) -> np.ndarray:
    middle = len(kernel) // 2
    kernel = np.pad(kernel, reach)[middle : middle + 2 * reach + 1, middle : middle + 2 * reach + 1]
    return kernel / kernel.sum()


def _detected(rng: Generator, photons: np.ndarray) -> np.ndarray:
    return rng.poisson(photons.clip(0)) + rng.normal(0, rng.uniform(0, 3), photons.shape)
