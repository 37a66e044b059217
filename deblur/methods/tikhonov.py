"""Least squares with a quadratic penalty (Tikhonov 1963, Phillips 1962)."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy import ndimage

from ..errors import unknown
from ..kernels import fourier
from ..kernels.vectors import dot, mix
from ..operators import Convolution, spectral
from ..problem import Point, Problem

PENALTIES = "identity", "gradient", "laplacian"  # by the order of the derivative

# Conjugate gradients end when this share of the objective is left to gain, or after this many steps.
_SWEEP, _SINGLE, _DOUBLE = (3e-5, 60), (2e-6, 200), (1e-22, 5000)

_Solver = Callable[[float], tuple[np.ndarray, str]]  # from a weight to x and a note


def tikhonov(
    problem: Problem, weights: Iterable[float], penalty: str | None = None, factorisation: str = "auto"
) -> Iterator[Point]:
    """Minimise ‖Ax - b‖² + weight ‖Lx‖² for each weight.

    L is by default the identity when the start is zero, and otherwise the gradient. The identity measures x
    from the start, so that a photograph is not pulled towards black. Differences wrap round only with
    periodic borders.
    """
    if penalty is None:
        penalty = "identity" if problem.from_zero else "gradient"
    if penalty not in PENALTIES:
        raise unknown("penalty", penalty, PENALTIES)
    weights, system = [float(weight) for weight in weights], _System(problem, PENALTIES.index(penalty))
    # While a rule is only looking, a rough x will do: the driver solves again at the weight that it picks.
    effort = _SWEEP if len(weights) > 1 else _DOUBLE if problem.observed.dtype == np.float64 else _SINGLE
    solve = system.direct(factorisation) or system.iterative(*effort)
    for weight in weights:
        x, note = solve(weight)
        x = x.astype(problem.observed.dtype, copy=False)
        size = max(0, dot(x - system.origin, system.penalised(x - system.origin))) ** 0.5
        yield Point(weight, x, problem.forward(x), size, note)


def weights(problem: Problem) -> np.ndarray:
    """From well above the usual weight for this noise down to where round-off takes over."""
    top = max(1.0, 2000 * (problem.traits.sigma / problem.traits.scale) ** 2)
    lowest = 10 * float(np.finfo(problem.observed.dtype).eps)
    return problem.operator.norm**2 * top / 1.8 ** np.arange(np.log(top / lowest) // np.log(1.8))


class _System:
    """The normal equations (AᵀA + weight LᵀL)(x - origin) = Aᵀ(b - A origin), solved in three ways."""

    def __init__(self, problem: Problem, order: int) -> None:
        self.problem, self.order = problem, order
        self.wraps = getattr(problem.operator, "boundary", None) == "periodic"
        self.origin = problem.start() * (order == 0)

    def penalised(self, x: np.ndarray) -> np.ndarray:
        """LᵀL x."""
        for _ in range(self.order):
            x = -np.stack([ndimage.laplace(plane, mode="wrap" if self.wraps else "reflect") for plane in x])
        return x

    def direct(self, kind: str) -> _Solver | None:
        """By filter factors where a basis makes both A and L diagonal, or else by a small dense matrix."""
        problem, operator, complete = self.problem, self.problem.operator, self.problem.known is None
        wanted = kind == "dense" or (kind == "auto" and not isinstance(operator, Convolution))
        if self.order and complete and wanted:
            rows, columns = spectral.dimensions(operator)
            if spectral.affordable(max(rows, columns), columns, "dense", asked=kind == "dense"):
                return self._dense()
        usable = () if not complete else ("fft", "dct") if self.order else spectral.KINDS
        if not (svd := spectral.factorise(operator, kind, usable)):
            return None
        rough = svd.roughness() ** self.order if isinstance(svd, spectral.Waves) else 1
        pull = svd.values * svd.left(problem.data - problem.forward(self.origin))
        tiny = np.finfo(float).tiny
        return lambda weight: (
            self.origin + svd.expand(pull / (svd.values**2 + weight * rough + tiny)),
            svd.note,
        )

    def _dense(self) -> _Solver:
        matrix, shape = spectral.dense(self.problem.operator), self.origin.shape
        identity = np.eye(matrix.shape[1])
        normal, pull = matrix.T @ matrix, (self.problem.data.reshape(shape[0], -1) @ matrix).T
        normal += np.finfo(float).eps * normal.max() * identity  # A and L may both be blind to a constant
        rough = self.penalised(identity.reshape(-1, *shape[1:])).reshape(identity.shape)
        note = "The dense normal equations were solved."
        return lambda weight: (np.linalg.solve(normal + weight * rough, pull).T.reshape(shape), note)

    def iterative(self, tolerance: float, most: int) -> _Solver:
        """By preconditioned conjugate gradients, each weight starting from the last one's result."""
        problem, x = self.problem, self.problem.start()
        preconditioner = self._preconditioner()

        def solve(weight: float) -> tuple[np.ndarray, str]:
            misfit, rough = problem.data - problem.forward(x), weight * self.penalised(x - self.origin)
            residual, direction = problem.adjoint(misfit) - rough, np.zeros_like(x)
            objective = dot(misfit, misfit) + dot(x - self.origin, rough)
            floor, previous = float(np.finfo(x.dtype).eps) ** 2 * dot(problem.data, problem.data), np.inf
            precondition = preconditioner(weight)
            for _ in range(most):
                descent = precondition(residual)
                slope = dot(residual, descent)
                if slope <= max(tolerance * objective, floor):
                    return x, "Conjugate gradients, a Krylov method, solved it."
                mix(slope / previous, direction, 1, descent)
                image = problem.operator.adjoint(problem.forward(direction))
                mix(1, image, weight, self.penalised(direction))
                step, previous = slope / dot(direction, image), slope
                mix(1, x, step, direction)
                mix(1, residual, -step, image)
                objective -= step * slope
            return x, f"Conjugate gradients, a Krylov method, ended at their cap of {most} steps."

        return solve

    def _preconditioner(self) -> Callable[[float], Callable[[np.ndarray], np.ndarray]]:
        """For each weight, the system's inverse under periodic borders; for a matrix, only its scale."""
        blur, dtype = self.problem.operator, self.origin.dtype
        if not isinstance(blur, Convolution):
            return lambda weight: lambda residual: residual / (blur.norm**2 + weight)
        grid = blur.shape if self.wraps else fourier.fast_shape([*map(max, blur.shape, blur.data_shape)])
        power, rough = abs(fourier.transfer(blur.psf, grid, dtype)) ** 2, fourier.roughness(grid, dtype)
        padded, image = np.zeros((len(self.origin), *grid), dtype), tuple(map(slice, self.origin.shape))

        def at(weight: float) -> Callable[[np.ndarray], np.ndarray]:
            inverse = 1 / (power + weight * rough**self.order + np.finfo(dtype).eps * power.max())

            def precondition(residual: np.ndarray) -> np.ndarray:
                padded[image] = residual
                spectrum = fourier.forward(padded, len(grid)) * inverse
                return np.ascontiguousarray(fourier.inverse(spectrum, len(grid), np.empty_like(padded))[image])

            return precondition

        return at
