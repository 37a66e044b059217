"""A camera that rolled as it shook: a path of poses, fitted to the spectra of the frame's parts."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from ...backend import fourier, threads
from ...observation import Box
from ...psf.field import joined, middle
from ..candidate import SLIGHT, Candidate
from ..kernel import extent
from ..search import Search
from ..spectrum import Spectrum
from ..trajectory import Trajectory, nodes, offset
from ..views import MIN_SIDE, Views

_COARSE, _FINE = 300, 720  # the shorter side of the frame for the search, and for the last fit
_SIDE, _NODES = 384, 7  # of a part, at most, and of the field
_STARTS, _FITS, _FINALISTS, _STEPS = 600, 24, 5, 25
_FLOOR = 0.02  # of a kernel's power spectrum: the taper fills in its zeros about so far
_PROMISING = 0.93  # the share of the misfit that the search may leave, for a closer look to be worth its time
_NEEDED = 0.98  # the share of the misfit without roll that it may leave, for there to be any


def bent(search: Search) -> Iterator[Candidate]:
    """The best kernel, with the roll that suits it to the whole frame."""
    leader = search.leader
    views, zoom = search.views(leader.tone), leader.zoom
    cells, side = views.cells(4, 1.5), 1.5 * views.shape.min() / 4 / zoom
    if leader.radius < SLIGHT or len(cells) < 6 or side < max(4 * extent(leader.at()), 2 * MIN_SIDE) or search.is_sharp:
        return
    parts, path = Parts(views, cells, zoom), Trajectory.of_kernel(middle(leader.psf))
    ((without, level),) = parts.fits([start := path.thinned(zoom, 120)], roll=False)
    (cost, rolled), _ = parts.fits([level, start])  # The level path may have bent to stand in for the roll.
    if cost < _NEEDED * without:
        yield _candidate(views, path._replace(values=rolled.values), zoom, leader.tone)


def searched(search: Search) -> Iterator[Candidate]:
    """The best of many simple paths, and its opposite, which has the same spectra."""
    tone = search.leader.tone
    views = search.views(tone)
    side = float(views.shape.min())
    zoom, cells = max(1.0, side / _COARSE), views.cells(5, 1.3)
    if len(cells) < 8 or side < 0.8 * _COARSE or search.is_sharp:
        return
    coarse, rng = Parts(views, cells, zoom), np.random.default_rng(0)
    values = rng.normal(size=(_STARTS, 2, 3)) * [[1], [0.35]] * rng.uniform(zoom, 6 * zoom, (_STARTS, 1, 1))
    starts = [Trajectory.in_time(each, 24) for each in values]
    with threadpool_limits(1):
        costs = list(threads.stream(coarse.cost, starts))
    fits = coarse.fits([starts[k] for k in np.argsort(costs)[:_FITS]], steps=_STEPS // 3)
    fits = coarse.fits([path for _, path in fits[: _FITS // 3]])
    if fits[0][0] > _PROMISING:
        return
    parts = Parts(views, cells, max(1.0, side / _FINE))
    (_, path), *_ = parts.fits([Trajectory.in_time(path.values, 48) for _, path in fits[:_FINALISTS]])
    ((cost, path),) = parts.fits([Trajectory.in_time(np.pad(path.values, ((0, 2), (0, 0))), 48)])
    ((without, _),) = parts.fits([path._replace(values=path.values * (1, 1, 0))], roll=False)
    if cost < _NEEDED * without:
        yield from (
            _candidate(views, Trajectory.in_time(sign * path.values, 400), parts.zoom, tone) for sign in (1, -1)
        )


def _candidate(views: Views, path: Trajectory, zoom: float, tone: int | None) -> Candidate:
    kernels = [path.kernel(node) for node in nodes(views, _NODES)]
    lengths = list(map(extent, kernels))
    reason = f"The camera rolled as it shook, so the blur is from {min(lengths)} to {max(lengths)} pixels long."
    return Candidate(joined(kernels, (_NODES, _NODES)), zoom, reason=reason, tone=tone)


def _phasors(angles: np.ndarray) -> np.ndarray:
    """exp(i angles), by NumPy's real functions, which are vectorised."""
    return np.stack([np.cos(angles), np.sin(angles)], -1).view("c8")[..., 0]


