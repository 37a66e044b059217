"""One file, from its source to its target."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..backend import threads
from ..errors import DeblurError
from ..io import Outputs, Picture, open_image
from ..io.outputs import PathLike
from ..pipeline import Plan, Restoration
from ..pipeline.execute import execute
from ..pipeline.findings import Finding
from ..progress import Progress, bar
from ..settings import OF_FILES, Settings
from . import record
from .light import Light
from .source import Source, naming, read_mask
from .target import Target

INPUTS = "psf", "mask", "only", "truth", "like"  # the arguments that may name a file to read


class _Unsaid(str):
    """A default, which a record may replace. The same word from the caller overrules the record."""


AUTO = _Unsaid("auto")


def restore_file(
    source: PathLike,
    target: PathLike | None,
    psf: Any = AUTO,
    *,
    gamma: str | float = AUTO,
    overwrite: bool = False,
    dtype: Any = None,
    series: int | str | None = None,
    like: PathLike | Plan | None = None,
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
    """Restore the image in one file, and write it to another with its axes, alpha and metadata.

    Parameters
    ----------
    source, target : path
        The target's suffix names its format. With a `preview` it may be None.
    gamma : {'auto', 'srgb', 'linear', 'asinh:K'} or float
        How the stored values relate to light. `auto` starts from the file's tags.
    overwrite : bool
        Whether an output that exists may be replaced. An input never is.
    dtype : str
        The output's type. By default the source's, or floats where that would lose measured light.
    series : int or str
        Which of several images in the file.
    like : path
        An earlier output or preview, whose run is repeated apart from the arguments given here.
    preview, crop : path, tuple of slice
        A sheet of crops to draw, and the rows and columns that it shows.
    report : path
        A PNG, PDF or SVG page to draw.
    scheduler : str or Client
        A Dask scheduler, whose workers restore the tiles.
    psf, mask, truth, progress, workers, **options
        As in `restore`. `mask`, `truth` and `only` may be files.

    Returns
    -------
    Restoration
        Its image is in the source's stored units. For a file too large to hold, it is the target, left on disk.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     restore_file("data/photo.jpg", f"{folder}/sharp.png", "disk:4", method="gd", parameter=2).method
    'gd'
    """
    _check_outputs(target, preview, crop, report)
    given = said(psf=psf, gamma=gamma, dtype=dtype, series=series, mask=mask, truth=truth, like=like, **options)
    with ExitStack() as stack:
        outputs = stack.enter_context(Outputs(overwrite, source, *map(given.get, INPUTS)))
        if target is not None:
            outputs.check(target)
        stack.enter_context(threads.limit(workers))
        (opened, notes), on_cluster = prepare(Path(source), **given), None
        with naming(source):
            output = None if target is None else Target.reserve(outputs, target, opened)
            if preview is not None:
                from .preview import sheet

                draw_preview = sheet(outputs, preview, opened, crop)
        if report is not None:
            from .report import page

            draw_report = page(outputs, report)
        if scheduler is not None:
            from .cluster import connected, run_on

            on_cluster = partial(run_on, stack.enter_context(connected(scheduler)))
        with bar(progress) as advance:
            with naming(source):
                opened, result = identified(opened, Path(source)).completed()
                if preview is not None:
                    draw_preview(opened, result)
            facts = record.about(opened.plan, opened.light) | {"source": str(source), "target": str(target or preview)}
            result = result._with(_of_file=(*result._of_file, *notes), _file=facts | {"clipped": 0.0})
            if output is None:
                return result
            counts = Counter[str]()
            blocks = execute(opened.plan, opened.observation, result._samples, advance, on_cluster, counts)
            image = output.write(Path(source), opened, record.stored(result, opened.light), blocks)
        facts, found = facts | {"clipped": output.store.clipped}, (*result._of_file, *output.store.findings)
        result = result._with(image=image, _set_aside=counts, _file=facts, _of_file=found)
        if report is not None:
            result = result._with(_file=facts | {"methods": result.methods})
        if report is not None and image is not None:
            picture = opened.light.picture
            shown = np.concatenate([image, picture.pixels[..., -1:]], -1) if picture.has_alpha else image
            draw_report(result, picture, Picture(shown, picture.axes, picture.metadata), 1)
        elif report is not None:
            written = stack.enter_context(open_image(outputs.stand_in(output.path)))
            draw_report(result, opened.light.picture, written, output.store.factor)
    if image is not None:
        return result
    with open_image(output.path) as written:
        return result._with(image=written.pixels)


def prepare(path: Path, like: Any = None, truth: Any = None, **given: Any) -> tuple[Source, tuple[Finding, ...]]:
    """A file with the plan so far, and what is to be said of the masks of an earlier run."""
    given |= {name: read_mask(given[name]) for name in given.keys() & {"mask", "only"}}
    source = None if like is None else record.checksum(path)
    earlier = Plan(Settings()) if like is None else like if isinstance(like, Plan) else record.read(like, source, given)
    plan, notes = earlier.carried(source, given), []
    for name in "mask", "only":
        if getattr(earlier.settings, name) is not None and name not in given:
            taken = f"Took --{name} from the record, which is of this same file."
            left = f"The record's --{name} was for another picture, and was left out: give it again if it suits this."
            is_left = getattr(plan.settings, name) is None
            notes.append(Finding("file", None, left if is_left else taken, is_left))
    with open_image(path, series=plan.settings.series) as picture, naming(path):
        light = Light.of(picture, plan.settings.gamma)
        return Source.of(picture, plan.at_depth(light.white, light.scale is not None, given), truth), tuple(notes)


def identified(opened: Source, path: Path) -> Source:
    """With its file's checksum in its plan."""
    return replace(opened, plan=replace(opened.plan, source=opened.plan.source or record.checksum(path)))


def said(**arguments: Any) -> dict[str, Any]:
    """Those that are not left at their defaults."""
    optional = *OF_FILES, *INPUTS, "region", "trail", "axes"
    return {
        name: value
        for name, value in arguments.items()
        if not isinstance(value, _Unsaid) and not (value is None and name in optional and name != "only")
    }


def _check_outputs(target: PathLike | None, preview: PathLike | None, crop: Any, report: PathLike | None) -> None:
    if target is None and preview is None:
        raise DeblurError("there is nothing to write: give an output (-o), or a --preview sheet")
    if target is None and report is not None:
        raise DeblurError("a report is of a whole run: give an output (-o) too, or leave --report out")
    if crop is not None and preview is None:
        raise DeblurError("a crop is what a preview shows: give --preview too, or use --only to restore one part")
