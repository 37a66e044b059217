"""A lens that is softer towards the corners: a Gaussian whose width grows with the square of the distance."""

import numpy as np

from .. import psf
from ..backend import threads
from ..psf.field import joined
from . import fitting
from .spectrum import Spectrum
from .varying import Varied
from .views import Views

_NODES = 9
_CELL = 160
_OWN = 0.85  # the share of a fitted width that is the lens's, and not the scene's own
_CLEAR = 0.7  # by how many pixels the corners must be softer than the middle
_SCATTER = 0.25  # how far a typical part may be from the trend, as a share of its width
_LENS = 0.0055  # of the frame's shorter side: corners that are softer than this are out of focus, which may be meant


def find(views: Views, frame: np.ndarray, asked: bool) -> Varied | None:
    """The field, if the parts of the frame agree on one, and it is a lens's or was `asked` for."""
    from scipy import stats

    zoom = max(1.0, float(views.shape.min()) / 2000)
    parts = [views.view(zoom, _CELL, cell) for cell in views.cells(5, 1.1)]
    if len(parts) < 10:
        return None
    widths = zoom * np.array(list(threads.stream(lambda part: fitting.gaussian(Spectrum(part)).size, parts)))
    middle, corner = frame.mean(0), np.sum((np.ptp(frame, axis=0) / 2) ** 2)
    distances = np.array([np.sum((part.middle - middle) ** 2) for part in parts]) / corner
    growth, least, surely, _ = stats.theilslopes(widths, distances, 0.95, "joint")
    trend = max(least, 0.3) + growth * distances
    if not surely > 0.5 * _CLEAR or growth < _CLEAR or (not asked and least + growth > _LENS * views.shape.min()):
        return None
    if np.median(abs(widths / trend - 1)) > _SCATTER:
        return None
    lines = (np.linspace(ends[0], ends[1], _NODES) - centre for ends, centre in zip(frame.T, middle, strict=True))
    nodes = np.add.outer(*(line**2 for line in lines)).ravel() / corner
    sigmas = _OWN * (max(least, 0.3) + growth * nodes)
    reason = f"The softness grows from gaussian:{sigmas.min():.2g} in the middle to {sigmas.max():.2g} in the corners."
    return Varied(joined(list(map(psf.gaussian, sigmas)), (_NODES, _NODES)), reason)
