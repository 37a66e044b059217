"""One file, from its source to its target."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..backend import threads
from ..errors import DeblurError
from ..io import Outputs, Picture, create_image, open_image
from ..io.files import reserve_image
from ..io.outputs import PathLike
from ..pipeline import Restoration
from ..pipeline.restorer import Block, Restorer, result_shape
from ..pipeline.settings import Settings
from ..progress import Progress, bar
from . import mosaic
from .source import Source, naming
from .store import Store


class _Clipped(Exception):
    """A measurement does not fit its file's integers, so the writing starts again in floats."""


def restore_file(
    source: PathLike,
    target: PathLike,
    psf: Any = "auto",
    *,
    gamma: str | float = "auto",
    overwrite: bool = False,
    dtype: Any = None,
    series: int | str | None = None,
    report: PathLike | None = None,
    scheduler: Any = None,
    mask: Any = None,
    truth: Any = None,
    progress: bool | Progress = False,
    workers: int | None = None,
    **options: Any,
) -> Restoration:
    """Restore the image in `source` and write it to `target`, which keeps its depth, axes, alpha and metadata.

    `gamma` says how the stored values relate to light: `auto` starts from the file's tags; `srgb`, `linear` or a
    power overrules them.
    `dtype` is the output's type, `series` the name or number of one of several images in the file, `report` a PNG,
    PDF or SVG page to draw, and `scheduler` a Dask scheduler's address. `mask` and `truth` are arrays or files. The
    other options are those of `restore`.

    The result's image is in the source's stored units. For a file too large to hold, it is the target, left on disk.
    """
    settings = Settings.of(**options)
    with ExitStack() as stack:
        outputs = stack.enter_context(Outputs(overwrite, source, psf, mask, truth, settings.only))
        outputs.check(target)
        stack.enter_context(threads.limit(workers))
        picture = stack.enter_context(open_image(source, series=series))
        with naming(source):
            opened = Source.of(picture, psf, gamma, mask, truth, settings)
            shape, origin = _frame(opened, settings.boundary)
        cluster, store = _cluster(scheduler, stack), Store(opened.light, dtype, "", origin)
        stored_shape = (*shape[:-1], shape[-1] + picture.has_alpha)
        is_fits = reserve_image(outputs, target, store.like, stored_shape).name == "FITS"
        if report is not None:
            from .report import page

            draw = page(outputs, report)
        with bar(progress) as advance:
            with naming(source):
                settings.check(opened.scene.layout.channels, truth is not None)
                opened = opened.estimated(settings)
                restorer = opened.restorer(settings)
            store.like.metadata["history"], light = _history(restorer), opened.light
            if light is not store.light:
                store.encode = light.encode
            image = np.empty(shape, light.dtype) if isinstance(picture.pixels, np.ndarray) else None

            def write(store: Store, may_clip: bool) -> None:
                with create_image(target, store.like, stored_shape, store.dtype, outputs, reserved=True) as sink:
                    for restored in restorer.run(advance, cluster):
                        region, block = opened.in_file(*restored)
                        store.put(sink, region, block)
                        if store.clipped and not may_clip:
                            raise _Clipped
                        if image is not None:
                            image[region] = light.encode(block)

            try:
                write(store, not is_fits or dtype is not None or store.is_picture or store.dtype.kind == "f")
            except _Clipped:
                write(store := store.in_floats(), True)
        facts = {"source": str(source), "target": str(target), "clipped": store.clipped}
        result = restorer.result(image)
        result = replace(
            result,
            _file={**facts, "encoding": light.curve.name if light.curve else "linear"},
            _found=(*result._found, *store.findings),
        )
        result = opened.completed(result)
        if report is not None and image is not None:
            draw(result, picture, Picture(image, picture.axes, picture.metadata | {"alpha": False}), 1)
        elif report is not None:
            draw(result, picture, stack.enter_context(open_image(outputs.stand_in(target))), store.factor)
    if image is not None:
        return result
    with open_image(target) as written:
        return replace(result, image=written.pixels)


def _history(restorer: Restorer) -> str:
    if not restorer.tunings:
        return "deblur: left as it was"
    method, labels = restorer.tunings[0].solver.method.name, ", ".join(dict.fromkeys(p.label for p in restorer.psfs))
    return f"deblur: restored{' in part' * bool(restorer.part)} with PSF {labels}, by method {method}"


def _frame(opened: Source, boundary: str) -> tuple[tuple[int, ...], dict[str, int]]:
    """The result's shape, and where its first pixel lies in the source: half a PSF into a full convolution."""
    light, layout = opened.light, opened.scene.layout
    shape = result_shape(layout, opened.psfs, boundary)
    if shape == layout.shape:
        return light.shape, {}
    if opened.is_mosaic:
        raise mosaic.refusal("whose pattern boundary 'full' would move")
    if light.picture.has_alpha:
        raise DeblurError("boundary 'full' shrinks the image, which its alpha cannot follow: remove the alpha")
    widths = zip(layout.spatial, opened.loaded[0].kernel.shape, strict=True)
    return shape, {light.picture.axes[axis]: k // 2 for axis, k in widths}


def _cluster(scheduler: Any, stack: ExitStack) -> Callable[[Restorer], Iterable[Block]] | None:
    if scheduler is None:
        return None
    from .cluster import connected, run_on

    return partial(run_on, stack.enter_context(connected(scheduler)))
