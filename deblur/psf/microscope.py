"""Fluorescence PSFs from the scalar Debye integral, with the aberration of a mismatched sample (Gibson and Lanni 1992).

Wavelengths are in nanometres and other lengths in micrometres. The axes are (z, y, x).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import DeblurError
from .validation import number, offsets


def widefield(
    na: float,
    wavelength: float,
    index: float,
    pixel: float,
    step: float | None = None,
    depth: float | None = None,
    sample_index: float | None = None,
    focal_depth: float = 0.0,
    width: float | None = None,
) -> np.ndarray:
    """The PSF of a widefield microscope, averaged over each camera pixel.

    Parameters
    ----------
    na : float
        The objective's numerical aperture.
    wavelength : float
        That of the emitted light, in nanometres.
    index : float
        The immersion medium's refractive index.
    pixel : float
        The pixel size in the sample, in micrometres.
    step : float, optional
        The distance between planes, in micrometres. With none, the PSF is that of the plane in focus.
    depth : float, optional
        The PSF's whole extent along z, in micrometres. By default it reaches the fifth dark point on each side.
    sample_index : float, optional
        The refractive index of the medium in which the specimen lies.
    focal_depth : float, optional
        How far under the cover glass the specimen lies, in micrometres. Planes are taken to run from the specimen
        towards the lens; for a stack that runs the other way, give a negative depth.
    width : float, optional
        The PSF's whole extent across, in micrometres. By default it holds the cone of light.

    Returns
    -------
    numpy.ndarray
        The PSF, with the axes (z, y, x), or (y, x) with no `step`. It sums to 1.

    Examples
    --------
    >>> widefield(1.4, 520, 1.515, pixel=0.1, step=0.25, depth=2, width=2).shape
    (9, 21, 21)
    """
    lens = _Lens.checked(na, wavelength, index, sample_index, focal_depth)
    pixel, step, is_flat = _voxel(pixel, step)
    half = 5 * lens.axial if depth is None else number(depth, "depth", 0, 200 * lens.axial) / 2
    half = 0 if is_flat else half
    reach = (6 if is_flat else 3) * lens.lateral + half * min(math.tan(lens.aperture), 1.5)
    reach = reach if width is None else number(width, "width", 0, 2000 * lens.lateral) / 2
    z, y, x = offsets([half // step, reach / pixel, reach / pixel])
    radii = lens.radii(1.5 * reach)
    fine = min(math.ceil(2.5 * pixel / lens.lateral), 15) | 1
    kernel = _revolve(lens.intensity(z.ravel() * step, radii), radii / pixel, y[0], x[0], fine)
    return kernel[0] if is_flat else kernel


def useful_extent(na: float, wavelength: float, index: float) -> dict[str, float]:
    """The `depth` and `width` of a widefield PSF that is cut to where its light is strong, to save time.

    It stays as large as a cell's nucleus, whose haze would otherwise be left, with a dark moat around it.
    """
    lens = _Lens.checked(na, wavelength, index, None, 0)
    return {"depth": float(f"{max(8 * lens.axial, 7):.2g}"), "width": float(f"{max(14 * lens.lateral, 4):.2g}")}


def confocal(
    na: float,
    wavelength: float,
    index: float,
    pixel: float,
    step: float | None = None,
    pinhole: float = 1.0,
    excitation: float | None = None,
    sample_index: float | None = None,
    focal_depth: float = 0.0,
) -> np.ndarray:
    """The PSF of a point-scanning confocal microscope: the laser's focus times what the pinhole lets through.

    Parameters
    ----------
    na, wavelength, index, pixel, step
        As for `widefield`.
    pinhole : float, optional
        Its diameter in Airy units, up to 10.
    excitation : float, optional
        The laser's wavelength in nanometres; by default the same as `wavelength`.
    sample_index, focal_depth
        As for `widefield`.

    Returns
    -------
    numpy.ndarray
        The PSF, with the axes (z, y, x), or (y, x) with no `step`. It sums to 1.

    Examples
    --------
    >>> shut, wide = (confocal(1.4, 520, 1.515, pixel=0.1, step=0.25, pinhole=size) for size in (1, 3))
    >>> bool(shut.max() > wide.max())
    True
    """
    lens = _Lens.checked(na, wavelength, index, sample_index, focal_depth)
    laser = lens if excitation is None else _Lens.checked(na, excitation, index, sample_index, focal_depth)
    pixel, step, is_flat = _voxel(pixel, step)
    pinhole = number(pinhole, "pinhole", 0, 10)
    half, reach = 0 if is_flat else (3 + pinhole + 2 * bool(lens.depth)) * lens.axial, (4 + 2 * pinhole) * lens.lateral
    z, y, x = offsets([half // step, reach / pixel, reach / pixel])
    heights, radii = z.ravel() * step, lens.radii(1.5 * reach)
    hole = max(pinhole * lens.lateral, radii[1])
    # The arc of each ring of emitted light that falls in a pinhole whose centre is each radius away.
    rings = lens.radii(1.5 * reach + 2 * hole)[:, None] + radii[1] / 2
    cosines = (rings**2 + radii**2 - hole**2) / (2 * rings * radii.clip(1e-12))
    arcs = rings * np.arccos(cosines.clip(-1, 1))
    detected = lens.intensity(heights, rings.ravel()) @ (arcs / arcs.sum(0))
    kernel = _revolve(laser.intensity(heights, radii) * detected, radii / pixel, y[0], x[0], 1)
    return kernel[0] if is_flat else kernel


def twophoton(
    na: float,
    excitation: float,
    index: float,
    pixel: float,
    step: float | None = None,
    sample_index: float | None = None,
    focal_depth: float = 0.0,
) -> np.ndarray:
    """The PSF of a two-photon microscope with no pinhole: the square of the laser's focus.

    Parameters
    ----------
    na : float
        The objective's numerical aperture.
    excitation : float
        The laser's wavelength, in nanometres.
    index, pixel, step, sample_index, focal_depth
        As for `widefield`.

    Returns
    -------
    numpy.ndarray
        The PSF, with the axes (z, y, x), or (y, x) with no `step`. It sums to 1.

    Examples
    --------
    >>> twophoton(1.0, 920, 1.333, pixel=0.2, step=1).shape
    (13, 19, 19)
    """
    laser = _Lens.checked(na, excitation, index, sample_index, focal_depth)
    pixel, step, is_flat = _voxel(pixel, step)
    half, reach = 0 if is_flat else (3 + 2 * bool(laser.depth)) * laser.axial, 3 * laser.lateral
    z, y, x = offsets([half // step, reach / pixel, reach / pixel])
    radii = laser.radii(1.5 * reach)
    kernel = _revolve(laser.intensity(z.ravel() * step, radii) ** 2, radii / pixel, y[0], x[0], 1)
    return kernel[0] if is_flat else kernel


@dataclass(frozen=True)
class _Lens:
    aperture: float  # the half-angle of the cone of light
    wavelength: float  # in the medium, in micrometres
    sample: float  # the sample's refractive index over the medium's
    depth: float

    @classmethod
    def checked(cls, na: float, wavelength: float, index: float, sample: float | None, depth: float) -> "_Lens":
        na, index = number(na, "numerical aperture", 0.001), number(index, "refractive index", 0.99, 4)
        if na >= index:
            raise DeblurError(
                f"the PSF's numerical aperture ({na:g}) must be below the refractive index ({index:g}): "
                "air is 1, water 1.33 and oil 1.515"
            )
        depth = number(depth, "focal depth in micrometres", -500, 500)
        if depth and sample is None:
            raise DeblurError("the PSF's focal_depth needs a sample_index too: water is 1.33, and a cell about 1.38")
        ratio = 1.0 if sample is None else number(sample, "sample's refractive index", 0.99, 4) / index
        wavelength = number(wavelength, "wavelength in nanometres", 100, 20_000) / 1e3 / index
        return cls(math.asin(na / index), wavelength, ratio, 0.0 if ratio == 1 else depth)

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

    @cached_property
    def focus(self) -> float:
        """The height at which the light is brightest, which a mismatched sample moves."""
        if not self.depth:
            return 0.0
        heights = np.arange(-1, 1, self.axial / 10 / (abs(self.depth) + self.axial)) * (abs(self.depth) + self.axial)
        return float(heights[self._intensity(heights, np.zeros(1)).argmax()])

    def intensity(self, heights: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """With a row for each height above the brightest point."""
        return self._intensity(self.focus + heights * (-1 if self.depth < 0 else 1), radii)

    def _intensity(self, heights: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """`|∫ √cos θ J₀(k r sin θ) exp(i k (z cos θ + d (√(m² - sin² θ) - cos θ))) sin θ dθ|²`, at depth d.

        Past the critical angle the root is imaginary, so those rays fade with depth.
        """
        from scipy import special

        turns = (abs(heights).max() + abs(self.depth)) / self.axial + radii.max() / self.lateral
        nodes, weights = special.roots_legendre(32 + int(3 * turns))
        theta, k = (nodes + 1) * self.aperture / 2, 2 * np.pi / self.wavelength
        sin, cos = np.sin(theta), np.cos(theta)
        paths = np.outer(heights, cos) + abs(self.depth) * (np.emath.sqrt(self.sample**2 - sin**2) - cos)
        waves = weights * np.sqrt(cos) * sin * np.exp(1j * k * paths)
        return abs(waves @ special.j0(k * np.outer(sin, radii))) ** 2


def _voxel(pixel: float, step: float | None) -> tuple[float, float, bool]:
    """The two sizes, and whether there is only one plane."""
    step_size = 1.0 if step is None else number(step, "step in micrometres", 0, 100)
    return number(pixel, "pixel size in micrometres", 0, 30), step_size, step is None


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
