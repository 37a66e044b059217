"""What a photograph is of, and how soft that is: from the direct network's map of the blur, and from its faces."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from ..estimate.candidate import SLIGHT
from ..estimate.grey import WIDEST
from ..networks import graphs
from ..networks.encoding import Encoding
from ..networks.judge import RANGE
from ..networks.scale import Scale
from ..observation import Box, Observation, as_box, centred, middle_of, sides
from .subjects import largest_face

DIAMETER = 8**0.5  # of a disk, over its RMS radius
DEPTH = 1.8  # blurs within this factor of each other are at one depth

_OVERVIEW, _NEAR = 800_000, 192  # pixels in the map; half the side of a closer look
_SHARPEST = 0.2  # the share of a picture's detail that counts as its subject, if it has no face
_SOFTEST = 0.9  # the quantile of its blur that counts, if every depth is wanted


class Focus(NamedTuple):
    """Sizes are the diameters of disks, in the picture's own pixels."""

    size: float  # of the subject's blur
    typical: float  # of the whole picture's
    sizes: tuple[float, float]  # of the blurs to mend
    is_sharp: bool
    box: Box | None = None  # around the subject, if that was pointed at, or is at a depth of its own


class _Map(NamedTuple):
    picture: np.ndarray  # encoded, as (3, rows, columns)
    log_size: np.ndarray
    detail: np.ndarray  # a weight, since a flat place says nothing of its blur

    def size(self, share: float, box: Box = np.s_[:, :]) -> float:
        """A quantile. Both maps are smooth, so some of their pixels will do."""
        sizes, weights = (each[box][::3, ::3] for each in (self.log_size, self.detail))
        at = np.quantile(sizes, share, weights=weights, method="inverted_cdf")
        return max(math.expm1(at), 0.0)

    def densest(self, size: float) -> Box:
        """The part with most detail under a blur of about this size."""
        near, side = abs(self.log_size - math.log1p(size)) < math.log(DEPTH) / 2, min(self.detail.shape) // 4 + 1
        best = np.unravel_index(ndimage.uniform_filter(self.detail * near, side, mode="constant").argmax(), near.shape)
        return self.around(best)

    def around(self, place: Iterable[int]) -> Box:
        side = min(self.detail.shape) // 4 + 1
        return tuple(centred(slice(int(at), int(at)), side, n) for at, n in zip(place, self.detail.shape, strict=True))


def find_focus(observation: Observation, encoding: Encoding, asked: Any, device: Any) -> Focus:
    """`asked` is "auto", "all" or a point."""
    size = observation.axes.size
    frame = observation.support.box if observation.support else as_box(None, size, "frame")
    middles = frame if isinstance(asked, str) else tuple(slice(at, at + 1) for at in asked)
    frame = tuple(
        middle_of(centred(at, WIDEST, n) if span.stop - span.start > WIDEST else span, WIDEST)
        for span, at, n in zip(frame, middles, size, strict=True)
    )
    zoom = round(reduction := max(1, (math.prod(sides(frame)) / _OVERVIEW) ** 0.5))
    whole, part = _map(observation, encoding, frame, zoom, device), None
    asked = "all" if asked == "auto" and observation.kind == "print" else asked  # Nobody means print to be soft.
    if not isinstance(asked, str):
        part = whole.around((span.start - outer.start) // zoom for span, outer in zip(middles, frame, strict=True))
    elif asked == "auto":
        part = largest_face(whole.picture)
        face, rest, sharpest = (1 + whole.size(*each) for each in ((0.5, part or np.s_[:, :]), (0.5,), (_SHARPEST,)))
        if rest / DEPTH < face < min(rest * DEPTH, sharpest * DEPTH**2):
            part = None  # It is as soft as the rest, which then says more of the blur.
    share = 0.5 if part else _SOFTEST if asked == "all" else _SHARPEST
    subject, typical = zoom * whole.size(share, part or np.s_[:, :]), zoom * whole.size(0.5)
    spans = zip(part or whole.densest(subject / zoom), frame, strict=True)
    around = tuple(slice(a.start * zoom + b.start, min(a.stop * zoom + b.start, b.stop)) for a, b in spans)
    seen = -(-zoom // 2)  # A large picture is looked at from closer than its map, but not pixel by pixel.
    if seen < zoom and subject < SLIGHT * DIAMETER * zoom:
        closer = tuple(centred(span, 2 * _NEAR * seen, n) for span, n in zip(around, size, strict=True))
        subject = seen * _map(observation, encoding, closer, seen, device).size(0.5 if part else 0.3)
    is_sharp = subject < SLIGHT * DIAMETER * reduction**0.5
    is_apart = not is_sharp and abs(math.log((zoom + subject) / (zoom + typical))) > math.log(DEPTH)
    sizes = (0 if isinstance(asked, str) else subject / DEPTH, math.inf if asked == "all" else subject * DEPTH)
    return Focus(subject, typical, sizes, is_sharp, around if part or is_apart else None)


def _map(observation: Observation, encoding: Encoding, box: Box, zoom: int, device: Any) -> _Map:
    """Of the middle frame, which is read in bands so that a large one is never held."""
    axes, (rows, columns), bands = observation.axes, box, []
    for top in range(rows.start, rows.stop, 128 * zoom):
        band = slice(top, min(top + 128 * zoom, rows.stop)), columns
        planes = encoding.encode(observation.read(axes.region(0, axes.frames // 2, band))).clip(*RANGE)
        planes, scale = planes if len(planes) == 3 else planes.mean(0)[None], Scale(zoom, sides(band))
        bands.append(scale.reduced(planes)[0][scale.inside()])
    picture = np.concatenate(bands, 1)
    scale, known = Scale(1, picture.shape[1:]), np.isfinite(picture).all(0)
    picture[:, ~known] = picture[:, known].mean(1, keepdims=True) if known.any() else 0
    log_size = scale.enlarged(graphs.direct(scale.reduced(picture), device)[1], 1)[0]
    grey = ndimage.gaussian_filter(picture.mean(0), 1.5)
    energy = ndimage.uniform_filter((grey - ndimage.gaussian_filter(grey, 4)) ** 2, 17).clip(0)
    detail = (energy / (energy + 0.015**2)) ** 2 * ndimage.minimum_filter(known, 33) + 1e-9
    return _Map(picture, ndimage.uniform_filter(log_size, 17), detail)
