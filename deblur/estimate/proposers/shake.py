"""Shake, or any other free form: the kernel network's steps, from coarse to fine."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...networks.kernel import REACH
from ..alternation import State
from ..candidate import Candidate
from ..kernel import POINT, ZOOM, body, reframe
from ..search import Search
from ..views import Views

_SIDE, _LEAST = 256, 56  # of a view, and of the coarsest one
_COARSEST = 10  # levels above the picture's own
_FIRST, _STEPS, _LAST = 5, 3, 4  # steps at the first level and at each other, and more at the last


def propose(search: Search) -> Iterator[Candidate]:
    yield descended(search.picture.lit, search.device)


def descended(views: Views, device: Any = None) -> Candidate:
    """From a point, down the pyramid for as long as the kernel fits the network's square."""
    level = int(np.clip(math.log(min(views.shape) / _LEAST, ZOOM), 0, _COARSEST))
    state = State.of(POINT).after(views.view(ZOOM**level, _SIDE), _FIRST, device)
    while level and ZOOM * abs(np.argwhere(body(state.kernel)) - len(state.kernel) // 2).max() <= REACH + 1:
        level -= 1
        state = state.magnified(ZOOM).after(views.view(ZOOM**level, _SIDE), _STEPS, device)
    state = state.after(views.view(ZOOM**level, _SIDE), _LAST, device)
    return Candidate(reframe(state.kernel, 1), ZOOM**level)
