"""One file, from its source to its target."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..backend import threads
from ..errors import DeblurError
from ..io import Outputs, Picture, open_image
from ..io.outputs import PathLike
from ..pipeline import Restoration
from ..pipeline.piece import Block
from ..pipeline.restorer import Restorer
from ..pipeline.settings import Settings
from ..progress import Progress, bar
from . import record
from .light import Light
from .repeat import Repeat
from .source import Source, naming
from .store import as_dtype
from .target import Target, frame_of


class _Unsaid(str):
    """A default, which a record may replace. The same word from the caller overrules the record."""


AUTO = _Unsaid("auto")
_NOT_SETTINGS = "psf", "gamma", "dtype", "series", "mask"


def restore_file(
    source: PathLike,
    target: PathLike | None,
    psf: Any = AUTO,
    *,
    gamma: str | float = AUTO,
    overwrite: bool = False,
    dtype: Any = None,
    series: int | str | None = None,
    like: PathLike | None = None,
    preview: PathLike | None = None,
    crop: Any = None,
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
    `like` is an earlier output, whose run is repeated apart from the arguments given here. `preview` is a sheet of
    crops to draw, or of the rows and columns in `crop`; with one, `target` may be None.
    `dtype` is the output's type, `series` the name or number of one of several images in the file, `report` a PNG,
    PDF or SVG page to draw, and `scheduler` a Dask scheduler's address. `mask` and `truth` are arrays or files. The
    other options are those of `restore`.

    The result's image is in the source's stored units. For a file too large to hold, it is the target, left on disk.
    """
    _check_outputs(target, preview, crop, report)
    given = said(psf=psf, gamma=gamma, dtype=dtype, series=series, mask=mask, **options)
    with ExitStack() as stack:
        outputs = stack.enter_context(Outputs(overwrite, source, psf, mask, truth, like, options.get("only")))
        if target is not None:
            outputs.check(target)
        stack.enter_context(threads.limit(workers))
        repeat = Repeat({}, None) if like is None else Repeat.of(like, given)
        picture = stack.enter_context(open_image(source, series=(repeat.arguments | given).get("series")))
        options = repeat.for_white(Light.of(picture, "auto").scale) | given
        psf, gamma = options.pop("psf", psf), options.pop("gamma", gamma)
        dtype, series, mask = (options.pop(name, None) for name in _NOT_SETTINGS[2:])
        settings = Settings.of(**options)
        with naming(source):
            opened = Source.of(picture, psf, gamma, mask, truth, settings)
            frame = frame_of(opened, settings.boundary)
        cluster = _cluster(scheduler, stack)
        output = None if target is None else Target.reserve(outputs, target, opened, frame, dtype)
        if preview is not None:
            from . import preview as sheet

            outputs.claim(preview, sheet.SUFFIXES)
        if report is not None:
            from .report import page

            draw = page(outputs, report)
        with bar(progress) as advance:
            with naming(source):
                settings.check(opened.scene.layout.channels, truth is not None)
                opened = opened.estimated(settings)
                restorer = opened.restorer(settings)
                if preview is not None:
                    sheet.draw(outputs, preview, opened, settings, restorer, crop)
            asked = {"gamma": str(gamma), "dtype": None if dtype is None else as_dtype(dtype).name, "series": series}
            facts = record.about(Path(source), opened, settings, **asked)
            if output is None:
                facts |= {"source": str(source), "target": str(preview), "clipped": 0.0}
                return opened.completed(replace(restorer.result(), _file=facts))
            stored = record.stored(opened.completed(restorer.result()), opened, facts, psf, mask)
            image = output.write(Path(source), opened, restorer, stored, partial(restorer.run, advance, cluster))
        facts |= {"source": str(source), "target": str(target), "clipped": output.store.clipped}
        result = restorer.result(image)
        result = opened.completed(replace(result, _file=facts, _found=(*result._found, *output.store.findings)))
        if report is not None and image is not None:
            draw(result, picture, Picture(image, picture.axes, picture.metadata | {"alpha": False}), 1)
        elif report is not None:
            draw(result, picture, stack.enter_context(open_image(outputs.stand_in(output.path))), output.store.factor)
    if image is not None:
        return result
    with open_image(output.path) as written:
        return replace(result, image=written.pixels)


def said(**arguments: Any) -> dict[str, Any]:
    """Those that are not left at their defaults."""
    return {
        name: value
        for name, value in arguments.items()
        if not isinstance(value, _Unsaid) and not (value is None and name in _NOT_SETTINGS)
    }


def _check_outputs(target: PathLike | None, preview: PathLike | None, crop: Any, report: PathLike | None) -> None:
    if target is None and preview is None:
        raise DeblurError("there is nothing to write: give an output (-o), or a --preview sheet")
    if target is None and report is not None:
        raise DeblurError("a report is of a whole run: give an output (-o) too, or leave --report out")
    if crop is not None and preview is None:
        raise DeblurError("a crop is what a preview shows: give --preview too, or use --only to restore one part")


def _cluster(scheduler: Any, stack: ExitStack) -> Callable[[Restorer], Iterable[Block]] | None:
    if scheduler is None:
        return None
    from .cluster import connected, run_on

    return partial(run_on, stack.enter_context(connected(scheduler)))
