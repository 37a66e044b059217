"""Whether a blur that differs across the frame explains a picture clearly better than one PSF does."""

from typing import NamedTuple

import numpy as np

from ... import psf
from ...backend import threads
from ...psf.field import joined, members
from . import fitting, roll
from .judge import Bench, Candidate
from .kernel import extent, reframe
from .views import Views

_NODES = 7
# Each limit is on the logarithm of a ratio, as in a `Candidate`. `benchmarks/varying.py` measures how they serve.
_SCORE = -0.27  # what the usual part must reach
_SHARP_PART = 0.08  # the misfit from which a part is plainly sharper than the path says
_SURE = -0.08  # the misfit over that of a round blur, from which no defocus could pass for the path


class Varied(NamedTuple):
    field: psf.Field
    reason: str
    sure: bool = True


def rolled(views: Views, frame: np.ndarray, uniform: Candidate) -> Varied | None:
    """The field of a camera that rolled, if every part bears it out. `frame` has the first and last pixel's places.

    Its rivals are the best single PSF, and in each part the best round blur, which a scene with depth would have.
    """
    if (path := roll.find(views)) is None:
        return None
    benches = [Bench(views, path.zoom, cell) for cell in views.cells(3, 1)]

    def rated(path: roll.Path) -> list[Candidate]:
        return list(threads.stream(lambda bench: bench.rate(path.kernel(bench.view.middle, path.zoom)), benches))

    def score(parts: list[Candidate]) -> float:
        return float(np.mean([part.score for part in parts]))

    path, parts = min(((each, rated(each)) for each in (path, path.opposite)), key=lambda pair: score(pair[1]))
    misfits = np.array([part.misfit for part in parts])
    single = reframe(uniform.kernel, 1, max(views.shape), uniform.zoom / path.zoom)
    if score(parts) > _SCORE or misfits.max() > _SHARP_PART:
        return None
    if misfits.mean() > np.mean([bench.misfit(single) for bench in benches]):
        return None
    lead = misfits - list(threads.stream(_roundest, benches))
    if np.median(lead) > 0:
        return None
    rows, columns = np.linspace(frame[0], frame[1], _NODES).T
    field = joined([path.kernel(np.array([y, x])) for y in rows for x in columns], (_NODES, _NODES))
    lengths = [extent(kernel) for kernel in members(field)]
    reason = f"The camera rolled as it shook, so the blur is {min(lengths)} to {max(lengths)} pixels across the frame."
    return Varied(field, reason, bool(lead.mean() < _SURE))


def _roundest(bench: Bench) -> float:
    return min(bench.misfit(model(bench.spectrum).kernel) for model in (fitting.gaussian, fitting.disk))
