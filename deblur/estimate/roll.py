"""Fitting a path of poses to the spectra of the frame's parts, which are the same for a path and for its opposite."""

import numpy as np
from threadpoolctl import threadpool_limits

from ..backend import fourier, threads
from .kernel import extent
from .poses import Path, offset
from .spectrum import Spectrum
from .views import MIN_SIDE, Views

_COARSE, _FINE = 300, 720  # the shorter side of the frame for the search, and for the last fit
_SIDE = 384  # of a part, at most
_STARTS, _FITS, _FINALISTS = 600, 24, 5
_FLOOR = 0.02  # of a kernel's power spectrum: the taper fills in its zeros about so far
_PROMISING = 0.93  # the share of the misfit that the search may leave, for a closer look to be worth its time
# The share of the misfit that roll may leave of that without it. Uniform blur and moving scenes leave nearly all.
_OF_KERNEL, _OF_SIMPLE = 0.98, 0.95


def searched(views: Views) -> Path | None:
    """The simple path that best explains the parts of the frame, up to its sign, if it needs roll to do so."""
    side = float(views.shape.min())
    zoom, cells = max(1.0, side / _COARSE), views.cells(5, 1.3)
    if len(cells) < 8 or side < 0.8 * _COARSE:
        return None
    coarse, rng = Parts(views, cells, zoom), np.random.default_rng(0)
    values = rng.normal(size=(_STARTS, 2, 3)) * [[1], [0.35]] * rng.uniform(zoom, 6 * zoom, (_STARTS, 1, 1))
    starts = sorted((Path.in_time(each, 24) for each in values), key=lambda path: coarse.cost(path)[0])
    fits = coarse.fits(starts[:_FITS])
    if fits[0][0] > _PROMISING:
        return None
    parts = Parts(views, cells, max(1.0, side / _FINE))
    (_, path), *_ = parts.fits([Path.in_time(path.values, 48) for _, path in fits[:_FINALISTS]])
    ((cost, path),) = parts.fits([Path.in_time(np.pad(path.values, ((0, 2), (0, 0))), 48)])
    ((without, _),) = parts.fits([path._replace(values=path.values * (1, 1, 0))], roll=False)
    return Path.in_time(path.values, 400) if cost < _OF_SIMPLE * without else None


def bent(views: Views, kernel: np.ndarray, zoom: float) -> Path | None:
    """A kernel with the roll that suits it to the whole frame, if it needs any. `zoom` is what it was found at."""
    cells = views.cells(4, 1.5)
    if len(cells) < 6 or 1.5 * views.shape.min() / 4 < max(4 * extent(kernel), 2 * MIN_SIDE * zoom):
        return None
    parts, path = Parts(views, cells, zoom), Path.of_kernel(kernel)
    ((without, level),) = parts.fits([path.thinned(zoom, 120)], roll=False)
    ((cost, rolled),) = parts.fits([level])
    return path._replace(values=rolled.values) if cost < _OF_KERNEL * without else None


class Parts:
    """The spectra of the frame's parts, and what a path leaves unexplained of them."""

    def __init__(self, views: Views, cells: list[tuple[slice, slice]], zoom: float) -> None:
        side = min(part.stop - part.start for part in cells[0])
        parts = [views.view(zoom, min(int(side / zoom), _SIDE), cell) for cell in cells]
        spectra = list(threads.stream(Spectrum, parts))
        self.offsets, self.bins = offset(views, np.array([part.middle for part in parts])), spectra[0].bins
        self.zoom, frequencies = zoom, fourier.frequencies(spectra[0].shape)
        self.down, self.right = ((-2j * np.pi / zoom * each.ravel()).astype("c8") for each in frequencies)
        signals = zip(*(spectrum.signal() for spectrum in spectra), strict=True)
        self.observed, self.weights, bases, self.solvers = (np.array(each, "f4") for each in signals)
        self.basis = bases[0]
        self.unblurred = float(np.sum(self._unexplained(self.observed) * self.observed))

    def fits(self, starts: list[Path], roll: bool = True) -> list[tuple[float, Path]]:
        """The cost and the path at the minimum near each start, with the best first."""
        from scipy import optimize

        def fit(start: Path) -> tuple[float, Path]:
            def path(values: np.ndarray) -> Path:
                return start._replace(values=values.reshape(-1, 3) * self.zoom)

            def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
                value, slope = self.cost(path(values))
                return value, (slope * [1, 1, roll]).ravel() * self.zoom

            options = {"maxfun": 25, "maxiter": 25, "ftol": 1e-5, "gtol": 1e-7}
            first = start.values.ravel() / self.zoom
            found = optimize.minimize(cost, first, jac=True, method="L-BFGS-B", options=options)
            return float(found.fun), path(found.x)

        with threadpool_limits(1):  # The products are small, so the threads are better spent on the starts.
            return sorted(threads.stream(fit, starts), key=lambda found: found[0])

    def cost(self, path: Path) -> tuple[float, np.ndarray]:
        """The misfit as a share of that with no blur, and its gradient in the path's values.

        A kernel's transfer function is the mean over poses of exp(-2πi f·track), which separates by axis.
        """
        tracks = path.tracks(self.offsets).astype("f4")
        down = np.exp(tracks[..., :1] * self.down) * path.weights[:, None].astype("f4")
        right = np.exp(tracks[..., 1:] * self.right)
        transfer = (down.swapaxes(1, 2) @ right)[:, self.bins]
        passed = fourier.power(transfer) + _FLOOR
        residual = self.observed - np.log(passed)
        left = self._unexplained(residual)

        pull = np.zeros((len(tracks), *self.bins.shape), "c8")
        pull[:, self.bins] = -4 * left / passed * transfer.conj()
        by_down = ((right @ pull.swapaxes(1, 2)) * down @ self.down).real
        by_right = ((down @ pull) * right @ self.right).real
        by_roll = by_down * self.offsets[:, 1:] - by_right * self.offsets[:, :1]
        slope = path.terms.T @ np.stack([by_down, by_right, by_roll], -1).sum(0)
        return float(np.sum(left * residual)) / self.unblurred, slope / self.unblurred

    def _unexplained(self, residual: np.ndarray) -> np.ndarray:
        """What the best smooth scene leaves of each part's log spectrum, times its weights."""
        return self.weights * (residual - (self.solvers @ residual[..., None])[..., 0] @ self.basis)
