"""Morozov's discrepancy principle: fit the data no closer than their noise."""

from ..backend.vectors import norm
from ..path import Choice, Path
from .search import first


def discrepancy(path: Path) -> Choice:
    problem = path.problem
    noise = problem.likelihood.sigma * problem.count**0.5
    return first(path, lambda point: norm(problem.residual(point.predicted)) <= noise, "the residual fell to the noise")
