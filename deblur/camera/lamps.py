"""Lamps: small lights far past white on a dark ground, whose clipped trails no prior for pictures can undo.

They are fitted as a layer of their own, by many steps of Richardson-Lucy with the clipped data as lower bounds.
Their light is then taken off, and the pixels where it glares are missing. So an error in a lamp, which may be a
hundred times as bright as the scene, cannot ring through it (compare Whyte, Sivic and Zisserman 2014).
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..methods import METHODS
from ..observation import Box
from ..operators import Convolution
from ..problem import Problem

# Levels are shares of white.
_NEARLY = 0.8  # A trail is brighter than this. It is a lower bound from here on, as compression leaves dents in it.
_NIGHT, _FAINT = 0.05, 0.25  # In a picture whose median is under the first, a trail need only pass the second.
_GROUND = 0.4  # A quarter of what is around a trail is darker than this share of it.
_BRIGHT = 2.5  # the least that a lamp has on average. What is dimmer is a surface, and stays in the picture.
_GLARE = 0.03  # a lamp's light from which a pixel is missing
_EXCESS = 0.12  # of a trail, that the data may lack. Under an estimated PSF lamps reach 0.1; captions pass 0.14.
_WIDEST = 3  # of a trail, in PSFs
_MARGIN = 8  # pixels of ground around it
_STEPS = 200


class Lamps(NamedTuple):
    layer: np.ndarray  # over the frame
    glow: np.ndarray  # the layer, blurred
    glare: np.ndarray  # where the data say too little of the rest of the scene
    peaks: np.ndarray  # true at one datum for each lamp


def trails(observed: np.ndarray, blur: Convolution, colours: int, white: float) -> np.ndarray | None:
    """The small, bright patches on a dark ground that may be lamps. They are sought in 2-D, under unknown borders."""
    if observed.ndim != 3 or blur.boundary != "unknown":
        return None
    if not blur.uniform and blur.psf.min() < -0.01 * blur.psf.max():  # Only one PSF can lose its negative lobes.
        return None
    found = np.zeros((len(observed) // colours, *observed.shape[1:]), bool)
    for marks, picture in zip(found, np.split(observed, len(found)), strict=True):
        brightest = picture.max(0)
        is_dark = np.median(brightest[::8, ::8]) < _NIGHT * white
        for level in (_NEARLY, _FAINT)[: 1 + is_dark]:
            marks |= _patches(brightest, level * white, blur.reach)
    return found.repeat(colours, 0) if found.any() else None


def _patches(brightest: np.ndarray, level: float, reach: tuple[int, ...]) -> np.ndarray:
    labels, count = ndimage.label(brightest > level, np.ones((3, 3)))
    kept = np.zeros(count + 1, bool)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if all(part.stop - part.start <= _WIDEST * k + _MARGIN for part, k in zip(box, reach, strict=True)):
            around = brightest[tuple(slice(max(0, part.start - _MARGIN), part.stop + _MARGIN) for part in box)]
            kept[label] = np.mean(around < _GROUND * level) > 0.25
    return kept[labels]


def fit(whole: Problem, where: np.ndarray, white: float) -> Lamps | None:
    """The lamps behind the trails that are marked in `where`, under unknown borders."""
    observed, blur, colours = whole.observed, _positive(whole.blur), whole.statistics.colours
    missing = np.asarray(whole.likelihood.missing)
    layer, peaks = np.zeros((len(observed), *blur.shape), observed.dtype), np.zeros(observed.shape, bool)
    for first in range(0, len(observed), colours):
        for box in _groups(where[first], blur.reach):
            part = (slice(first, first + colours), *box)
            data, holes = np.ascontiguousarray(observed[part]), missing[part]
            crop = replace(whole.likelihood, observed=data, missing=holes, saturated=(data > _NEARLY * white) & ~holes)
            problem = Problem(blur.picture(first // colours).window(box), crop, replace(whole.statistics, sky=0.0))
            if (x := _fitted(problem, white)) is None:
                continue
            lit, tops = _lit(x.max(0), problem.operator.adjoint(where[part][:1].astype(x.dtype))[0], white)
            place = (part[0], *(slice(side.start, side.start + n) for side, n in zip(box, lit.shape, strict=True)))
            ground = np.percentile(data, 25, (1, 2), keepdims=True)  # It stays in the picture.
            if _excess(problem.blur.forward(points := (x - ground) * lit), data, white) > _EXCESS:
                continue
            np.maximum(layer[place], points, out=layer[place])
            peaks[first][box] |= tops[problem.blur.frame]
    if not layer.any():
        return None
    glow = blur.forward(layer)
    glare = (glow > _GLARE * white).reshape(-1, colours, *glow.shape[1:]).any(1).repeat(colours, 0)
    layer = ndimage.grey_closing(layer, (1, 3, 3))  # Clipped data say nothing of the inside of a lamp.
    return Lamps(layer[:, *blur.frame], glow, ndimage.maximum_filter(glare, (1, 3, 3)), peaks)


def _positive(blur: Convolution) -> Convolution:
    """Without negative lobes. A camera's sharpening adds those, but only after the light has clipped."""
    if not blur.uniform or blur.psf.min() >= 0:
        return blur
    psf = blur.psf.clip(0)
    return Convolution(psf * (blur.psf.sum() / psf.sum()), blur.shape, blur.boundary, blur.extent)


def _fitted(problem: Problem, white: float) -> np.ndarray | None:
    """None for a mere glint, whose peak soon shows that it will never have a lamp's mean."""
    for point in METHODS["rl-fast"].points(problem, _STEPS):
        if point.parameter == _STEPS // 4 and problem.shown(point.x).max() < _BRIGHT * white:
            return None
    return point.x


def _excess(glow: np.ndarray, data: np.ndarray, white: float) -> float:
    """The share of the light that lamps would cast, up to white, that falls where the data are darker."""
    seen = glow.clip(0, white)
    return float((seen - data).clip(0).sum() / (seen.sum() or 1))


def _groups(where: np.ndarray, reach: tuple[int, ...]) -> Iterator[Box]:
    """Boxes that hold all the light of the marked trails. Those that share light are solved together."""
    near = ndimage.maximum_filter(where, [2 * (k // 2 + _MARGIN) + 1 for k in reach])
    return iter(ndimage.find_objects(ndimage.label(near)[0]))


def _lit(x: np.ndarray, onto_trails: np.ndarray, white: float) -> tuple[np.ndarray, np.ndarray]:
    """The patches of an estimate that are lamps, with their skirts, and the brightest pixel of each."""
    labels, count = ndimage.label(x > _NEARLY * white, np.ones((3, 3)))
    index, tops = np.arange(1, count + 1), np.zeros(x.shape, bool)
    lamps = index[
        (ndimage.mean(x, labels, index) > _BRIGHT * white) & (ndimage.mean(onto_trails, labels, index) > 0.02)
    ]
    for place in ndimage.maximum_position(x, labels, lamps):
        tops[place] = True
    return ndimage.maximum_filter(np.isin(labels, lamps), 3), tops
