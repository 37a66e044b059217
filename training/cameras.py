"""What happens to a scene on its way into a user's file: blur, noise, clipping, tone curve and JPEG."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import fft, ndimage

from deblur import psf
from deblur.backend.fourier import transfer

_BAYER = np.array([[[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [0, 0, 1]]])


@dataclass(frozen=True)
class Camera:
    given: np.ndarray  # the PSF that the restorer is told of
    actual: tuple[np.ndarray, np.ndarray]  # the blur passes from one to the other across the frame
    colour: bool
    gamma: float  # light is the scene's value to this power
    exposure: float
    sigma: float  # the noise at mid-grey
    photons: float  # the share of its variance that grows with the light
    smear: str  # what mixed the noise of neighbours: "", "demosaic" or "soft"
    curve: tuple[float, float] | None  # the exponents by which 8 bits were encoded, and decoded
    jpeg: dict[str, int] | None

    @classmethod
    def draw(cls, rng: Generator) -> "Camera":
        kernel = random_psf(rng)
        stored, linear = rng.random() < 0.45, rng.random() < 0.4
        gamma = 2.2 if linear else 1.0
        sigma = np.exp(rng.triangular(*np.log([0.001, 0.006, 0.04] if stored else [0.001, 0.015, 0.08])))
        curve = gamma * (rng.uniform(0.8, 1.2) if rng.random() < 0.3 else 1), gamma
        jpeg = {"quality": int(rng.integers(70, 98)), "subsampling": int(rng.choice([0, 2, 2]))}
        flaw = rng.random() * (1 if stored else 1.6)
        return cls(
            given=estimated(kernel, rng) if flaw < 0.35 else kernel,
            actual=(kernel, turned(kernel, rng) if 0.28 < flaw < 0.42 else kernel),
            colour=rng.random() < 0.75,
            gamma=gamma,
            exposure=rng.uniform(1, 1.8) if stored and rng.random() < 0.15 else rng.uniform(0.8, 1),
            sigma=sigma,
            photons=rng.uniform(0.7, 0.99) * (rng.random() < (0.75 if stored else 0.15)),
            smear=str(rng.choice(["", "demosaic", "soft"], p=[0.3, 0.35, 0.35] if stored else [0.94, 0.03, 0.03])),
            curve=curve if stored else None,
            jpeg=jpeg if stored and rng.random() < 0.65 else None,
        )

    def light(self, scene: np.ndarray) -> np.ndarray:
        """The truth, as (colours, rows, columns)."""
        light = self.exposure * np.moveaxis(scene, -1, 0) ** self.gamma
        return light if self.colour else np.tensordot([[0.3, 0.55, 0.15]], light, 1)

    def shoot(self, light: np.ndarray, rng: Generator) -> np.ndarray:
        """The data, as the restorer gets them. The blur wraps round the frame."""
        shape, spectrum = light.shape[1:], fft.rfft2(light)
        first, second = (fft.irfft2(spectrum * transfer(each, shape, float), shape) for each in self.actual)
        blurred = first + (second - first) * np.sin(np.linspace(0, np.pi, shape[1]) + rng.uniform(0, np.pi)) ** 2
        deviation = self.sigma * np.sqrt(1 - self.photons + self.photons * blurred.clip(0) / 0.45**self.gamma)
        data = blurred + deviation * self._noise(light.shape, rng)
        if self.curve is None:
            return data
        stored = np.moveaxis(np.rint(255 * data.clip(0, 1) ** (1 / self.curve[0])).astype("u1"), 0, -1)
        if self.jpeg:
            Image.fromarray(stored.squeeze()).save(file := io.BytesIO(), "JPEG", **self.jpeg)
            stored = np.atleast_3d(Image.open(file))
        return (np.moveaxis(stored, -1, 0) / 255) ** self.curve[1]

    def toned(self, light: np.ndarray) -> np.ndarray:
        """The truth in the tones of the data, which a wrong curve has bent."""
        return light if self.curve is None else light.clip(0) ** (self.curve[1] / self.curve[0])

    def _noise(self, shape: tuple[int, ...], rng: Generator) -> np.ndarray:
        if self.smear == "soft":  # as by a camera's own noise reduction
            width = 0.45 + 0.55 * (1000 * self.sigma % 1)
            return 1.5 * ndimage.gaussian_filter(rng.standard_normal(shape), (0, width, width), mode="wrap")
        if not self.smear:
            return rng.standard_normal(shape)
        sites = np.moveaxis(np.tile(_BAYER, (shape[1] // 2, shape[2] // 2, 1)), -1, 0)
        mosaic = rng.standard_normal(shape[1:])
        green = _between(mosaic * sites[1], [[0, 1, 0], [1, 4, 1], [0, 1, 0]])
        red, blue = (green + _between((mosaic - green) * sites[k], np.outer([1, 2, 1], [1, 2, 1])) for k in (0, 2))
        return np.stack([green, red, blue])[[1, 0, 2] if self.colour else [0]]


def _between(samples: np.ndarray, weights: object) -> np.ndarray:
    return ndimage.convolve(samples, np.divide(weights, 4), mode="wrap")


def random_psf(rng: Generator) -> np.ndarray:
    kind = rng.random()
    if kind < 0.58:
        path = psf.shake(rng.uniform(7, 30) if kind < 0.52 else rng.uniform(30, 55), int(rng.integers(2**31)))
        kernel = ndimage.gaussian_filter(np.pad(path, 2), rng.uniform(0.2, 0.8))
    elif kind < 0.68:
        kernel = ndimage.gaussian_filter(np.pad(psf.motion(rng.uniform(3, 25), rng.uniform(0, 180)), 1), rng.random())
    elif kind < 0.83:
        kernel = psf.disk(rng.uniform(1, 8))
    elif kind < 0.86:
        kernel = psf.box(rng.uniform(2, 10))
    else:
        kernel = psf.gaussian(rng.uniform(0.6, 3))
    return kernel / kernel.sum()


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
