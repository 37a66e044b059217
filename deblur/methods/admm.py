"""ADMM for ½‖Ax - b‖² + λ TV(x) with two splits (Almeida and Figueiredo 2013).

The first split takes the blurred image, and so carries everything irregular about the data: unknown borders,
missing and saturated pixels, and photon weights. The second takes the gradient. What is left for x is a linear
solve that the FFT makes diagonal; for other operators, conjugate gradients do it.
"""

import numpy as np
from scipy.ndimage import laplace

from ..errors import DeblurError
from ..kernels import fourier, splitting, threads, vectors
from ..problem import Problem
from ..psf.geometry import spread
from .grid import Grid

# These set how fast the steps converge, not where to.
_RELAX = 1.7
_MU = 0.2  # the data split's penalty, beside a datum's weight of 1
_THRESHOLD = 0.05  # the gradient split's shrinkage, as a share of the contrast
_OPENING = 0.008  # the weight that a first run falls from, as a share of the contrast


class Splitting:
    """The solver's state, which each `run` carries on from."""

    def __init__(self, problem: Problem, grid: Grid | None = None) -> None:
        shape, self.threshold = (
            problem.operator.shape,
            _THRESHOLD * problem.traits.scale / problem.operator.norm,
        )
        if len(shape) > 3:
            raise DeblurError(f"total variation takes up to 3 axes, and the PSF has {len(shape)}: use 'cgls' or 'rl'")
        self.linear: _Diagonal | _Iterative = (
            _Diagonal(problem, grid or Grid(problem)) if Grid.suits(problem) else _Iterative(problem)
        )
        self.x, self.blurred = self.linear.x, self.linear.blurred
        self.data, self.weights = self.linear.place(problem.observed), self.linear.place(_weights(problem))
        self.fit_state, self.fit_target = self.blurred.copy(), self.blurred.copy()
        self.layout = -1, problem.traits.colours, *(1, 1, *self.x.shape[1:])[-3:]
        self.state, self.target = np.zeros((2, len(shape), *self.x.reshape(self.layout).shape), self.x.dtype)
        wraps = getattr(problem.operator, "boundary", None) == "periodic"
        self.limits = np.array((1, 1, *shape)[:-4:-1]) - (not wraps)
        self.pull = np.empty_like(self.x)
        self.fresh, self.steps = True, _steps(problem)
        self.opening = _OPENING * problem.traits.scale * problem.operator.norm

    def run(self, weight: float) -> None:
        """Move to the minimum for this weight.

        The number of steps does not depend on the data, so that all the tiles of an image are treated alike.
        A first run starts at a large weight, at which the unknown borders settle quickly.
        """
        if self.fresh:
            falling = round(0.6 * self.steps)
            schedule = np.geomspace(max(weight, self.opening), weight, falling + 1)
            schedule = np.append(schedule, [weight] * (self.steps - falling - 1))
        else:
            schedule = np.full(max(6, self.steps // 4), weight)
        self.fresh = False
        real = self.x.dtype.type
        relax, x, pull = real(_RELAX), self.x.reshape(self.layout), self.pull.reshape(self.layout)
        fit = self.fit_state, self.fit_target, self.blurred, self.data, self.weights, real(_MU), relax
        shrink = x, self.state, self.target, self.limits, real(self.threshold), relax
        rows = x.size // (x.shape[1] * x.shape[-1])
        for value in schedule:
            vectors.run(splitting.fit_data, *fit)
            threads.split(splitting.shrink_gradient, rows, x.size, *shrink)
            threads.split(splitting.gradient_adjoint, rows, x.size, self.target, pull)
            self.linear.solve(self.fit_target, self.pull, float(value / self.threshold / _MU))


def _steps(problem: Problem) -> int:
    """Enough for a first run. The wider the blur, the more of the scene lies unseen past the frame."""
    if problem.observed.dtype == np.float64:
        return 400
    steps = round(np.clip(7 + 3.5 * spread(abs(problem.blur.psf)), 14, 60))
    return steps if problem.saturated is None else 2 * steps


def _weights(problem: Problem) -> np.ndarray:
    """Each datum's weight; a negative one marks a lower bound.

    Photon noise weighs by the inverse deviation. The inverse variance measures worse, as contrast grows with light.
    """
    weights = np.ones_like(problem.observed) if problem.spread is None else 1 / problem.spread
    if problem.saturated is not None:
        weights[problem.saturated] *= -1
    if problem.missing is not None:
        weights[problem.missing] = 0
    return weights


class _Diagonal:
    """Solves (AᵀA + ratio DᵀD) x = Aᵀu + ratio v with four FFTs, which also give Ax."""

    def __init__(self, problem: Problem, grid: Grid) -> None:
        self.grid = grid
        self.place, self.image, self.frame = grid.place, grid.image, grid.frame
        self.x = grid.extend(problem.observed)
        self.blurred = self.x.copy()
        self.spectra = np.empty((2, len(self.x), *grid.transfer.shape), grid.transfer.dtype)
        self.roughness = fourier.roughness(grid.shape, self.x.dtype).ravel()

    def solve(self, u: np.ndarray, v: np.ndarray, ratio: float) -> None:
        grid, (a, b), dtype = self.grid, self.spectra, u.dtype
        fourier.forward(u, grid.ndim, a)
        fourier.forward(v, grid.ndim, b)
        pairs = self.spectra.view(dtype).reshape(2, len(u), -1)
        transfer = grid.transfer.view(dtype).ravel()
        threads.split(
            splitting.solve_spectra,
            grid.power.size,
            a.size,
            *pairs,
            transfer,
            self.roughness,
            dtype.type(ratio),
        )
        fourier.inverse(a, grid.ndim, self.blurred)
        fourier.inverse(b, grid.ndim, self.x)


class _Iterative:
    """Solves the same system for any operator, by a few conjugate-gradient steps from the last x."""

    image = frame = (slice(None),)
    place = staticmethod(np.asarray)

    def __init__(self, problem: Problem) -> None:
        self.operator, self.x = problem.operator, problem.start()
        self.blurred = self.operator.forward(self.x)

    def solve(self, u: np.ndarray, v: np.ndarray, ratio: float) -> None:
        from scipy.sparse.linalg import LinearOperator, cg

        def normal(flat: np.ndarray) -> np.ndarray:
            x = flat.reshape(self.x.shape)
            rough = np.stack([laplace(plane, mode="wrap") for plane in x])
            return self.operator.adjoint(self.operator.forward(x)) - ratio * rough

        system = LinearOperator((self.x.size,) * 2, normal, dtype=self.x.dtype)
        right = self.operator.adjoint(u) + ratio * v
        x, _ = cg(system, right.ravel(), self.x.ravel(), rtol=10 * np.finfo(u.dtype).eps, maxiter=8)
        self.x[...] = x.reshape(self.x.shape)
        self.operator.forward(self.x, self.blurred)
