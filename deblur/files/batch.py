"""Many files into one folder. A file that fails, in any way, is reported, and the rest go on."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np

from ..backend import threads
from ..errors import DeblurError, unexpected
from ..io import Outputs, open_image, records
from ..io.faults import writing
from ..io.outputs import is_input
from ..pipeline import Plan, Restoration, psfs
from ..pipeline.assess import doubts
from ..progress import Progress
from ..psf.optics import Incomplete
from ..settings import Settings
from . import record
from .light import as_gamma
from .listing import Listing, Pair
from .single import INPUTS, identified, prepare, restore_file, said
from .source import naming, read_mask
from .store import as_dtype

Outcome = dict[str, Any] | DeblurError  # a file's record, or why there is none
Result = TypeVar("Result")

_OF_THE_RUN = {"overwrite", "scheduler", "workers"}
# A plan keeps these to its own picture, or to those in its units. As flags, they are for every file.
_OF_EACH_FILE = {"mask", "only", "series", "truth", "noise", "saturation", "offset", "parameter"}


def begin(listing: Listing, options: dict[str, Any], hold: bool) -> set[str]:
    """Refuse what would fail on every file, or lose work, and make the folders. Gives the PSF's own warnings."""
    for name in "report", "preview", "crop":
        if options.get(name) is not None:
            raise DeblurError(f"a {name} is for one file: leave --{name} out, or restore that file alone")
    given, like, blur = _given(options, "like", "truth"), options.get("like"), None
    if like is not None and hold:
        raise DeblurError("--like holds the choices of its file already: leave --hold out")
    settings = (Plan(Settings()) if like is None else record.read(like, None, given)).carried(None, given).effective
    with threads.limit(options.get("workers")), suppress(Incomplete):  # Each file may give the rest of a spec.
        blur = psfs.given(settings.psf)
    as_dtype(settings.dtype or "float32")
    as_gamma(settings.gamma)
    for name in "mask", "truth", "only":
        read_mask(options.get(name))
    settings.check(np.size(settings.parameter or 0), has_truth=options.get("truth") is not None)
    clashes = _clashes(listing, options)
    if len(clashes) == len(listing.pairs):
        raise next(iter(clashes.values()))
    for pair in listing.todo:
        if pair not in clashes and os.path.lexists(pair.target) and not options.get("overwrite"):
            cure = "give --skip-existing to pass over what is finished, or --overwrite to replace it"
            raise DeblurError(f"{pair.target} exists already: {cure}")
    for folder in {pair.target.parent for pair in listing.todo}:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
    return {finding.text for finding in doubts(blur)} if blur else set()


def run(listing: Listing, options: dict[str, Any], hold: bool, advance: Progress) -> Iterator[tuple[Pair, Outcome]]:
    """Each file's outcome, in order. With a scheduler, whole files go to the workers, by their paths."""
    clashes, scheduler = _clashes(listing, options), options.get("scheduler")
    yield from clashes.items()
    if not (pairs := [pair for pair in listing.todo if pair not in clashes]):
        return
    if hold:
        kept = {name: options[name] for name in options.keys() & (_OF_THE_RUN | _OF_EACH_FILE)}
        options = kept | {"like": _held(listing, options)}
    if scheduler is not None:
        from .cluster import WorkerDied, outcomes

        absolute = {name: _absolute(options[name]) for name in options.keys() & {*INPUTS}}
        work = partial(_elsewhere, Path.cwd(), options | absolute | {"scheduler": None})
        for done, (pair, outcome) in enumerate(zip(pairs, outcomes(scheduler, work, pairs), strict=True), 1):
            advance(done / len(pairs))
            yield pair, DeblurError(f"{pair.source}: {outcome}") if isinstance(outcome, WorkerDied) else outcome
        return
    for done, pair in enumerate(pairs):
        yield (
            pair,
            _attempt(pair, options | {"progress": lambda share, done=done: advance((done + share) / len(pairs))}),
        )


def _held(listing: Listing, options: dict[str, Any]) -> Plan:
    """That of the first file with something to restore. It may be finished already, so a rerun holds the same."""
    errors, plans = [], []
    for pair in listing.pairs:
        result = _guarded(pair, partial(_planned, pair.source, options))
        if isinstance(result, DeblurError):
            errors.append(result)
        elif result.parameter is not None:
            if not {"flat", "little-gain"} & {finding.code for finding in result.findings}:
                return result._plan
            plans.append(result._plan)
    if plans:
        return plans[0]
    if len(errors) == len(listing.pairs):
        raise errors[0]
    raise DeblurError("no blur was found in any file, so there is nothing to hold: give the PSF, or leave --hold out")


def _planned(path: Path, options: dict[str, Any]) -> Restoration:
    with threads.limit(options.get("workers")), naming(path):
        return identified(prepare(path, **_given(options))[0], path).completed()[1]


def _given(options: dict[str, Any], *without: str) -> dict[str, Any]:
    return {name: value for name, value in said(**options).items() if name not in {*_OF_THE_RUN, *without}}


def _clashes(listing: Listing, options: dict[str, Any]) -> dict[Pair, DeblurError]:
    """The files whose target is, under any name, an input of this batch or lies in one."""
    outputs = Outputs(True, [pair.source for pair in listing.pairs], *map(options.get, INPUTS))
    return {
        pair: DeblurError(f"{pair.target} is an input, which is never changed: choose another folder or --format")
        for pair in listing.todo
        if outputs.would_change_an_input(pair.target)
    }


def _guarded(pair: Pair, work: Callable[[], Result]) -> Result | DeblurError:
    try:
        return work()
    except DeblurError as error:
        return error
    except Exception as error:
        return DeblurError(f"{pair.source}: {unexpected(error)}")


def _attempt(pair: Pair, options: dict[str, Any]) -> Outcome:
    return _guarded(pair, lambda: restore_file(*pair, **options).record())


def _absolute(value: Any) -> Any:
    """A file's name as a worker in another folder needs it."""
    if isinstance(value, list):
        return list(map(_absolute, value))
    return Path(value).absolute() if isinstance(value, str | Path) and is_input(value) else value


def _elsewhere(folder: Path, options: dict[str, Any], pair: Pair) -> Outcome:
    """On a worker, under the names that the user gave in this folder.

    Dask runs a task again if its worker dies. An output that the first run finished stays, and only its record is due.
    """
    source, target = folder / pair.source, folder / pair.target
    with threads.alone(), TemporaryDirectory() as scratch:
        is_done = not options.get("overwrite") and _is_made_from(target, source)
        outcome = _attempt(Pair(source, Path(scratch, target.name) if is_done else target), options)
    if isinstance(outcome, DeblurError):
        return outcome
    return outcome | {"source": str(pair.source), "target": str(pair.target)}


def _is_made_from(target: Path, source: Path) -> bool:
    with suppress(DeblurError), open_image(target) as picture:
        held = picture.metadata.get(records.KEY, {})
        return held.get("source_sha256") == record.checksum(source) and "preview" not in held
    return False
