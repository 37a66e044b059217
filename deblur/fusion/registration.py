"""Where each place of the reference lies in another frame: an affine map, and then a smooth flow.

Both follow Lucas and Kanade (1981), from coarse to fine. Their fits have a term for the Laplacian, which takes up a
difference in blur.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from ..operators import Warp
from .pyramid import Pyramid, binned, enlarged, smoothed

MATCH = 0.5  # the least correlation of the coarsest levels, for two frames of one scene
_ALIKE = 0.6  # likewise for a finer level, whose detail a long blur may have changed altogether
_ANGLES = np.radians([0, -5, 5, -10, 10, -15, 15, -20, 20])
_POINTS = 6000  # the most that a level's fit is made on
_STRAIN, _PLACES = 0.005, 30  # that is usual between frames; the independent places that a level's misfit counts for
_STRAINS = np.array([[1, 0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 1, 0, 0, 0], [0, 1, 0, 1, 0, 0, 0, 0]])
_CELL = 6  # pixels between the nodes of a flow
_ROWS = 256  # that are warped at once


class Motion(NamedTuple):
    """Places are in the frame's pixels, from the corner of its first."""

    matrix: np.ndarray  # (3, 3)
    correlation: float

    def places(
        self, shape: tuple[int, ...], zoom: float = 1, flow: np.ndarray | None = None, top: int = 0
    ) -> np.ndarray:
        """As indices, for rows from `top` of a level whose pixels are `zoom` wide."""
        y, x = (each + 0.5 for each in np.indices(shape, "f4", sparse=True))
        y, x = (y + top, x) if flow is None else (y + top + flow[0], x + flow[1])
        return np.stack([a * y + b * x + (c / zoom - 0.5) for a, b, c in self.matrix[:2].tolist()])

    def undone(self, level: np.ndarray, zoom: float, flow: np.ndarray | None = None) -> np.ndarray:
        """A level as the reference saw it, with NaN past its frame."""
        return warped(level[None], self.places(level.shape, zoom, flow), order=1)[0]


class Flow(NamedTuple):
    nodes: np.ndarray  # (2, rows, columns), in the frame's pixels
    spacing: int

    def at(self, shape: tuple[int, ...], zoom: float = 1) -> np.ndarray:
        return np.stack([enlarged(each / zoom, self.spacing / zoom, shape) for each in self.nodes])


class Template:
    """The reference's side of a registration, which is worked out once."""

    def __init__(self, pyramid: Pyramid) -> None:
        self.pyramid, self.bands = pyramid, list(map(_band, pyramid.levels))
        self.zooms = [pyramid.zoom * 2**k for k in range(len(self.bands))]
        self.bases = [np.stack([*np.gradient(band), band, ndimage.laplace(band)]) for band in self.bands]
        self.points = list(map(_steepest, self.bases))
        middle, self.turns = np.multiply(self.bands[-1].shape, self.zooms[-1] / 2), []
        for cos, sin in zip(np.cos(_ANGLES), np.sin(_ANGLES), strict=True):
            turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
            turn[:2, 2] = middle - turn[:2, :2] @ middle
            turned = Motion(np.linalg.inv(turn), 1).undone(self.bands[-1], self.zooms[-1])
            self.turns.append((turn, _spectrum(np.nan_to_num(turned)).conj()))

    def motion(self, frame: Pyramid) -> Motion:
        bands = list(map(_band, frame.levels))
        found = self._fitted(self._coarsest(bands[-1]), bands[-1], len(bands) - 1)
        for k in reversed(range(len(bands) - 1) if found.correlation > MATCH else ()):
            if (finer := self._fitted(found.matrix, bands[k], k)).correlation < _ALIKE:
                break
            found = found._replace(matrix=finer.matrix)
        return found

    def flow(self, frame: Pyramid, motion: Motion, stiffness: float) -> Flow:
        """What the motion leaves. Where the frames differ in more than place, `stiffness` holds it near zero."""
        bands = list(map(_band, frame.levels[:3]))
        flow = Flow(np.zeros((2, 1, 1), "f4"), max(self.bands[0].shape) * self.zooms[0])
        for k in *reversed(range(len(bands))), 0:
            so_far = flow.at(self.bands[k].shape, zoom := self.zooms[k])
            step = _step(self.bases[k], motion.undone(bands[k], zoom, so_far), stiffness)
            flow = Flow(zoom * (step + np.stack([binned(each, _CELL) for each in so_far])), zoom * _CELL)
        return flow

    def _coarsest(self, band: np.ndarray) -> np.ndarray:
        """The best turn and shift. A disc fits at any angle, so a turn must fit clearly better."""
        spectrum, size = _spectrum(band), 2 * np.array(band.shape)
        surfaces = [fft.irfft2(spectrum * each, size) for _, each in self.turns]
        best = int(np.argmax([each.max() for each in surfaces] * (1 - 0.3 * abs(_ANGLES))))
        shift = (np.unravel_index(surfaces[best].argmax(), size) + size // 2) % size - size // 2
        return self.turns[best][0] + np.outer([*shift * self.zooms[-1], 0], [0, 0, 1])

    def _fitted(self, matrix: np.ndarray, band: np.ndarray, k: int) -> Motion:
        """By inverse compositional steps (Baker and Matthews 2004), with Cauchy's weights."""
        zoom, (y, x), (dy, dx, own, bend) = self.zooms[k], self.points[k], self.bases[k][:, *self.points[k]]
        places, middle = np.stack([y + 0.5, x + 0.5, np.full(y.shape, 1 / zoom)]) * zoom, np.mean([y, x], 1) + 0.5
        u, v = (places[:2] / zoom - middle[:, None]) / (side := max(band.shape))
        columns, weights = np.stack([dy * u, dy * v, dy, dx * u, dx * v, dx, own, bend]), np.ones_like(u)
        for _ in range(10):
            seen = ndimage.map_coordinates(band, matrix[:2] @ places / zoom - 0.5, order=1, cval=np.nan)
            inside, seen = np.isfinite(seen), np.nan_to_num(seen)
            if inside.mean() < 0.25 or not np.linalg.det(matrix) > 0.4:
                return Motion(matrix, 0.0)
            normal = (weighted := columns * (weights * inside)) @ columns.T
            ridge = np.diag(1e-5 * normal.diagonal() + 1e-12)
            squares = (seen - np.linalg.solve(normal + ridge, weighted @ seen) @ columns) ** 2
            # The more is left unexplained, the less a stretch or a shear is believed.
            prior = _STRAINS.T * (weights * inside @ squares) / (_PLACES * (_STRAIN * side) ** 2)
            strain = side * (matrix[:2, :2].T @ matrix[:2, :2] - np.eye(2))[[0, 1, 0], [0, 1, 1]] * [0.5, 0.5, 1]
            fit = np.linalg.solve(normal + ridge + prior @ _STRAINS, weighted @ seen + prior @ strain)
            weights, step = 1 / (1 + squares / (12 * np.median(squares[inside]) + 1e-20)), np.eye(3)
            change = fit[:6].reshape(2, 3) / max(fit[6], 0.2)
            step[:2] += np.column_stack([change[:, :2] / side, zoom * (change[:, 2] - change[:, :2] @ middle / side)])
            matrix = matrix @ np.linalg.inv(step)
            if abs(change).max() < 0.04:
                break
        ours, theirs = _limited(own * inside), _limited(seen)
        return Motion(matrix, float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-20)))


