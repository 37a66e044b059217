"""PSFs from a formula. Sizes are in pixels; angles are in degrees, anticlockwise as the image is shown."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import DeblurError
from .geometry import trim
from .validation import number, offsets

# Every model narrower than this is a single pixel, and squaring a far smaller size would underflow.
_POINT = 1e-3


def gaussian(sigma: float | Sequence[float], angle: float = 0.0) -> np.ndarray:
    """A Gaussian, sampled at the pixel centres out to 3.5 standard deviations.

    Parameters
    ----------
    sigma : float or sequence of float
        In pixels. One gives a round 2-D PSF; a sequence gives one for each array axis, such as (y, x) or (z, y, x).
    angle : float
        Degrees anticlockwise, in the plane of the last two axes.

    Returns
    -------
    ndarray
        The PSF, which sums to 1 and has its centre at `n // 2`.

    Examples
    --------
    >>> gaussian(2).shape, gaussian((2, 1, 1)).shape
    ((15, 15), (15, 9, 9))
    """
    sigmas = _per_axis(sigma, "sigma")
    cos, sin = _direction(angle)
    reaches = list(sigmas)
    if len(sigmas) > 1:
        tall, wide = sigmas[-2:]
        reaches[-2:] = math.hypot(tall * cos, wide * sin), math.hypot(tall * sin, wide * cos)
    axes = list(offsets(3.5 * reach for reach in reaches))
    if len(sigmas) > 1:
        y, x = axes[-2:]
        axes[-2:] = x * sin + y * cos, x * cos - y * sin
    return _unit(math.prod(np.exp(-0.5 * (axis / s) ** 2) for axis, s in zip(axes, sigmas, strict=True)))


def box(size: float | Sequence[float]) -> np.ndarray:
    """A uniform square or block. Partly covered pixels count in part.

    Parameters
    ----------
    size : float or sequence of float
        The side in pixels, or one for each array axis.

    Returns
    -------
    ndarray
        The PSF, which sums to 1 and has its centre at `n // 2`.

    Examples
    --------
    >>> box((1, 4))
    array([[0.125, 0.25 , 0.25 , 0.25 , 0.125]])
    """
    sizes = _per_axis(size, "size")
    axes = offsets((width - 1) / 2 for width in sizes)
    return _unit(math.prod(_covered(axis, width) for axis, width in zip(axes, sizes, strict=True)))


def disk(radius: float) -> np.ndarray:
    """The blur of a lens out of focus: each pixel holds the exact area of the disk that lies in it.

    Parameters
    ----------
    radius : float
        In pixels.

    Returns
    -------
    ndarray
        The PSF, which sums to 1 and has its centre at `n // 2`.

    Examples
    --------
    >>> disk(1).round(2)
    array([[0.03, 0.15, 0.03],
           [0.15, 0.32, 0.15],
           [0.03, 0.15, 0.03]])
    """
    radius = _size(radius, "radius")
    y, x = offsets([radius - 0.5] * 2)
    edges = (np.append(x, x.max() + 1) - 0.5).clip(-radius, radius)
    height, width = abs(edges[:, None]), abs(edges)

    def under_arc(end: np.ndarray) -> np.ndarray:
        return (end * np.sqrt((radius - end) * (radius + end)) + radius**2 * np.arcsin(end / radius)) / 2

    # The signed area of the disk in the rectangle from the centre to each pixel corner.
    flat = np.minimum(width, np.sqrt((radius - height) * (radius + height)).clip(max=radius))
    corners = (flat * height + under_arc(width) - under_arc(flat)) * np.outer(np.sign(edges), np.sign(edges))
    touched = np.hypot((abs(y) - 0.5).clip(0), (abs(x) - 0.5).clip(0)) < radius
    return _unit(np.diff(np.diff(corners, axis=0), axis=1).clip(0) * touched)


def motion(length: float, angle: float = 0.0) -> np.ndarray:
    """Steady motion along an anti-aliased straight line, one pixel wide.

    Parameters
    ----------
    length : float
        In pixels.
    angle : float
        Degrees anticlockwise from the horizontal, as the image is shown.

    Returns
    -------
    ndarray
        The PSF, which sums to 1 and has its centre at `n // 2`.

    Examples
    --------
    >>> motion(5)
    array([[0.2, 0.2, 0.2, 0.2, 0.2]])
    """
    length = _size(length, "length")
    cos, sin = _direction(angle)
    y, x = offsets(abs(part) * length / 2 + 2 for part in (sin, cos))
    # As in Wu's line drawing, each step along the longer axis shares equal light between two pixels.
    longer = max(abs(cos), abs(sin))
    along, across = (x * cos - y * sin) * longer, (x * sin + y * cos) / longer
    return trim(_unit(_covered(along, length * longer) * _covered(across.round(12), 1)))


def airy(radius: float) -> np.ndarray:
    """Diffraction by a round aperture (Airy 1835), out to the eighth dark ring.

    Parameters
    ----------
    radius : float
        That of the first dark ring, in pixels: 0.61 wavelengths over the numerical aperture.

    Returns
    -------
    ndarray
        The PSF, which sums to 1 and has its centre at `n // 2`.

    Examples
    --------
    >>> psf = airy(3)
    >>> row = psf[len(psf) // 2, len(psf) // 2 :]
    >>> (row[:5] / row[0]).round(2)
    array([1.  , 0.66, 0.14, 0.  , 0.02])
    """
    from scipy import special

    radius = _size(radius, "radius")
    first, *_, last = special.jn_zeros(1, 8)
    phase = (np.hypot(*offsets([radius * last / first] * 2)) * first / radius).clip(1e-9)
    return trim(_unit((special.j1(phase) / phase) ** 2 * (phase < last)))


def moffat(fwhm: float, beta: float = 2.5) -> np.ndarray:
    """A star seen through the atmosphere: `(1 + (r / a)²) ** -beta` (Moffat 1969).

    It reaches far enough to hold 99.5% of the light, but no further than 8 `fwhm`.

    Parameters
    ----------
    fwhm : float
        The full width at half maximum, in pixels.
    beta : float
        Above 1, and up to 100. The smaller it is, the wider the wings.

    Returns
    -------
    ndarray
        The PSF, which sums to 1 and has its centre at `n // 2`.

    Examples
    --------
    >>> psf = moffat(4)
    >>> row = psf[len(psf) // 2, len(psf) // 2 :]
    >>> (row[:3] / row[0]).round(2)
    array([1.  , 0.83, 0.5 ])
    """
    fwhm, beta = _size(fwhm, "fwhm"), number(beta, "beta", 1, 100)
    core = fwhm / 2 / math.sqrt(2 ** (1 / beta) - 1)
    reach = min(8 * fwhm, core * math.sqrt(200 ** min(1 / (beta - 1), 10) - 1))
    return _unit((1 + (np.hypot(*offsets([reach] * 2)) / core) ** 2) ** -beta)


def shake(size: float, seed: int = 0) -> np.ndarray:
    """Camera shake: a smooth random path, with its centre of mass at the centre.

    Parameters
    ----------
    size : float
        How many pixels across the path is.
    seed : int
        Which path, from 0 up.

    Returns
    -------
    ndarray
        The PSF, which sums to 1 and has its centre at `n // 2`.

    Examples
    --------
    >>> np.array_equal(shake(9, seed=1), shake(9, seed=1)), np.array_equal(shake(9, seed=1), shake(9, seed=2))
    (True, False)
    """
    size = _size(size, "size")
    if number(seed, "seed", -1) % 1:
        raise DeblurError(f"the PSF's seed must be a whole number, not {seed}")
    y, x = offsets([size + 1] * 2)
    # Half a period of a random Fourier series, so that the path is smooth and does not close.
    harmonics = np.arange(1, 9)
    weights = np.random.default_rng(int(seed)).standard_normal((2, 2, harmonics.size)) / harmonics**1.5
    phases = np.outer(harmonics, np.linspace(0, np.pi, 256 + 32 * x.size))
    path = weights[0] @ np.cos(phases) + weights[1] @ np.sin(phases)
    path = (path - path.mean(1, keepdims=True)) * size / np.ptp(path, axis=1).max() + x.size // 2
    (row, column), (down, right) = np.floor(path).astype(int), path % 1
    kernel = np.zeros((y.size, x.size))
    for i, j in np.ndindex(2, 2):
        np.add.at(kernel, (row + i, column + j), abs(1 - i - down) * abs(1 - j - right))
    return trim(_unit(kernel))


def _size(value: object, what: str) -> float:
    return max(number(value, what, 0), _POINT)


def _per_axis(value: float | Sequence[float], what: str) -> list[float]:
    values = list(value) if isinstance(value, Sequence | np.ndarray) and np.ndim(value) else [value] * 2
    if not 1 <= len(values) <= 8:
        raise DeblurError(f"the PSF's {what} has {len(values)} values: give one, or one for each axis")
    return [_size(each, what) for each in values]


def _direction(angle: float) -> tuple[float, float]:
    """Cosine and sine, exactly 0 and 1 at right angles so that no stray pixels light up."""
    radians = math.radians(number(angle, "angle") % 360)
    return round(math.cos(radians), 15), round(math.sin(radians), 15)


def _covered(offset: np.ndarray, width: float) -> np.ndarray:
    """How much of a pixel at `offset` lies in a centred band of this width."""
    return ((width + 1) / 2 - abs(offset)).clip(0, 1)


def _unit(kernel: np.ndarray | int) -> np.ndarray:
    return np.asarray(kernel) / np.sum(kernel)
