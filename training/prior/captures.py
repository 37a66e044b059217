"""The simulator's blurs and cameras on periodic patches, as data that are handed to the prior with a PSF."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..simulator import Camera, psf_errors
from ..simulator.cameras import ToneCurve
from ..simulator.filters import centre, convolve, luma
from ..simulator.kernels import APERTURES, Aperture, motion_kernel
from ..simulator.sampling import choose, log_uniform

WHITE = 0.995  # Stored data from here up are clipped.
_MARGIN = 16  # pixels by which a patch is wrapped round for the camera's filters, and a whole JPEG block


@dataclass(frozen=True)
class Capture:
    given: np.ndarray  # the PSF that the restorer is given
    actual: tuple[np.ndarray, np.ndarray]  # the blur passes from one to the other across the frame
    camera: Camera
    assumed: ToneCurve | None  # the curve by which the file is decoded; None for a sensor's own floating-point data

    @classmethod
    def draw(cls, rng: Generator) -> "Capture":
        kernel, stored = _kernel(rng), rng.random() < 0.55
        if stored:
            camera = Camera.draw(rng)
            camera = replace(camera, sharpening=camera.sharpening * rng.random() ** 2)  # The rest is in the given PSF.
            assumed = camera.curve if rng.random() < 0.6 or camera.curve.gamma < 1.8 else ToneCurve()
        else:
            sigma, photons = np.exp(rng.triangular(*np.log([0.001, 0.015, 0.08]))), 0.9 * (rng.random() < 0.15)
            noise = {"photon_noise": photons * sigma**2 / 0.45, "read_noise": sigma * (1 - photons) ** 0.5}
            camera, assumed = Camera(grey=rng.random() < 0.4, curve=ToneCurve(rng.choice([1, 1, 2.2])), **noise), None
        flaw = rng.random() * (1 if stored else 1.6)
        given = psf_errors.estimated(kernel, rng) if flaw < 0.2 else kernel
        return cls(given, (kernel, psf_errors.turned(kernel, rng) if 0.14 < flaw < 0.3 else kernel), camera, assumed)

    def data(self, light: Tensor, rng: Generator) -> np.ndarray:
        """As (colours, rows, columns). The blur wraps round the frame."""
        shape, generator = light.shape[1:], torch.Generator().manual_seed(int(rng.integers(2**63)))
        first, second = (convolve(_wrapped(light, len(kernel) // 2), kernel, shape) for kernel in self.actual)
        blurred = first.lerp(second, (torch.linspace(0, np.pi, shape[1]) + rng.uniform(0, np.pi)).sin() ** 2)
        if self.assumed is None:
            return self.camera.noisy(luma(blurred) if self.camera.grey else blurred, generator).numpy()
        stored = self.camera.store(self.camera.develop(_wrapped(blurred, _MARGIN), generator))
        return self.assumed.decode(centre(stored, shape)).numpy()

    def truth(self, light: Tensor) -> np.ndarray:
        """In the tones of the data, which a wrong curve has bent, and through the camera's linear filters.

        So the prior undoes the blur that it is given, and does not learn to guess at more.
        """
        if self.assumed is None:
            return (luma(light) if self.camera.grey else light).numpy()
        clean = replace(self.camera, photon_noise=0, read_noise=0, mosaic=False, denoising=0)
        values = clean.develop(_wrapped(light, _MARGIN), torch.Generator())
        return self.assumed.decode(centre(values, light.shape[1:])).numpy()


def _kernel(rng: Generator) -> np.ndarray:
    kind = rng.random()
    if kind < 0.58:
        return motion_kernel(rng, rng.uniform(7, 30) if kind < 0.52 else rng.uniform(30, 55), straight=False)
    if kind < 0.68:
        return motion_kernel(rng, rng.uniform(3, 25), straight=True)
    return Aperture.draw(rng, choose(rng, APERTURES | {"gaussian": 0.6})).kernel(log_uniform(rng, 2.5, 16))


def _wrapped(planes: Tensor, margin: int) -> Tensor:
    return torch.asarray(np.pad(planes.numpy(), [(0, 0), (margin, margin), (margin, margin)], "wrap"))
