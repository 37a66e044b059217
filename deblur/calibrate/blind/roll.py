"""Camera shake with roll, as one smooth path of poses (compare Whyte, Sivic, Zisserman and Ponce 2012).

A pose is a shift and an angle about the frame's middle, and each is a polynomial in time. So a dozen numbers give the
PSF of every place, and as the light is spread evenly over time, they cannot settle for a dot with a haze around it.
They are fitted to the spectra of the frame's parts, which are the same for a path and for its opposite.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from ...backend import fourier, threads
from .spectrum import Spectrum
from .views import Views

_COARSE, _FINE = 300, 720  # the shorter side of the frame for the search, and for the last fit
_STARTS, _FITS, _FINALISTS = 600, 24, 5
_FLOOR = 0.02  # of a kernel's power spectrum: the taper fills in its zeros about so far
_PROMISING = 0.93  # the share of the misfit that the search may leave, for a closer look to be worth its time


class Path(NamedTuple):
    """Each row of `values` is a Legendre coefficient of a pose: the shift down and right, and the roll at `radius`."""

    values: np.ndarray  # in pixels of the picture reduced `zoom` times
    zoom: float
    middle: np.ndarray
    radius: float

    @property
    def opposite(self) -> "Path":
        return self._replace(values=-self.values)

    def kernel(self, place: np.ndarray, zoom: float = 1.0) -> np.ndarray:
        """The PSF at a place in the picture, when that is reduced `zoom` times."""
        offset = (place[None] - self.middle) / self.radius
        track = _tracks(self.values * (self.zoom / zoom), offset, _times(len(self.values), 400))[0]
        reach = math.ceil(abs(track).max())
        rows, columns = (1 - abs(track.T[..., None] - np.arange(-reach, reach + 1))).clip(0)
        return rows.T @ columns / len(track)


def find(views: Views) -> Path | None:
    """The path that best explains the parts of the frame, up to its sign, if any promises to."""
    side = float(views.shape.min())
    zoom, fine = max(1.0, side / _COARSE), max(1.0, side / _FINE)
    cells = views.cells(5, 1.3)
    if len(cells) < 8 or side < 0.8 * _COARSE:
        return None
    coarse, rng = _Parts(views, cells, zoom, 24), np.random.default_rng(0)
    starts = rng.normal(size=(_STARTS, 2, 3)) * [[1], [0.35]] * rng.uniform(1, 6, (_STARTS, 1, 1))
    fits = coarse.fits(sorted(starts, key=lambda start: coarse.cost(start)[0])[:_FITS])
    if fits[0][0] > _PROMISING:
        return None
    parts = _Parts(views, cells, fine, 48)
    fits = parts.fits([values * (zoom / fine) for _, values in fits[:_FINALISTS]])
    (_, values), *_ = parts.fits([np.pad(fits[0][1], ((0, 2), (0, 0)))])
    return Path(values, fine, parts.middle, parts.radius)


def _times(degree: int, count: int) -> np.ndarray:
    """The Legendre polynomials at even steps through the exposure. With no constant, every PSF is centred."""
    return legendre.legvander((np.arange(count) + 0.5) * 2 / count - 1, degree)[:, 1:]


def _tracks(values: np.ndarray, offsets: np.ndarray, times: np.ndarray) -> np.ndarray:
    """How far a point at each offset from the middle has moved at each time: (offsets, times, 2)."""
    poses = times @ values
    return poses[:, :2] + poses[:, 2:] * (offsets[:, ::-1] * (1, -1))[:, None]


class _Parts:
    """The spectra of the frame's parts, and what a path leaves unexplained of them."""

    def __init__(self, views: Views, cells: list[tuple[slice, slice]], zoom: float, steps: int) -> None:
        side = min(part.stop - part.start for part in cells[0])
        parts = [views.view(zoom, int(side / zoom), cell) for cell in cells]
        spectra = list(map(Spectrum, parts))
        self.middle, self.radius = views.shape / 2, float(np.hypot(*views.shape / 2))
        self.offsets = (np.array([part.middle for part in parts]) - self.middle) / self.radius
        self.bins, self.steps = spectra[0].bins, steps
        self.down, self.right = ((-2j * np.pi * f.ravel()).astype("c8") for f in fourier.frequencies(spectra[0].shape))
        signals = zip(*(spectrum.signal() for spectrum in spectra), strict=True)
        self.observed, self.weights, bases, self.solvers = (np.array(each, "f4") for each in signals)
        self.basis = bases[0]
        self.unblurred = float(np.sum(self._unexplained(self.observed) * self.observed))

    def fits(self, starts: list[np.ndarray]) -> list[tuple[float, np.ndarray]]:
        """The cost and the values of the minimum near each start, with the best first."""
        from scipy import optimize

        def fit(start: np.ndarray) -> tuple[float, np.ndarray]:
            options = {"maxfun": 25, "maxiter": 25, "ftol": 1e-5, "gtol": 1e-7}
            found = optimize.minimize(self.cost, start.ravel(), jac=True, method="L-BFGS-B", options=options)
            return float(found.fun), found.x.reshape(-1, 3)

        return sorted(threads.stream(fit, starts), key=lambda found: found[0])

    def cost(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The misfit as a share of that with no blur, and its gradient.

        A kernel's transfer function is the mean over time of exp(-2πi f·track), which separates by axis.
        """
        times = _times(values.size // 3, self.steps)
        tracks = _tracks(values.reshape(-1, 3), self.offsets, times).astype("f4")
        down, right = np.exp(tracks[..., :1] * self.down), np.exp(tracks[..., 1:] * self.right)
        transfer = (down.swapaxes(1, 2) @ right)[:, self.bins] / self.steps
        passed = fourier.power(transfer) + _FLOOR
        residual = self.observed - np.log(passed)
        left = self._unexplained(residual)

        pull = np.zeros((len(tracks), *self.bins.shape), "c8")
        pull[:, self.bins] = (-4 / self.steps) * left / passed * transfer.conj()
        by_down = ((right @ pull.swapaxes(1, 2)) * down @ self.down).real
        by_right = ((down @ pull) * right @ self.right).real
        by_roll = by_down * self.offsets[:, 1:] - by_right * self.offsets[:, :1]
        slope = times.T @ np.stack([by_down, by_right, by_roll], -1).sum(0)
        return float(np.sum(left * residual)) / self.unblurred, slope.ravel() / self.unblurred

    def _unexplained(self, residual: np.ndarray) -> np.ndarray:
        """What the best smooth scene leaves of each part's log spectrum, times its weights."""
        return self.weights * (residual - (self.solvers @ residual[..., None])[..., 0] @ self.basis)
