"""Least squares with a quadratic penalty (Tikhonov 1963, Phillips 1962)."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np

from ..backend.arrays import Array, like, namespace, real_type, to_host
from ..backend.vectors import dot
from ..errors import unknown
from ..operators import Convolution, spectral
from ..operators.differences import roughness
from ..problem import Point, Problem
from .cgls import descend, preconditioner

PENALTIES = "identity", "gradient", "laplacian"  # by the order of the derivative

# Conjugate gradients end when this share of the objective is left to gain, or after this many steps.
_SWEEP, _ENOUGH, _EXACT = (3e-5, 60), (2e-6, 200), (1e-22, 5000)

_Solver = Callable[[float], tuple[Array, str]]  # from a weight to x and a note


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
    effort = _SWEEP if len(weights) > 1 else _EXACT if problem.exact else _ENOUGH
    solve = system.direct(factorisation) or system.iterative(*effort)
    for weight in weights:
        x, note = solve(weight)
        x = (
            like(problem.observed, x.astype(real_type(problem.observed), copy=False))
            if isinstance(x, np.ndarray)
            else x
        )
        size = max(0, dot(x - system.origin, system.penalised(x - system.origin))) ** 0.5
        yield Point(weight, x, problem.forward(x), size, note)


def weights(problem: Problem) -> np.ndarray:
    """From well above the usual weight for this noise down to where round-off takes over."""
    top = max(1.0, 2000 * (problem.likelihood.sigma / problem.statistics.scale) ** 2)
    lowest = 10 * float(np.finfo(real_type(problem.observed)).eps)
    return problem.operator.norm**2 * top / 1.8 ** np.arange(np.log(top / lowest) // np.log(1.8))


class _System:
    """The normal equations (AᵀA + weight LᵀL)(x - origin) = Aᵀ(b - A origin), solved in three ways."""

    def __init__(self, problem: Problem, order: int) -> None:
        self.problem, self.order = problem, order
        self.origin = problem.start() * float(order == 0)

    def penalised(self, x: Array) -> Array:
        """LᵀL x."""
        for _ in range(self.order):
            x = roughness(x, self.problem.wraps)
        return x

    def direct(self, kind: str) -> _Solver | None:
        """By filter factors where a basis makes both A and L diagonal, or else by a small dense matrix."""
        problem, operator, origin = self.problem, self.problem.operator, to_host(self.origin)
        complete = problem.likelihood.known is None and not problem.likelihood.varies
        wanted = kind == "dense" or (kind == "auto" and not isinstance(operator, Convolution))
        if self.order and complete and wanted:
            rows, columns = spectral.dimensions(operator)
            if spectral.affordable(max(rows, columns), columns, "dense", asked=kind == "dense"):
                return self._dense()
        usable = () if not complete else ("fft", "dct") if self.order else spectral.KINDS
        if not (svd := spectral.factorise(operator, kind, usable)):
            return None
        rough = svd.roughness() ** self.order if isinstance(svd, spectral.Waves) else 1
        rhs = svd.values * svd.left(to_host(problem.data - problem.forward(self.origin)))
        tiny = np.finfo(float).tiny
        return lambda weight: (
            origin + svd.expand(rhs / (svd.values**2 + weight * rough + tiny)),
            svd.note,
        )

    def _dense(self) -> _Solver:
        matrix, shape = spectral.dense(self.problem.operator), self.origin.shape
        identity = np.eye(matrix.shape[1])
        normal, rhs = matrix.T @ matrix, (to_host(self.problem.data).reshape(shape[0], -1) @ matrix).T
        normal += np.finfo(float).eps * normal.max() * identity  # A and L may both be blind to a constant
        rough = self.penalised(identity.reshape(-1, *shape[1:])).reshape(identity.shape)
        note = "The dense normal equations were solved."
        return lambda weight: (np.linalg.solve(normal + weight * rough, rhs).T.reshape(shape), note)

    def iterative(self, tolerance: float, most: int) -> _Solver:
        """By preconditioned conjugate gradients, each weight starting from the last one's result."""
        problem, x, inverse = self.problem, self.problem.start(), preconditioner(self.problem, self.order)
        likelihood, floor = problem.likelihood, namespace(x).finfo(x.dtype).eps ** 2 * dot(problem.data, problem.data)

        def solve(weight: float) -> tuple[Array, str]:
            def penalty(x: Array) -> Array:
                return weight * self.penalised(x)

            steps = descend(problem.operator, likelihood, x, penalty, weight * self.origin, inverse(weight))
            misfit = likelihood.weighted_residual(next(steps).predicted)
            objective = dot(misfit, misfit) + dot(x - self.origin, penalty(x - self.origin))
            for step in islice(steps, most):
                objective -= step.gain
                if step.slope <= max(tolerance * objective, floor):
                    return x, "Conjugate gradients, a Krylov method, solved it."
            return x, f"Conjugate gradients, a Krylov method, ended at their cap of {most} steps."

        return solve
