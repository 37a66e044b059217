"""PSFs, as odd squares that sum to 1 and have their centre of mass at the centre."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from .sampling import log_uniform

APERTURES = {"disk": 0.3, "soft-disk": 0.4, "polygon": 0.1, "gaussian": 0.2}


@dataclass(frozen=True)
class Aperture:
    """The shape of a lens's defocus, at any diameter."""

    kind: str
    angle: float
    aspect: float  # vignetting and astigmatism flatten it
    blades: int
    softness: float  # the width of a soft disk's edge, over its radius
    rim: float  # spherical aberration makes the rim brighter or darker than the middle

    @classmethod
    def draw(cls, rng: Generator, kind: str) -> "Aperture":
        aspect = rng.uniform(0.7, 1) if rng.random() < 0.3 else 1.0
        rim = rng.uniform(-0.6, 1) if kind == "soft-disk" else 0.0
        return cls(kind, rng.uniform(0, 2 * np.pi), aspect, int(rng.integers(5, 10)), rng.uniform(0.1, 0.7), rim)

    def kernel(self, diameter: float) -> np.ndarray:
        """A Gaussian's diameter is four standard deviations, which gives it the variance of that disk."""
        if diameter <= 1:
            return np.ones((1, 1))
        radius, edge = diameter / 2, 1 + self.softness * diameter / 2 * (self.kind == "soft-disk")
        half = int(1.7 * radius + 0.5 if self.kind == "gaussian" else radius + edge / 2)
        y, x = np.ogrid[-half : half + 1, -half : half + 1]
        turned = (x + 1j * y) * np.exp(1j * self.angle)
        point = turned.real + 1j * turned.imag / self.aspect
        distance = abs(point)
        if self.kind == "gaussian":
            kernel = np.exp(-2 * (distance / radius) ** 2)
        else:
            if self.kind == "polygon":
                sector = np.pi / self.blades
                distance = distance * np.cos(np.angle(point) % (2 * sector) - sector) / np.cos(sector)
            kernel = (0.5 + (radius - distance) / edge).clip(0, 1) * (
                1 + self.rim * (distance / radius).clip(0, 1) ** 2
            )
        return kernel / kernel.sum()


def trajectory(rng: Generator, length: float, straight: bool = False) -> np.ndarray:
    """Positions (y, x) at even steps of time, `length` pixels across, with a mean of zero."""
    time = np.linspace(0, 1, int(64 + 12 * length))
    if straight:  # at a speed that may change
        angle, bend = rng.uniform(0, 2 * np.pi), rng.uniform(-0.4, 0.4) * (rng.random() < 0.5)
        path = np.outer([np.sin(angle), np.cos(angle)], time + bend * time * (1 - time))
        return length * (path - path.mean(1, keepdims=True))
    # A drift, and a tremor whose spectrum falls as a power: a short exposure is nearly a line, and a long one curls.
    harmonics = np.arange(1, 11)
    weights = rng.standard_normal((2, 2, harmonics.size)) / harmonics ** rng.uniform(1, 2.6)
    if rng.random() < 0.4:  # The hand rests, and then jerks.
        speed = np.exp(np.interp(time, np.linspace(0, 1, 7), rng.normal(0, rng.uniform(0.3, 1.2), 7)))
        time = speed.cumsum() / speed.sum()
    phases = np.outer(harmonics, time * np.pi * rng.uniform(0.4, 1.6))
    path = weights[0] @ np.cos(phases) + weights[1] @ np.sin(phases) + rng.normal(0, rng.uniform(0, 2), (2, 1)) * time
    return (path - path.mean(1, keepdims=True)) * length / np.ptp(path, axis=1).max()


def rasterise(path: np.ndarray, lens: float) -> np.ndarray:
    """The PSF of these positions, through a lens that blurs by a Gaussian of deviation `lens`."""
    half = int(abs(path).max() + 3 * lens) + 1
    kernel = np.zeros((2 * half + 1,) * 2)
    (row, column), (down, right) = np.floor(path + half).astype(int), (path + half) % 1
    for i, j in np.ndindex(2, 2):
        np.add.at(kernel, (row + i, column + j), abs(1 - i - down) * abs(1 - j - right))
    kernel = ndimage.gaussian_filter(kernel, lens, mode="constant")
    return kernel / kernel.sum()


def motion_kernel(rng: Generator, length: float, straight: bool) -> np.ndarray:
    return rasterise(trajectory(rng, length, straight), log_uniform(rng, 0.2, 1))


def blur_size(kernel: np.ndarray) -> float:
    """The diameter of the disk that has the same variance."""
    squares = (np.arange(len(kernel)) - len(kernel) // 2) ** 2
    return float(np.sqrt(8 * (kernel.sum(0) + kernel.sum(1)) @ squares))
