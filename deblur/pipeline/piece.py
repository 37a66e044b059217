"""One window of one frame: the unit of work of a tile, a preview and a scheduler."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..backend import threads
from ..camera.model import Model, Window
from ..observation import Axes, Box, Support, relative
from ..path import Method
from ..problem import Point
from .look import Layers, Look
from .tiles import Tile


class Block(NamedTuple):
    place: Box  # in the result
    values: np.ndarray
    set_aside: Counter[str]


class Draft(NamedTuple):
    """A piece that has been solved, and can be given any look."""

    piece: "Piece"
    planes: Callable[[Look], np.ndarray]  # of all that was read
    set_aside: Counter[str]

    def block(self, look: Look) -> Block:
        piece = self.piece
        return Block(piece.write, piece.layout.block(self.planes(look)[:, *piece.tile.keep]), self.set_aside)


class Piece(NamedTuple):
    """It holds no pixels, so it is cheap to send to another process."""

    model: Model
    method: Method | None  # None leaves the values as they are
    parameter: float
    look: Look
    layout: Axes
    dtype: np.dtype
    tile: Tile
    read: Box
    write: Box
    part: Support | None

    def restore(self, planes: np.ndarray) -> Block:
        """From the planes that were read."""
        return self.draft(planes).block(self.look)

    def restore_alone(self, planes: np.ndarray) -> Block:
        """The same on one thread, for a scheduler that already runs a task on each core."""
        with threads.alone():
            return self.restore(planes)

    def draft(self, planes: np.ndarray) -> Draft:
        if self.method is None or (self.part and not self.part.overlap(self.tile.write)):
            image = self._unchanged(planes)
            return Draft(self, lambda look: image, Counter())
        if self.part:
            return self._of_part(planes, self.part, self.method)
        window = self.model.pose(planes, self.tile.read)
        return self.solved(window, window.reach(self.method, self.parameter))

    def solved(self, window: Window, point: Point) -> Draft:
        return Draft(self, Layers(window, point, self.dtype).mixed, window.faults.counts(self.tile.keep))

    def _unchanged(self, planes: np.ndarray) -> np.ndarray:
        if np.isfinite(planes).all():
            return planes.astype(self.dtype)
        return self.model.pose(planes, self.tile.read).unchanged(self.dtype)

    def _of_part(self, planes: np.ndarray, part: Support, method: Method) -> Draft:
        """What lies outside has another blur, so it is no data, and is blended back in afterwards."""
        box, kept = part.overlap(self.tile.read), part.overlap(self.tile.write)
        assert box and kept
        place = (slice(None), *relative(box, self.tile.read))
        window = self.model.pose(np.where(part.inside(box), planes[place], np.nan), box)
        layers = Layers(window, window.reach(method, self.parameter), self.dtype)
        blend = partial(_blended, self._unchanged(planes), place, part.weights(box, self.model.blur.reach), layers)
        return Draft(self, blend, window.faults.counts(relative(kept, box)))


def _blended(outside: np.ndarray, place: Box, weights: np.ndarray, layers: Layers, look: Look) -> np.ndarray:
    image = outside.copy()
    image[place] += weights * (layers.mixed(look) - image[place])
    return image
