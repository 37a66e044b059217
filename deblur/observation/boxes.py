"""Boxes: a slice along each axis."""

import math
from typing import Any

from ..errors import DeblurError

Box = tuple[slice, ...]


def centred(span: slice, side: int, length: int) -> slice:
    """`side` pixels about the middle of a span, moved or cut to lie on an axis of this length."""
    start = max(0, min((span.start + span.stop - side) // 2, length - side))
    return slice(start, min(length, start + side))


def middle_of(span: slice, most: int) -> slice:
    """A span, cut to its middle if it is longer than `most`."""
    start = max(span.start, (span.start + span.stop - most) // 2)
    return slice(start, min(span.stop, start + most))


def sides(box: Box) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in box)


def as_box(given: Any, size: tuple[int, ...], name: str) -> Box:
    """A user's rows and columns, cut to an image of this size. None is all of it."""
    if given is None:
        return tuple(slice(0, n) for n in size)
    if isinstance(given, tuple | list) and len(given) == 2 and all(isinstance(part, slice) for part in given):
        try:
            spans = [range(n)[part] for part, n in zip([slice(None)] * (len(size) - 2) + [*given], size, strict=False)]
        except (TypeError, ValueError):
            raise DeblurError(f"the {name} does not lie on whole pixels: give integers, as in np.s_[8:40, :]") from None
        if math.prod(map(len, spans)) and all(span.step == 1 for span in spans):
            return tuple(slice(span.start, span.stop) for span in spans)
    across = " × ".join(map(str, size[::-1]))
    raise DeblurError(f"the {name} is not a part of the {across} image: give rows and columns inside it")


def relative(box: Box, outer: Box) -> Box:
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, outer, strict=True))
