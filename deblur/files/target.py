"""A restoration on its way into an output file."""

import itertools
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DeblurError
from ..io import Outputs, create_image, records
from ..io.faults import writing
from ..io.files import copy_image, reserve_image
from ..io.formats import by_suffix
from ..io.lazy import spool
from ..io.outputs import PathLike
from ..observation import Box
from ..pipeline import Plan
from ..pipeline.planning import result_shape
from .record import label
from .source import Source
from .store import Store

Blocks = Iterable[tuple[Box, np.ndarray]]  # each with its place


class _Lost(Exception):
    """A measurement does not fit its file's integers, so the writing starts again in floats."""


@dataclass
class Target:
    """An output whose name is taken, and whose format is known to hold the result."""

    outputs: Outputs
    path: PathLike
    shape: tuple[int, ...]  # without alpha
    store: Store
    may_float: bool

    @classmethod
    def reserve(cls, outputs: Outputs, path: PathLike, opened: Source) -> "Target":
        (shape, origin), light, dtype = _frame(opened), opened.light, opened.plan.settings.dtype
        own = light.picture.pixels.dtype
        with writing(Path(path)):
            chosen = by_suffix(Path(path))
        if dtype is None and light.scale and own.name not in ("bool", *chosen.dtypes):
            dtype = chosen.dtypes[-1]
        store = Store(light, dtype, "", origin, chosen.name)
        reserve_image(outputs, path, store.like, _with_alpha(shape, opened))
        may_float = dtype is None and store.measures and own != light.dtype and "float32" in chosen.dtypes
        return cls(outputs, path, shape, store, may_float)

    def write(self, source: Path | None, opened: Source, record: dict[str, Any], blocks: Blocks) -> Any:
        """Gives the image in the source's stored units, or None if the source is too large to hold."""
        store, light, picture = self.store, opened.light, opened.light.picture
        store.like.metadata |= {"history": history(opened.plan), records.KEY: record}
        if light is not store.light:
            store.light, store.encode = light, light.encode if store.encode == store.light.encode else store.encode
        image = np.empty(self.shape, light.dtype) if isinstance(picture.pixels, np.ndarray) else None
        is_whole = opened.observation.mask is None and picture.pixels.dtype.kind in "iu"
        if not (opened.plan.changes or store.converts) and is_whole:
            copy_image(self.outputs, self.path, source, picture.pixels, store.like)
            return None if image is None else picture.pixels[..., : self.shape[-1]].astype(light.dtype)
        exact = bool(opened.plan.support or not opened.plan.changes) and not store.converts
        run, done = iter(opened.in_file(blocks)), list[Box]()
        with ExitStack() as stack:
            kept: Any = image
            if image is None and self.may_float:  # so that nothing is solved twice
                stand_in = stack.enter_context(self.outputs.writing(self.path))
                kept = stack.enter_context(spool(stand_in.parent, self.shape, light.dtype))
            try:
                self._fill(opened, run, kept, done, exact)
            except _Lost:
                self.store, self.may_float = store.in_floats(), False
                self._fill(opened, itertools.chain(((box, kept[box]) for box in done), run), image, [], False)
        return image

    def _fill(self, opened: Source, run: Blocks, kept: Any, done: list[Box], exact: bool) -> None:
        store, shape = self.store, _with_alpha(self.shape, opened)
        with create_image(self.path, store.like, shape, store.dtype, self.outputs, reserved=True) as sink:
            for region, block in run:
                store.put(sink, region, block, exact)
                done.append(region)
                if kept is not None:
                    kept[region] = opened.light.encode(block)
                if self.may_float and (store.loss or store.cut):
                    raise _Lost


def _frame(opened: Source) -> tuple[tuple[int, ...], dict[str, int]]:
    """The result's shape, and where its first pixel lies in the source: half a PSF into a full convolution."""
    light, shape = opened.light, result_shape(opened.plan, opened.observation)
    if shape == opened.observation.axes.shape:
        return light.shape, {}
    if light.picture.has_alpha:
        raise DeblurError("boundary 'full' shrinks the image, which its alpha cannot follow: remove the alpha")
    axes = light.picture.axes
    return shape, {axes[k]: (light.shape[k] - shape[k] + 1) // 2 for k in opened.observation.axes.spatial}


def history(plan: Plan) -> str:
    method = next((channel.method for channel in plan.channels if channel.parameter is not None), None)
    if method is None or plan.blur is None:
        return "deblur: left as it was"
    psf = f" with PSF {label(plan.blur)}," * (method != "direct")
    return f"deblur: restored{' in part' * bool(plan.support)}{psf} by method {method}"


def _with_alpha(shape: tuple[int, ...], opened: Source) -> tuple[int, ...]:
    return (*shape[:-1], shape[-1] + opened.light.picture.has_alpha)
