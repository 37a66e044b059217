"""Generalised cross-validation, with the trace found by Monte Carlo (Ramani, Blu and Unser 2008)."""

from ..backend.vectors import dot, norm
from ..path import Choice, Path
from ..problem import Point
from .search import Minimum, probe


def gcv(path: Path) -> Choice:
    return minimum(path).find()


def minimum(path: Path) -> Minimum:
    """Follows ‖r‖² / (m - trace)². A twin path on slightly changed data shows how closely the fit follows them."""
    problem = path.problem
    change, size = probe(problem)
    twin = path.twin(change)

    def score(point: Point) -> float:
        freedom = 1 - dot(change, next(twin).predicted - point.predicted) / (size**2 * problem.count)
        path.record(freedom=freedom)
        return norm(problem.residual(point.predicted)) ** 2 / (problem.count * max(freedom, 1e-6) ** 2)

    return Minimum(path, "gcv", score, "where cross-validation predicts the data best")
