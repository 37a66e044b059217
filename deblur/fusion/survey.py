"""Two looks at every frame, in small: which belong together, how each lies, and how their blurs differ."""

import heapq
import math
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..backend import threads
from ..errors import DeblurError
from ..progress import Progress
from .ghosts import consistency
from .pyramid import Pyramid, binned, curvatures
from .registration import MATCH, Motion, Template

# Goes through the frames of these numbers, or all: each one's number, and its light as a new (colours, rows, columns).
Frames = Callable[[Container[int] | None], Iterator[tuple[int, np.ndarray]]]

_RIVALS = 5  # the sharpest frames, of which one becomes the reference
_SAMPLED = 10  # the frames that are compared place by place
_PLACE = 16  # pixels a side of a place
_SHARPER = 3  # times the energy, in every direction, from which a place is in better focus


@dataclass(frozen=True)
class Survey:
    reference: int
    sharpness: np.ndarray  # of every frame: the log energy of its curvature, in each direction at a few scales
    motions: dict[int, Motion]  # of those that show the reference's scene
    template: Template
    mean: np.ndarray  # of their finest levels, aligned
    refocused: float  # the share of the detail that some frame has far sharper than the sharpest frame has
    turbulence: float  # pixels: the typical size of the part of the flow that changes from place to place
    is_series: bool  # They are the slices of a microscope's stack, which need no registration.


class _Look(NamedTuple):
    pyramid: Pyramid
    motion: Motion
    level: np.ndarray  # the finest, aligned
    energies: np.ndarray | None = None
    roughness: float = 0.0


def survey(frames: Frames, reference: int | None, advance: Progress, is_series: bool = False) -> Survey:
    sharpness, rivals = _ranked(frames)
    if (count := len(sharpness)) < 2:
        raise DeblurError("there is only one frame: give two or more, or use deblur restore")
    if reference is None:
        reference, template = _central(rivals)
    elif 0 <= reference < count:
        template = Template(Pyramid.of(next(frames({reference}))[1]))
    else:
        raise DeblurError(f"there is no frame {reference} for a reference: give one from 0 to {count - 1}")
    own, zoom = template.pyramid.levels[0], template.pyramid.zoom

    def look(item: tuple[int, np.ndarray]) -> _Look:
        index, pyramid = item[0], Pyramid.of(item[1])
        motion = Motion(np.eye(3), 1.0) if index == reference or is_series else template.motion(pyramid)
        level = motion.undone(pyramid.levels[0], zoom)
        found = _Look(pyramid, motion, level := np.where(np.isnan(level), own, level))
        if index == reference or motion.correlation < MATCH or index % math.ceil(count / _SAMPLED):
            return found
        # Interpolation would soften what is compared, so the energies are warped, and not the frame.
        energies = np.stack([motion.undone(each, zoom * _PLACE) for each in _by_place(pyramid)])
        energies[:, binned(consistency(level, own), _PLACE) < 0.9] = np.nan
        return found._replace(energies=energies, roughness=_roughness(template, pyramid, motion))

    motions, steps, total, last = dict[int, Motion](), dict[int, Motion](), np.zeros_like(own), None
    places, flows = {reference: _by_place(template.pyramid)}, list[float]()
    for index, found in enumerate(threads.stream(look, frames(None))):
        advance((index + 1) / count)
        if found.motion.correlation >= MATCH:
            motions[index], total = found.motion, total + found.level
        if last and not {index - 1, index} <= motions.keys():
            steps[index] = Template(last.pyramid).motion(found.pyramid)
        if found.energies is not None:
            places[index], flows = found.energies, [*flows, found.roughness]
        last = found
    mean, motions = total / len(motions), _chained(motions, steps)
    if len(motions) < 2:
        raise DeblurError("the frames have nothing in common: give frames of one scene, with some detail in it")
    energies, best = np.stack([*places.values()]), places[max(places, key=lambda k: sharpness[k].mean())]
    detail = np.nanmax(np.exp(np.log(energies).mean(1) / 2), 0)
    refocused = float(np.average((energies > _SHARPER * best).all(1).any(0), weights=detail))
    return Survey(reference, sharpness, motions, template, mean, refocused, float(np.median(flows or [0])), is_series)


def _ranked(frames: Frames) -> tuple[np.ndarray, dict[int, Pyramid]]:
    """Each frame's sharpness, and the sharpest few with the best first."""

    def look(item: tuple[int, np.ndarray]) -> tuple[np.ndarray, Pyramid]:
        pyramid = Pyramid.of(item[1])
        return np.log([curvatures(level).mean((1, 2)) for level in pyramid.levels[:3]]).ravel(), pyramid

    sharpness, rivals = list[np.ndarray](), dict[int, Pyramid]()
    for index, (own, pyramid) in enumerate(threads.stream(look, frames(None))):
        sharpness.append(own)
        rivals[index] = pyramid
        rivals = {k: rivals[k] for k in heapq.nlargest(_RIVALS, rivals, lambda k: sharpness[k].mean())}
    return np.array(sharpness), rivals


def _central(rivals: dict[int, Pyramid]) -> tuple[int, Template]:
    """The first that most of them match, as the sharpest may be a stray."""
    templates = ((index, Template(pyramid)) for index, pyramid in rivals.items())
    for index, template in chain([first := next(templates)], templates):
        if 2 * sum(template.motion(each).correlation >= MATCH for each in rivals.values()) > len(rivals):
            return index, template
    return first


def _chained(motions: dict[int, Motion], steps: dict[int, Motion]) -> dict[int, Motion]:
    """With the frames that match only their neighbours, as the far ends of a focus series do."""
    motions, links = dict(motions), {k: step for k, step in steps.items() if step.correlation >= MATCH}
    for k, step in links.items():
        if k - 1 in motions:
            motions.setdefault(k, step._replace(matrix=step.matrix @ motions[k - 1].matrix))
    for k, step in reversed(links.items()):
        if k in motions:
            motions.setdefault(k - 1, step._replace(matrix=np.linalg.solve(step.matrix, motions[k].matrix)))
    return motions


def _by_place(pyramid: Pyramid) -> np.ndarray:
    return np.stack([ndimage.gaussian_filter(binned(each, _PLACE), 0.7) for each in curvatures(pyramid.levels[0])])


def _roughness(template: Template, frame: Pyramid, motion: Motion) -> float:
    flow = template.flow(frame, motion, 1)
    size = np.hypot(*(flow.nodes - ndimage.gaussian_filter(flow.nodes, 6, axes=(1, 2))))
    slopes = binned(np.hypot(*template.bases[0][:2]), flow.spacing // frame.zoom)
    return float(np.quantile(size, 0.5, weights=slopes**2 + 1e-20, method="inverted_cdf"))