class Parts:
    """The spectra of the frame's parts, and what a path leaves unexplained of them."""

    def __init__(self, views: Views, cells: list[Box], zoom: float) -> None:
        side = min(part.stop - part.start for part in cells[0])
        parts = [views.view(zoom, min(int(side / zoom), _SIDE), cell) for cell in cells]
        spectra = list(threads.stream(Spectrum, parts))
        self.offsets, self.bins = offset(views, np.array([part.middle for part in parts])), spectra[0].bins
        self.zoom, frequencies = zoom, fourier.frequencies(spectra[0].shape)
        self.down, self.right = ((-2j * np.pi / zoom * each.ravel()).astype("c8") for each in frequencies)
        signals = zip(*(spectrum.linearised() for spectrum in spectra), strict=True)
        self.observed, self.weights, bases, self.solvers = (np.array(each, "f4") for each in signals)
        self.basis = bases[0]
        self.unblurred = float(np.sum(self._unexplained(self.observed) * self.observed))

    def fits(self, starts: list[Trajectory], roll: bool = True, steps: int = _STEPS) -> list[tuple[float, Trajectory]]:
        """The cost and the path at the minimum near each start, with the best first."""
        from scipy import optimize

        def fit(start: Trajectory) -> tuple[float, Trajectory]:
            def path(values: np.ndarray) -> Trajectory:
                return start._replace(values=values.reshape(-1, 3) * self.zoom)

            def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
                value, slope = self.cost_and_slope(path(values))
                return value, (slope * [1, 1, roll]).ravel() * self.zoom

            options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-5, "gtol": 1e-7}
            first = start.values.ravel() / self.zoom
            found = optimize.minimize(cost, first, jac=True, method="L-BFGS-B", options=options)
            return float(found.fun), path(found.x)

        with threadpool_limits(1):  # The products are small, so the threads are better spent on the starts.
            return sorted(threads.stream(fit, starts), key=lambda found: found[0])

    def cost(self, path: Trajectory) -> float:
        """The misfit as a share of that with no blur."""
        return self._misfit(*self._factors(path))[0]

    def cost_and_slope(self, path: Trajectory) -> tuple[float, np.ndarray]:
        """With its gradient in the path's values."""
        down, right = self._factors(path)
        cost, left, passed, transfer = self._misfit(down, right)
        by_transfer = np.zeros((len(down), *self.bins.shape), "c8")
        by_transfer[:, self.bins] = -4 * left / passed * transfer.conj()
        by_down = ((right @ by_transfer.swapaxes(1, 2)) * down @ self.down).real
        by_right = ((down @ by_transfer) * right @ self.right).real
        by_roll = by_down * self.offsets[:, 1:] - by_right * self.offsets[:, :1]
        slope = path.terms.T @ np.stack([by_down, by_right, by_roll], -1).sum(0)
        return cost, slope / self.unblurred

    def _factors(self, path: Trajectory) -> tuple[np.ndarray, np.ndarray]:
        """A kernel's transfer function is the mean over poses of exp(-2πi f·track), which separates by axis."""
        tracks = path.tracks(self.offsets).astype("f4")
        down = _phasors(tracks[..., :1] * self.down.imag) * path.weights[:, None].astype("f4")
        return down, _phasors(tracks[..., 1:] * self.right.imag)

    def _misfit(self, down: np.ndarray, right: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        """The cost, the weighted residual, the power that is passed, and the transfer function."""
        transfer = (down.swapaxes(1, 2) @ right)[:, self.bins]
        passed = fourier.power(transfer) + _FLOOR
        residual = self.observed - np.log(passed)
        left = self._unexplained(residual)
        return float(np.sum(left * residual)) / self.unblurred, left, passed, transfer

    def _unexplained(self, residual: np.ndarray) -> np.ndarray:
        """What the best smooth scene leaves of each part's log spectrum, times its weights."""
        return self.weights * (residual - (self.solvers @ residual[..., None])[..., 0] @ self.basis)
