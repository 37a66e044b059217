"""3-D fluorescence PSFs from the scalar Debye integral, for a sample that matches the immersion medium.

Wavelengths are in nanometres and other lengths in micrometres. The axes are (z, y, x).
"""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import DeblurError
from .validation import number, offsets


def widefield(
    na: float, wavelength: float, index: float, pixel: float, step: float, depth: float | None = None
) -> np.ndarray:
    """The PSF of a widefield microscope, averaged over each camera pixel.

    `na` is the objective's numerical aperture, `wavelength` that of the emitted light, `index` the immersion
    medium's refractive index, `pixel` the pixel size in the sample and `step` the distance between planes.
    `depth` is the PSF's whole extent along z; by default it reaches the fifth dark point on each side.
    """
    lens = _Lens.checked(na, wavelength, index)
    pixel, step = _voxel(pixel, step)
    half = 5 * lens.axial if depth is None else number(depth, "depth", 0, 200 * lens.axial) / 2
    reach = 3 * lens.lateral + half * min(math.tan(lens.aperture), 1.5)
    z, y, x = offsets([half // step, reach / pixel, reach / pixel])
    radii = lens.radii(1.5 * reach)
    fine = min(math.ceil(2.5 * pixel / lens.lateral), 15) | 1
    return _revolve(lens.intensity(z.ravel() * step, radii), radii / pixel, y[0], x[0], fine)


def confocal(
    na: float,
    wavelength: float,
    index: float,
    pixel: float,
    step: float,
    pinhole: float = 1.0,
    excitation: float | None = None,
) -> np.ndarray:
    """The PSF of a point-scanning confocal microscope: the laser's focus times what the pinhole lets through.

    The first five arguments are those of `widefield`. `pinhole` is a diameter in Airy units, and `excitation`
    is the laser's wavelength, by default the same as `wavelength`.
    """
    lens = _Lens.checked(na, wavelength, index)
    laser = lens if excitation is None else _Lens.checked(na, excitation, index)
    pixel, step = _voxel(pixel, step)
    pinhole = number(pinhole, "pinhole", 0, 10)
    half, reach = (3 + pinhole) * lens.axial, (4 + 2 * pinhole) * lens.lateral
    z, y, x = offsets([half // step, reach / pixel, reach / pixel])
    heights, radii = z.ravel() * step, lens.radii(1.5 * reach)
    hole = max(pinhole * lens.lateral, radii[1])
    # The arc of each ring of emitted light that falls in a pinhole whose centre is each radius away.
    rings = lens.radii(1.5 * reach + 2 * hole)[:, None] + radii[1] / 2
    cosines = (rings**2 + radii**2 - hole**2) / (2 * rings * radii.clip(1e-12))
    arcs = rings * np.arccos(cosines.clip(-1, 1))
    detected = lens.intensity(heights, rings.ravel()) @ (arcs / arcs.sum(0))
    return _revolve(laser.intensity(heights, radii) * detected, radii / pixel, y[0], x[0], 1)


@dataclass(frozen=True)
class _Lens:
    aperture: float  # the half-angle of the cone of light
    wavelength: float  # in the medium, in micrometres

    @classmethod
    def checked(cls, na: float, wavelength: float, index: float) -> "_Lens":
        na, index = number(na, "numerical aperture", 0.001), number(index, "refractive index", 0.99, 4)
        if na >= index:
            raise DeblurError(
                f"the PSF's numerical aperture ({na:g}) must be below the refractive index ({index:g}): "
                "air is 1, water 1.33 and oil 1.515"
            )
        return cls(math.asin(na / index), number(wavelength, "wavelength in nanometres", 100, 20_000) / 1e3 / index)

    @property
    def lateral(self) -> float:
        """The radius of the first dark ring."""
        return 0.61 * self.wavelength / math.sin(self.aperture)

    @property
    def axial(self) -> float:
        """The distance from the focus to the first dark point on the axis."""
        return self.wavelength / (1 - math.cos(self.aperture))

    def radii(self, reach: float) -> np.ndarray:
        """Radii close enough together to interpolate between."""
        return np.arange(0, reach + self.lateral, self.lateral / 32)

    def intensity(self, heights: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """`|∫ √cos θ J₀(k r sin θ) exp(i k z cos θ) sin θ dθ|²`, with a row for each height."""
        from scipy import special

        turns = abs(heights).max() / self.axial + radii.max() / self.lateral
        nodes, weights = special.roots_legendre(32 + int(3 * turns))
        theta, k = (nodes + 1) * self.aperture / 2, 2 * np.pi / self.wavelength
        waves = weights * np.sqrt(np.cos(theta)) * np.sin(theta) * np.exp(1j * k * np.outer(heights, np.cos(theta)))
        return abs(waves @ special.j0(k * np.outer(np.sin(theta), radii))) ** 2


def _voxel(pixel: float, step: float) -> tuple[float, float]:
    return number(pixel, "pixel size in micrometres", 0, 30), number(step, "step in micrometres", 0, 100)


def _revolve(planes: np.ndarray, radii: np.ndarray, y: np.ndarray, x: np.ndarray, fine: int) -> np.ndarray:
    """Turn radial profiles into a volume, with `fine`² samples in each pixel."""
    kernel = np.zeros((len(planes), y.size, x.size))
    within = (np.arange(fine) - fine // 2) / fine
    for i, j in np.ndindex(fine, fine):
        distance = np.hypot(y + within[i], x + within[j])
        for plane, profile in zip(kernel, planes, strict=True):
            plane += np.interp(distance, radii, profile, right=0)
    kernel /= kernel.sum()
    return kernel
