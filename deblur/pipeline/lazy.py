"""A restoration as a Dask array: the same pieces and the same function, run by whichever scheduler is in use."""

from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from ..observation import planes_of
from .piece import Piece
from .restorer import Restorer


def as_dask(restorer: Restorer) -> Any:
    scene, pieces = restorer.scene, restorer.pieces
    starts = [sorted({piece.write[axis].start for piece in pieces}) for axis in range(len(restorer.shape))]
    blocks = np.empty([len(line) for line in starts], object)
    for piece in pieces:
        mask = None if scene.mask is None else scene.mask[piece.read]
        task = dask.delayed(partial(_restore, piece))(scene.pixels[piece.read], mask)
        place = tuple(line.index(part.start) for line, part in zip(starts, piece.write, strict=True))
        blocks[place] = da.from_delayed(task, tuple(part.stop - part.start for part in piece.write), restorer.dtype)
    return da.block(blocks.tolist())


def _restore(piece: Piece, block: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    return piece.restore_alone(planes_of(piece.layout, block, mask)).values