def _step(basis: np.ndarray, seen: np.ndarray, stiffness: float) -> np.ndarray:
    """One damped step of the flow, at each node. `basis` is a band's two slopes, itself and its Laplacian."""
    planes = np.where(np.isfinite(seen), [*basis, seen - basis[2]], 0)
    sums = np.empty((*(n // _CELL for n in seen.shape), 5, 5))
    for i, j in zip(*np.triu_indices(5), strict=True):
        sums[..., i, j] = sums[..., j, i] = ndimage.gaussian_filter(binned(planes[i] * planes[j], _CELL), 1.3)
    normal, slope, left = sums[..., :4, :4], sums[..., :4, 4:], sums[..., 4:, 4:]
    damping = np.diag([1, 1, 0.01, 0.01]) * stiffness * left + 1e-3 * np.mean(normal[..., 0, 0]) * np.eye(4)
    return -np.moveaxis(np.linalg.solve(normal + damping + 1e-20 * np.eye(4), slope)[..., :2, 0], -1, 0).clip(-1.5, 1.5)


def aligned(planes: np.ndarray, motion: Motion, flow: Flow | None = None) -> np.ndarray:
    """A whole frame as the reference saw it, with NaN past its edge."""
    out, field = np.empty_like(planes), flow and flow.at(planes.shape[1:])
    for top in range(0, planes.shape[1], _ROWS):
        band = np.s_[:, top : top + _ROWS]
        out[band] = warped(planes, motion.places(out[band].shape[1:], 1, None if field is None else field[band], top))
    return out


def warped(planes: np.ndarray, places: np.ndarray, order: int = 3) -> np.ndarray:
    is_inside = np.all([abs(line - (n - 1) / 2) <= n / 2 for line, n in zip(places, planes.shape[1:], strict=True)], 0)
    return np.where(is_inside, Warp(places, planes.shape[1:], order).forward(planes), np.float32(np.nan))


def _band(level: np.ndarray) -> np.ndarray:
    """Without the finest detail, which is noise, and the coarsest. It is of light, in which no blur moves an edge."""
    fine, coarse = (smoothed(level**2, sigma) for sigma in (1, 6))
    return (fine - coarse) / np.sqrt(coarse)


def _spectrum(band: np.ndarray) -> np.ndarray:
    return fft.rfft2(_limited(band), [2 * n for n in band.shape])


def _limited(band: np.ndarray) -> np.ndarray:
    """So that one bright thing that moved cannot rule a correlation."""
    return np.tanh(band / (float(np.mean(band**2)) ** 0.5 or 1))


def _steepest(basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    slopes = np.hypot(*basis[:2, 2:-2, 2:-2])
    stride = 1 + slopes.size // (4 * _POINTS)
    order = stride * np.sort(np.argsort(slopes.ravel()[::stride])[-_POINTS:])
    y, x = np.unravel_index(order, slopes.shape)
    return y + 2, x + 2
