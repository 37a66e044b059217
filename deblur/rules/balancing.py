"""The balancing principle (Lepskii 1990), with the limited look ahead of Bauer (2010)."""

from typing import NamedTuple

from ..backend.arrays import Array, copied
from ..backend.vectors import dot, norm
from ..path import Choice, Path
from .search import probe

_SPACING = 1.15  # between the iterations that are compared
_AHEAD = 3.0  # a point stands once the noise has grown this many times with no point contradicting it


class _Candidate(NamedTuple):
    parameter: float
    x: Array
    noise: float


def balancing(path: Path) -> Choice:
    """The most regularised point that differs from each later one by no more than the noise in that one.

    A twin path on slightly changed data measures how much noise each point lets through.
    """
    problem = path.problem
    change, size = probe(problem)
    relative_noise = problem.likelihood.relative_noise
    twin = path.twin(change if relative_noise is None else change * relative_noise)
    standing: list[_Candidate] = []
    due = 0.0
    for point, other in zip(path, twin, strict=False):
        x = problem.shown(point.x)
        noise = norm(problem.shown(other.x) - x) * problem.likelihood.sigma / size
        path.record(noise=noise)
        if path.method.sweep is None and point.parameter < due:
            continue
        due = _SPACING * point.parameter
        # The fewer components a point fits, the further its noise may stray from the probe's.
        fitted = dot(change, other.predicted - point.predicted) / size**2
        bound = noise * (1 + 3 / max(fitted, 1) ** 0.5)
        standing = [earlier for earlier in standing if norm(earlier.x - x) <= bound]
        standing.append(_Candidate(point.parameter, copied(x), noise))
        if noise > _AHEAD * standing[0].noise:
            break
    if len(standing) == 1:
        return Choice(point.parameter, "the cap, because the estimate never settled within its noise", at_edge=True)
    return Choice(standing[0].parameter, "the first point that later ones differ from by no more than their noise")
