"""A restoration on its way into an output file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DeblurError
from ..io import Outputs, create_image, records
from ..io.files import copy_image, reserve_image
from ..io.outputs import PathLike
from ..observation import Box
from ..pipeline.restorer import Restorer, result_shape
from . import mosaic
from .source import Source
from .store import Store

Blocks = Callable[[], Iterable[tuple[Box, np.ndarray]]]  # a fresh run, with each block at its place in the scene


class _Clipped(Exception):
    """A measurement does not fit its file's integers, so the writing starts again in floats."""


@dataclass
class Target:
    """An output whose name is taken, and whose format is known to hold the result."""

    outputs: Outputs
    path: PathLike
    shape: tuple[int, ...]  # without alpha
    store: Store
    may_clip: bool

    @classmethod
    def reserve(cls, outputs: Outputs, path: PathLike, opened: Source, frame: "Frame", dtype: Any) -> "Target":
        shape, origin = frame
        store = Store(opened.light, dtype, "", origin)
        is_fits = reserve_image(outputs, path, store.like, _with_alpha(shape, opened)).name == "FITS"
        return cls(
            outputs, path, shape, store, not is_fits or dtype is not None or store.is_picture or store.dtype.kind == "f"
        )

    def write(self, source: Path, opened: Source, restorer: Restorer, record: dict[str, Any], blocks: Blocks) -> Any:
        """Gives the image in the source's stored units, or None if the source is too large to hold."""
        store, light, picture = self.store, opened.light, opened.light.picture
        store.like.metadata |= {"history": history(restorer), records.KEY: record}
        if light is not store.light:
            store.encode = light.encode
        image = np.empty(self.shape, light.dtype) if isinstance(picture.pixels, np.ndarray) else None
        if not (restorer.changes or store.converts) and opened.scene.mask is None and picture.pixels.dtype.kind in "iu":
            copy_image(self.outputs, self.path, source, picture.pixels, store.like)
            return None if image is None else picture.pixels[..., : self.shape[-1]].astype(light.dtype)
        fill = partial(self._fill, opened, blocks, image)
        try:
            fill()
        except _Clipped:
            self.store, self.may_clip = store.in_floats(), True
            fill()
        return image

    def _fill(self, opened: Source, blocks: Blocks, image: np.ndarray | None) -> None:
        store, shape = self.store, _with_alpha(self.shape, opened)
        with create_image(self.path, store.like, shape, store.dtype, self.outputs, reserved=True) as sink:
            for restored in blocks():
                region, block = opened.in_file(*restored)
                store.put(sink, region, block)
                if store.clipped and not self.may_clip:
                    raise _Clipped
                if image is not None:
                    image[region] = opened.light.encode(block)


Frame = tuple[tuple[int, ...], dict[str, int]]


def frame_of(opened: Source, boundary: str) -> Frame:
    """The result's shape, and where its first pixel lies in the source: half a PSF into a full convolution."""
    light, layout = opened.light, opened.scene.axes
    shape = result_shape(layout, opened.psfs, boundary)
    if shape == layout.shape:
        return light.shape, {}
    if opened.is_mosaic:
        raise mosaic.refusal("whose pattern boundary 'full' would move")
    if light.picture.has_alpha:
        raise DeblurError("boundary 'full' shrinks the image, which its alpha cannot follow: remove the alpha")
    widths = zip(layout.spatial, opened.loaded[0].kernel.shape, strict=True)
    return shape, {light.picture.axes[axis]: k // 2 for axis, k in widths}


def history(restorer: Restorer) -> str:
    if not restorer.tunings:
        return "deblur: left as it was"
    method, labels = restorer.tunings[0].solver.method.name, ", ".join(dict.fromkeys(p.label for p in restorer.psfs))
    return f"deblur: restored{' in part' * bool(restorer.part)} with PSF {labels}, by method {method}"


def _with_alpha(shape: tuple[int, ...], opened: Source) -> tuple[int, ...]:
    return (*shape[:-1], shape[-1] + opened.light.picture.has_alpha)
