"""Whether a blur that differs across the frame explains a picture clearly better than one PSF does."""

from typing import NamedTuple

import numpy as np

from .. import psf
from ..backend import threads
from ..psf.field import joined, members
from . import fitting, roll
from .judge import Bench, Candidate
from .kernel import extent, reframe
from .poses import Path, offset
from .views import Views

_NODES = 7
# Each limit is on the logarithm of a ratio, as in a `Candidate`. `benchmarks/varying.py` measures how they serve.
_SHARP_PART = 0.08  # the misfit from which a part is plainly sharper than the path says
_SURE = -0.08  # the misfit over that of a round blur, from which no defocus could pass for the path
_FELT = 0.55  # pixels. A roll that smears less than any lens does is not worth five times the work of a good kernel.


class Varied(NamedTuple):
    field: psf.Field
    reason: str
    sure: bool = True


def rolled(views: Views, frame: np.ndarray, kernel: np.ndarray, zoom: float, outcome: str) -> Varied | None:
    """The field of a camera that rolled, if it beats the best single `kernel`, which has this `outcome`.

    `frame` has the places of the first and the last pixel.
    """
    # Roll would make up for some of what is wrong with a kernel that is not trusted, and so lend it credit.
    paths = [roll.bent(views, kernel, zoom)] if outcome in ("improved", "unsure") else []
    if outcome != "improved" and (simple := roll.searched(views)):
        paths += [simple, simple.opposite]
    if not any(path and (outcome != "improved" or path.roll > _FELT) for path in paths):
        return None
    zoom = max(1.0, float(views.shape.min()) / 720, zoom if outcome == "improved" else 1)
    benches = [Bench(views, zoom, cell) for cell in views.cells(3, 1)]

    def rated(path: Path) -> list[Candidate]:
        return list(threads.stream(lambda at: at.rate(path.kernel(offset(views, at.view.middle), zoom)), benches))

    path, parts = min(((each, rated(each)) for each in paths if each), key=lambda pair: _score(pair[1]))
    single = reframe(kernel, 1, max(kernel.shape), 1 / zoom)
    if sum(part.misfit - bench.misfit(single) for part, bench in zip(parts, benches, strict=True)) > 0:
        return None
    lead = -np.inf if outcome == "improved" else _lead(parts, benches)
    if lead > 0 and not (outcome == "unsure" and path is paths[0]):
        return None
    rows, columns = np.linspace(frame[0], frame[1], _NODES).T
    field = joined([path.kernel(offset(views, np.array([y, x]))) for y in rows for x in columns], (_NODES, _NODES))
    lengths = [extent(each) for each in members(field)]
    reason = f"The camera rolled as it shook, so the blur is from {min(lengths)} to {max(lengths)} pixels long."
    return Varied(field, reason, lead < _SURE)


def _score(parts: list[Candidate]) -> float:
    return float(np.mean([part.score for part in parts]))


def _lead(parts: list[Candidate], benches: list[Bench]) -> float:
    """The usual part's misfit over that of its best round blur, which a scene with depth would have.

    It is infinite if a part lacks the blur.
    """
    if max(part.misfit for part in parts) > _SHARP_PART:
        return np.inf
    return float(np.median(np.subtract([part.misfit for part in parts], list(threads.stream(_roundest, benches)))))


def _roundest(bench: Bench) -> float:
    return min(bench.misfit(model(bench.spectrum).kernel) for model in (fitting.gaussian, fitting.disk))
