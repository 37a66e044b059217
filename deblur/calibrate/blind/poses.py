"""Camera shake with roll, as weights on poses (Whyte, Sivic, Zisserman and Ponce 2012; Hirsch and others 2011).

A pose is an angle about the frame's middle and a shift. The PSF of any place is then a sum over the angles of one
kernel each, moved by as far as that angle moves the place. The parts of the frame are fitted together, in the same two
ways as one kernel is: by their edges, from coarse to fine, and then by their marginal likelihood.
"""

import math,os

import numpy as np
from scipy import ndimage

from ...backend import threads
from ...psf import Field
from ...psf.field import joined
from .edges import ZOOM, Edges, Style
from .kernel import Quadratic, finish
from .posterior import Evidence, penalty
from .spectrum import Spectrum
from .views import View, Views
P=lambda k,v: float(os.environ.get(k,v))
_COARSEST, _FINEST = P('CO',100), 720  # the least and the most pixels on the frame's shorter side
_WIDEST = 41  # weights that would grow past this stay at their level
_STEP = 1.2  # pixels at a corner, from one angle to the next
_STYLE = Style(P('COST',0.004), P('WH',0.4), P('HAZE',0.03))
_NODES = 7


class Poses:
    """Weights of shape (angles, height, width) as the kernels of some places, and the adjoint of that."""

    def __init__(self, places: np.ndarray, shape: tuple[int, ...]) -> None:
        """`places` are offsets from the middle, in units of a corner's distance."""
        turns = _STEP * (np.arange(shape[0]) - shape[0] // 2)
        moves = [np.outer(along, turns)[..., None, None] for along in (places[:, 1], -places[:, 0])]
        rooms = (math.ceil(abs(by).max()) for by in moves)
        gaps = (np.subtract.outer(np.arange(-r, n + r), np.arange(n)) for n, r in zip(shape[1:], rooms, strict=True))
        self.down, self.across = ((1 - abs(gap - by)).clip(0).astype("f4") for gap, by in zip(gaps, moves, strict=True))

    def kernels(self, weights: np.ndarray) -> np.ndarray:
        return (self.down @ weights @ self.across.swapaxes(2, 3)).sum(1)

    def adjoint(self, kernels: np.ndarray) -> np.ndarray:
        return (self.down.swapaxes(2, 3) @ kernels[:, None] @ self.across).sum(0)


def field(views: Views, frame: np.ndarray) -> tuple[Field, float]:
    """The field, and the zoom that it was found at. `frame` has the two corners that it is to span."""
    side = int(views.shape.min())
    finest = max(0, math.ceil(math.log(side / _FINEST, ZOOM)))
    level = max(finest, int(math.log(side / _COARSEST, ZOOM)))
    weights = _reframed(ndimage.gaussian_filter(np.pad(np.ones((1, 1, 1)), 2), 0.5), 1)
    while True:
        weights = _sketched(views, level, weights)
        if level == finest or max((finer := _reframed(weights, ZOOM)).shape) > _WIDEST:
            break
        weights, level = finer, level - 1
    zoom = ZOOM**level
    for _ in range(int(P('REF',1))): weights = _refined(views, zoom, _reframed(weights, 1))
    global W; W=weights
    lines = (np.linspace(first, last, _NODES) for first, last in frame.T)
    nodes = np.stack(np.meshgrid(*lines, indexing="ij"), -1).reshape(-1, 2)
    kernels = Poses(_offsets(views, nodes), weights.shape).kernels(weights)
    return joined([finish(kernel, zoom) for kernel in kernels], (_NODES, _NODES)), zoom


def _offsets(views: Views, places: np.ndarray) -> np.ndarray:
    return (places - views.shape / 2) / np.hypot(*views.shape / 2)


def _parts(views: Views, zoom: float, shape: tuple[int, ...]) -> tuple[list[View], Poses]:
    """Parts that are small enough for one kernel each, and all in one unit, so that a plain one says little."""
    side = int(views.shape.min() / zoom)
    count = int(np.clip(side // P('CELL',52), 2, P('CNT',5)))
    parts = [views.view(zoom, int(1.25 * side / count), cell) for cell in views.cells(count, 1.25)]
    unit = np.percentile([part.unit for part in parts], 70)
    parts = [part.scaled(float(max(unit, part.unit))) for part in parts]
    return parts, Poses(_offsets(views, np.array([part.middle for part in parts])), shape)


def _sketched(views: Views, level: int, weights: np.ndarray) -> np.ndarray:
    parts, poses = _parts(views, ZOOM**level, weights.shape)
    edges = [Edges(part, poses.kernels(weights).shape[1:], _STYLE) for part in parts]
    for cost in _STYLE.costs(level):
        kernels = poses.kernels(weights)
        fits, energies = zip(*(each.about(kernel, cost) for each, kernel in zip(edges, kernels, strict=True)))
        weights = _descend(weights, poses, fits, _STYLE.haze * np.array(energies)[:, None, None])
        weights *= weights > P('PR',0.02) * weights.max()
        weights /= weights.sum()
    return weights


def _refined(views: Views, zoom: float, weights: np.ndarray) -> np.ndarray:
    """Raise the marginal likelihood of all the parts, as `posterior.refine` does that of one."""
    parts, poses = _parts(views, zoom, weights.shape)
    latest, starts = weights, zip(parts, poses.kernels(weights), strict=True)
    evidence = list(threads.stream(lambda pair: Evidence(*pair, Spectrum(pair[0]).noise(pair[1])), starts))
    for _ in range(int(P('RR',20))):
        kernels = poses.kernels(weights)
        fits = list(threads.stream(lambda pair: pair[0].about(pair[1]), zip(evidence, kernels, strict=True)))
        previous, latest = latest, _descend(weights, poses, fits, P('EH',1)*np.array(list(map(penalty, kernels))))
        weights = (latest + 0.7 * (latest - previous)).clip(0)
        weights /= weights.sum()
    return latest


def _descend(weights: np.ndarray, poses: Poses, fits: list[Quadratic], haze: np.ndarray) -> np.ndarray:
    """FISTA on the sum of the parts' misfits. Steps are longest where the weight is, within De Pierro's bound."""
    room, kernels = ndimage.gaussian_filter(weights, P('RS',1)) + P('RO',0.01) * weights.max(), poses.kernels(weights)
    steepest = np.array([fit.steepest for fit in fits], "f4")[:, None, None]
    rate = room / (poses.adjoint(steepest * poses.kernels(room)) + 1e-12)
    latest = ahead = weights
    for step in range(int(P('ST',20))):
        changes = poses.kernels(ahead) - kernels
        slopes = np.array([fit.slope(change) for fit, change in zip(fits, changes, strict=True)]) + haze
        previous, latest = latest, (ahead - rate * poses.adjoint(slopes.astype("f4"))).clip(0)
        ahead = latest + step / (step + 3) * (latest - previous)
    return latest / latest.sum() if latest.any() else weights


def _reframed(weights: np.ndarray, zoom: float) -> np.ndarray:
    """Magnified, and centred on its mass in a frame with some room to grow."""
    nearby = ndimage.gaussian_filter(weights, 0.7)
    held = nearby > 0.04 * nearby.max()
    centre = np.array(ndimage.center_of_mass(weights * held))
    centre = centre.round() if zoom == 1 else centre
    radii = np.ceil(zoom * abs(np.argwhere(held) - centre).max(0)).astype(int) + 2
    moved = ndimage.affine_transform(weights * held, np.eye(3) / zoom, centre - radii / zoom, tuple(2 * radii + 1), order=1, mode="grid-constant")
    return (moved / moved.sum()).astype("f4")
