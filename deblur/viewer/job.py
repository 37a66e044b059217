"""What the panel does with one picture. Nothing here knows of napari or Qt."""

import math
from collections.abc import Generator, Mapping
from pathlib import Path

import numpy as np

from ..files import mosaic, record
from ..files.source import Source
from ..files.store import Store
from ..files.target import history
from ..io import Picture, records
from ..observation import Box, as_box, centred, middle_of
from ..pipeline.look import Look
from ..pipeline.piece import Draft
from ..pipeline.restorer import require_memory
from ..settings import Settings

_PLANE, _VOLUME = (1024, 1024), (24, 192, 192)  # the most that a preview covers


class Job:
    """Settles the PSF, the method and the verdict once. Previews and whole runs then follow from them."""

    def __init__(self, picture: Picture, path: Path | None, psf: str) -> None:
        self.picture, self.path, self.psf = picture, path, psf
        self.opened = Source.of(picture, psf, "auto").estimated(Settings())
        self.restorer = self.opened.restorer(Settings())
        self.result = self.opened.completed(self.restorer.result())
        self.verdict = self.result.verdict

    def drafts(self, area: Box, position: Mapping[int, int]) -> list[Draft]:
        """Of some rows and columns, for each channel. `position` has the index that is looked at on other axes."""
        layout = self.restorer.scene.axes
        *_, rows, columns = as_box(
            mosaic.region_of_planes(area) if self.opened.is_mosaic else area, layout.size, "view"
        )
        *depth, height, width = _PLANE if len(layout.size) == 2 else _VOLUME
        box = [middle_of(rows, height), middle_of(columns, width)]
        if depth:
            plane = position[layout.spatial[0]]
            box.insert(0, centred(slice(plane, plane), depth[0], layout.size[0]))
        frame = 0
        for axis, length in enumerate(layout.shape):
            if axis not in (*layout.spatial, layout.colour, layout.channel):
                frame = frame * length + position.get(axis, 0)
        return [self.restorer.draft(tuple(box), channel, frame) for channel in range(layout.channels)]

    def preview(self, drafts: list[Draft], look: Look) -> tuple[Picture, list[int]]:
        """The drafts under a look, and where their first pixel lies in the picture. This takes no solve."""
        places, blocks = zip(*(self.opened.in_file(*draft.block(look)[:2]) for draft in drafts), strict=True)
        store = self._store()
        pixels = store.values(np.concatenate(blocks, self.restorer.scene.axes.channel or 0))
        return Picture(pixels, self.picture.axes, store.like.metadata | {"alpha": False}), [s.start for s in places[0]]

    def restore(self, look: Look) -> Generator[float, None, Picture]:
        """Yields the share that is done. Ends with a picture that holds its record, for `write_image`."""
        store, restorer, shape = self._store(), self.restorer.steered(look), self.picture.pixels.shape
        require_memory(math.prod(shape) * store.dtype.itemsize, "use `deblur restore`, which works in pieces")
        pixels, total = np.empty(shape, store.dtype), len(restorer.pieces)
        for done, block in enumerate(restorer.run(lambda share: None), 1):
            store.put(pixels, *self.opened.in_file(*block))
            yield done / total
        settings = Settings(amount=look.amount, grain=look.grain)
        dtype = store.dtype.name if store.converts else None
        facts = record.about(self.path, self.opened, settings, gamma="auto", dtype=dtype)
        made = record.stored(self.opened.completed(restorer.result()), self.opened, facts, self.psf, None)
        return Picture(
            pixels, self.picture.axes, store.like.metadata | {"history": history(restorer), records.KEY: made}
        )

    def _store(self) -> Store:
        """A picture keeps its type. A measurement becomes floats, as its peaks may grow past its integers."""
        light = self.opened.light
        return Store(light, None if light.scale or light.picture.white == 255 else light.dtype)
