"""From frames to one picture: by their kernels if they were shaken, and otherwise by their local sharpness."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..backend import threads
from ..estimate.views import Views
from ..io.faults import writing
from ..io.lazy import spool
from ..observation import KINDS
from ..progress import Progress
from . import accumulation, air, shake
from .pyramid import Pyramid, binned
from .registration import Flow, Motion, Template, aligned
from .survey import Frames, Survey

_BURST = 8  # the most frames that get kernels
_REFOCUSED = 0.05  # of the detail, from which frames are a focus bracket
_MANY, _TURBULENCE = 20, 0.15  # frames, and pixels of flow, from which they were taken through the air
_DIFFERENT = 0.2  # the span of a log energy from which the frames' blurs differ


class Combination(NamedTuple):
    planes: np.ndarray  # light, as (colours, rows, columns)
    cause: str  # of the frames' differences: "shake", "focus", "air" or "noise"
    used: int  # frames
    effective: float  # the number of equal frames that a typical place is the mean of


def combine(frames: Frames, seen: Survey, kind: str, advance: Progress) -> Combination:
    ((_, own),) = frames({seen.reference})
    if (cause := _cause(seen, kind)) == "shake":
        return _of_burst(frames, seen, own, advance)
    return _accumulated(frames, seen, own, cause, kind, advance)


def _cause(seen: Survey, kind: str) -> str:
    is_bent = len(seen.motions) >= _MANY and seen.turbulence > _TURBULENCE
    if seen.is_series or (kind != "planet" and seen.refocused > _REFOCUSED):
        return "focus"
    if kind == "planet" or is_bent:
        return "air"
    differ = np.ptp(seen.sharpness[_sharpest(seen)], axis=0).max() > _DIFFERENT
    return "shake" if differ and not KINDS[kind].is_measurement else "noise"


def _sharpest(seen: Survey) -> list[int]:
    """After the reference."""
    return sorted(seen.motions, key=lambda k: (k != seen.reference, -seen.sharpness[k].mean()))[:_BURST]


def _of_burst(frames: Frames, seen: Survey, own: np.ndarray, advance: Progress) -> Combination:
    """The aligned frames wait on disk."""
    count, folder = len(chosen := _sharpest(seen)), Path(tempfile.gettempdir())

    def store(warps: Sequence[tuple[Motion, Flow | None]]) -> None:
        for k, planes in frames(chosen):
            planes = _matched(aligned(planes, *warps[at := chosen.index(k)]), own)
            with writing(folder):
                colours[at : at + 1], greys[at : at + 1] = planes[None], planes.mean(0)[None]

    with ExitStack() as stack:
        with writing(folder):
            colours, greys = (stack.enter_context(spool(folder, (count, *n), "f4")) for n in (own.shape, own.shape[1:]))
        motions = [seen.motions[k] for k in chosen]
        store([(each, None) for each in motions])
        store(shake.corrected(motions, greys, shake.kernels_of(greys)))
        planes, effective = shake.solved(colours, greys, shake.kernels_of(greys), advance)
    return Combination(planes, "shake", count, effective)


def _accumulated(
    frames: Frames, seen: Survey, own: np.ndarray, cause: str, kind: str, advance: Progress
) -> Combination:
    """The air bends the reference too, so there the frames' mean takes its place."""
    zoom, is_air, count, weighting = (
        seen.template.pyramid.zoom,
        cause == "air",
        len(seen.motions),
        accumulation.FOR[cause],
    )
    template = Template(Pyramid.above(seen.mean, zoom)) if is_air else seen.template
    accumulator = accumulation.Accumulator(own, template.pyramid.levels[0], zoom, weighting)
    block, blocks = (slice(None), *(Views(own.mean(0)).best(air.SIDE) if is_air else [slice(0)])), []

    # In a specimen, what is far out of focus is gone altogether, as if it had moved.
    is_specimen = seen.is_series or (cause == "focus" and KINDS[kind].is_measurement)

    def weighed(item: tuple[int, np.ndarray]) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
        (k, planes), motion = item, seen.motions[item[0]]
        if is_air or not (k == seen.reference or seen.is_series):
            flow = template.flow(Pyramid.of(planes), motion, weighting.stiffness)
            planes = _matched(aligned(planes, motion, flow), own, kind == "deep-sky")
        return planes[block].mean(0), accumulator.weighed(planes, k != seen.reference and not is_specimen)

    def terms() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for done, (sample, term) in enumerate(threads.stream(weighed, frames(seen.motions))):
            if done % math.ceil(count / air.FRAMES) == 0:
                blocks.append(sample)
            yield term
            advance((done + 1) / count)

    planes, effective = accumulation.mean(terms())
    effective = 1.0 if np.allclose(planes, own, 1e-4, 0, equal_nan=True) else effective  # They were copies.
    return Combination(
        air.without_halo(planes, planes[block].mean(0), blocks) if is_air else planes, cause, count, effective
    )


def _matched(planes: np.ndarray, reference: np.ndarray, is_sky: bool = False) -> np.ndarray:
    """With the reference's exposure in each colour, in place, or its sky. Blur moves little between such bins."""
    zoom = min(planes.shape[1:]) // 12
    for plane, wanted in zip(planes, reference, strict=True):
        ours, theirs = binned(plane, zoom), binned(wanted, zoom)
        if is_sky and (known := np.isfinite(ours + theirs)).any():
            plane += np.median((theirs - ours)[known])
        elif (lit := (ours > 0) & (theirs > 0)).any():
            plane *= np.quantile(theirs[lit] / ours[lit], 0.5, weights=theirs[lit], method="inverted_cdf")
    return planes
