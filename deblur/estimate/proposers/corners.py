"""A lens that is softer towards the corners: a Gaussian whose width grows with the square of the distance."""

from collections.abc import Iterator

import numpy as np

from ... import psf
from ...backend import threads
from ...psf.field import joined
from ...psf.geometry import is_round
from ..candidate import Candidate
from ..search import Search
from ..spectrum import Spectrum
from ..trajectory import nodes, offset
from . import models

_NODES, _CELL = 9, 160
_OWN = 0.85  # the share of a fitted width that is the lens's, and not the scene's own
_SURELY = 0.35  # pixels by which the corners are softer than the middle, at the least
_LENS = 0.0055  # of the frame's shorter side: corners that are softer than this are out of focus, which may be meant


def propose(search: Search) -> Iterator[Candidate]:
    """A robust line through the widths of the frame's cells, if it surely rises."""
    leader = search.leader
    if search.score(leader) > 0 and not is_round(leader.at()):  # A path explains the frame, and no lens draws one.
        return
    views = search.views(tone := leader.tone)
    zoom = max(1.0, float(views.shape.min()) / 2000)
    cells = [views.view(zoom, _CELL, cell) for cell in views.cells(5, 1.1)]
    if len(cells) < 10:
        return
    widths = zoom * np.array(list(threads.stream(lambda cell: models.gaussian(Spectrum(cell))[0], cells)))
    distances = np.sum(offset(views, np.array([cell.middle for cell in cells])) ** 2, 1)
    growth, least, surely = theil_sen(distances, widths)
    is_lens = search.model or least + growth < _LENS * views.shape.min()
    if is_lens and surely > _SURELY and growth > 2 * _SURELY:
        sigmas = _OWN * (max(least, 0.3) + growth * np.sum(nodes(views, _NODES) ** 2, 1))
        reason = (
            f"The softness grows from gaussian:{min(sigmas):.2g} in the middle to {max(sigmas):.2g} in the corners."
        )
        yield Candidate(joined(list(map(psf.gaussian, sigmas)), (_NODES, _NODES)), zoom, reason=reason, tone=tone)


def theil_sen(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """The slope, the intercept, and the low end of the slope's 95% interval (Sen 1968).

    SciPy has this, in a module that takes a tenth of a small run to import.
    """
    rises, runs = (np.subtract.outer(each, each)[x[:, None] > x] for each in (y, x))
    slopes, n = np.sort(rises / runs), len(x)
    deviation = (n * (n - 1) * (2 * n + 5) / 18) ** 0.5  # of Kendall's statistic
    slope = float(np.median(slopes))
    return slope, float(np.median(y - slope * x)), slopes[max(round((len(slopes) - 1.96 * deviation) / 2) - 1, 0)]
