"""ADMM for a likelihood plus a weighted prior, with one split for each (Almeida and Figueiredo 2013).

What is left for x is the linear system (AᵀA + ratio LᵀL) x = Aᵀu + ratio v. On a periodic grid the FFT makes it
diagonal; for other operators, conjugate gradients solve it.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import islice

import numpy as np

from ..backend import fourier, splitting, threads
from ..backend.arrays import Array, fast_path, local_mean, namespace
from ..likelihoods import Likelihood
from ..likelihoods.split import PENALTY, DataSplit
from ..noise import Noise
from ..operators import Convolution
from ..operators.differences import roughness
from ..operators.grid import Grid
from ..priors import Prior
from ..problem import Problem
from ..psf.geometry import spread
from .cgls import Map, descend, preconditioner

# These set how fast the steps converge, not where to.
_RELAX = 1.7
_OPENING = 0.008  # the weight that a first run falls from, as a share of the contrast
_FALL = 300  # by how much it may fall in the usual number of steps
_INNER = 1e-4, 12  # conjugate gradients end when the slope has fallen to this share, or after this many steps


class Splitting:
    """The solver's state, which each `run` carries on from."""

    def __init__(self, problem: Problem, prior: Callable[[Array, Problem], Prior]) -> None:
        self.problem = problem
        self.system = system = Diagonal(problem) if Diagonal.suits(problem) else Iterative(problem)
        self.prior = prior(system.x, problem)
        self.fit = DataSplit(problem.likelihood, system.blurred, system.place, system.frame)
        self.fresh, self.steps = True, _steps(problem)

    def run(self, weight: float) -> None:
        """Move to the minimum for this weight.

        The number of steps does not depend on the data, so that all the tiles of an image are treated alike.
        A first run starts at a large weight, at which the unknown borders settle quickly, and a long fall from
        there, as for data with no noise, takes more steps.
        """
        system, prior, schedule = self.system, self.prior, [weight] * max(6, self.steps // 4)
        if self.fresh:
            opening = max(weight, _OPENING * self.problem.traits.scale * self.problem.operator.norm)
            steps = round(self.steps * np.clip(np.log(opening / weight) / np.log(_FALL), 1, 2))
            falling = round(0.6 * steps) + 1
            schedule = [*np.geomspace(opening, weight, falling), *[weight] * (steps - falling)]
        self.fresh = False
        for value in schedule:
            u, v = self.fit.step(system.blurred, _RELAX), prior.step(system.x, _RELAX)
            system.solve(u, v, float(value / prior.threshold / PENALTY), prior.order)

    def estimate(self, x: Array, blurred: Array) -> tuple[Array, Array]:
        """The image and its prediction, from the solver's grid, with the residual's local mean added to both.

        Weights that follow the data favour pixels that came out dark, which costs 1% of the light at 10 photons.
        """
        likelihood, blur = self.problem.likelihood, self.problem.operator
        x, predicted = x[self.system.image], blurred[self.system.frame]
        if likelihood.spread is None or not isinstance(blur, Convolution):
            return x, predicted
        lost = local_mean(likelihood.masked(likelihood.observed - predicted), 25)
        return x + blur.over_image(lost) / float(blur.psf.sum()), predicted + lost


def _steps(problem: Problem) -> int:
    """Enough for a first run. The wider the blur, the more of the scene lies unseen past the frame."""
    if problem.exact:
        return 400
    steps = round(np.clip(7 + 3.5 * spread(abs(problem.blur.psf)), 14, 60))
    return steps if problem.likelihood.saturated is None else 2 * steps


class Diagonal:
    """Four FFTs solve the system, and give Ax too. The image fills the first corner of the grid."""

    def __init__(self, problem: Problem) -> None:
        blur, xp = problem.blur, namespace(problem.observed)
        shape = blur.shape if problem.wraps else fourier.fast_shape(blur.shape)
        self.grid = grid = Grid(shape, blur.frame, problem.observed)
        self.place, self.frame, self.image = grid.place, grid.frame, (..., *map(slice, blur.shape))
        self.transfer = grid.transfer(blur.psf)
        self.x = grid.place(problem.observed, "edge")
        self.blurred = xp.asarray(self.x, copy=True)
        self.spectra = [
            xp.empty((self.x.shape[0], *self.transfer.shape), dtype=self.transfer.dtype, device=self.x.device)
            for _ in "uv"
        ]

    @staticmethod
    def suits(problem: Problem) -> bool:
        return isinstance(problem.operator, Convolution) and problem.operator.boundary in ("unknown", "periodic")

    def solve(self, u: Array, v: Array, ratio: float, order: int) -> None:
        (a, b), ndim, rough = self.spectra, len(self.grid.shape), self.grid.roughness
        fourier.forward(u, ndim, a)
        fourier.forward(v, ndim, b)
        _divide(a, b, self.transfer, rough if order == 1 else rough**order, ratio)
        fourier.inverse(a, ndim, self.blurred)
        fourier.inverse(b, ndim, self.x)

    def predict(self, x: Array) -> Array:
        return self.grid.filtered(x, self.transfer)

    def power(self) -> Array:
        """The spectrum of AᵀA."""
        return fourier.power(self.transfer)

    def gathered(self, y: Array) -> Array:
        """For each pixel, the mean of the data that its light fell on, or its own datum if that is more."""
        y = self.place(y, "edge")
        return np.maximum(y, self.grid.filtered(y, self.transfer.conj()))

    def wiener(self, residual: Array) -> Map:
        """From a spectrum d to (AᵀA + d)⁻¹Aᵀ of a residual."""
        back, power = self.grid.forward(self.place(residual)) * self.transfer.conj(), self.power()
        return lambda damping: self.grid.inverse(back * (1 / (power + damping)))


class Iterative:
    """The same for any operator, by a few conjugate-gradient steps."""

    image = frame = (...,)

    def __init__(self, problem: Problem) -> None:
        self.operator, self.x, self.inverse = problem.operator, problem.start(), cache(partial(preconditioner, problem))
        self.blurred, self.predict = self.operator.forward(self.x), self.operator.forward
        self.grid = Grid(self.operator.shape, [slice(0, n) for n in self.operator.shape], self.x)

    def place(self, data: Array) -> Array:
        return data

    def solve(self, u: Array, v: Array, ratio: float, order: int) -> None:
        def penalty(x: Array) -> Array:
            return ratio * (roughness(x, True) if order else x)

        self.blurred = self._minimise(u, self.x, penalty, ratio * v, self.inverse(order)(ratio))

    def power(self) -> Array:
        """As at the middle of the image."""
        point = np.zeros_like(self.x[:1])
        point[0, *(n // 2 for n in self.grid.shape)] = point.size**0.5
        return abs(self.grid.forward(self.operator.adjoint(self.predict(point)))[0])

    def gathered(self, y: Array) -> Array:
        seen = self.operator.adjoint(np.ones_like(y))
        return np.divide(self.operator.adjoint(y), seen, out=np.ones_like(seen), where=seen > 0.01 * seen.max())

    def wiener(self, residual: Array) -> Map:
        grid, power = self.grid, self.power()

        def solve(damping: Array) -> Array:
            x, inverse = np.zeros_like(self.x), 1 / (power + damping)
            self._minimise(residual, x, lambda x: grid.filtered(x, damping), 0.0, lambda x: grid.filtered(x, inverse))
            return x

        return solve

    def _minimise(self, data: Array, x: Array, penalty: Map, pull: Array, precondition: Map) -> Array:
        steps = descend(self.operator, Likelihood(data, Noise(), 0), x, penalty, pull, precondition)
        first = None
        for step in islice(steps, 1, _INNER[1] + 1):
            first = first or step.slope
            if step.slope <= _INNER[0] * first:
                break
        return step.predicted


def _loop(a: Array, b: Array, transfer: Array, rough: Array, ratio: float) -> None:
    u, v, h = (each.view(rough.dtype).reshape(-1, 2 * rough.size) for each in (a, b, transfer))
    threads.split(splitting.solve_spectra, rough.size, a.size, u, v, h[0], rough.ravel(), rough.dtype.type(ratio))


@fast_path(_loop)
def _divide(a: Array, b: Array, transfer: Array, rough: Array, ratio: float) -> None:
    """From the spectra of u and v to those of Ax and x."""
    b[...] = (namespace(a).conj(transfer) * a + ratio * b) / (fourier.power(transfer) + ratio * rough + 1e-30)
    a[...] = transfer * b
