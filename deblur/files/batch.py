"""Many files into one folder. A file that fails, in any way, is reported, and the rest go on."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..backend import threads
from ..errors import DeblurError, unexpected
from ..io import Outputs, open_image
from ..io.faults import writing
from ..io.files import move_image
from ..io.outputs import hidden_name
from ..pipeline import Restoration, psfs
from ..progress import Progress
from ..psf.optics import Incomplete
from ..settings import Settings
from .light import as_gamma
from .listing import Listing, Pair
from .repeat import Repeat
from .single import restore_file, said
from .source import Source, naming, read_mask
from .store import as_dtype

Outcome = dict[str, Any] | DeblurError  # a file's record, or why there is none
Result = TypeVar("Result")

_FILE_OPTIONS = {"gamma", "overwrite", "dtype", "series", "report", "scheduler", "mask", "truth", "workers"}
_FILE_OPTIONS |= {"like", "preview", "crop"}


def begin(listing: Listing, psf: Any, options: dict[str, Any]) -> set[str]:
    """Refuse what would fail on every file, or lose work, and make the folders. Gives the PSF's own warnings."""
    for name in "report", "preview", "crop":
        if options.get(name) is not None:
            raise DeblurError(f"a {name} is for one file: leave --{name} out, or restore that file alone")
    if options.get("like") is not None:
        options = Repeat.of(options["like"], said(psf=psf, **options)).arguments | options
        options.pop("psf", None)
    loaded = []
    with threads.limit(options.get("workers")), suppress(Incomplete):  # Each file may give the rest of a spec.
        loaded = psfs.given(psf)
    as_dtype(options.get("dtype") or "float32")
    as_gamma(options.get("gamma", "auto"))
    for name in "mask", "truth", "only":
        read_mask(options.get(name))
    _settings(options).check(np.size(options.get("parameter") or 0), has_truth=options.get("truth") is not None)
    clashes = _clashes(listing)
    if len(clashes) == len(listing.pairs):
        raise next(iter(clashes.values()))
    for pair in listing.todo:
        if pair not in clashes and os.path.lexists(pair.target) and not options.get("overwrite"):
            cure = "give --skip-existing to pass over what is finished, or --overwrite to replace it"
            raise DeblurError(f"{pair.target} exists already: {cure}")
    for folder in {pair.target.parent for pair in listing.todo}:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
    return {warning for each in loaded for warning in each.warnings}


def held(listing: Listing, psf: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The PSF and options with the choices for the first readable file made for all.

    That file counts even if it is finished already, so a rerun holds the same values.
    """
    if options.get("like") is not None:
        raise DeblurError("--like holds the choices of its file already: leave --hold out")
    errors = []
    for pair in listing.pairs:
        chosen = _guarded(pair, partial(_choose, pair.source, psf, options))
        if isinstance(chosen, DeblurError):
            errors.append(chosen)
            continue
        result, gamma = chosen
        if result.parameter is None:
            raise DeblurError(f"no blur was found in {pair.source}, so there is nothing to hold: give the PSF")
        fixed = {"method": result.method, "parameter": result.parameter, "stop": "auto", "gamma": gamma}
        fixed |= {"region": None, "trail": None, "only": result.only}
        return result.psf if psfs.is_auto(psf) or result._changed_psf else psf, options | fixed
    raise errors[0]


def run(listing: Listing, psf: Any, options: dict[str, Any], advance: Progress) -> Iterator[tuple[Pair, Outcome]]:
    """Each file's outcome, in order. With a scheduler, whole files go to the workers, by their paths."""
    clashes, scheduler, options = _clashes(listing), options.get("scheduler"), options | {"scheduler": None}
    yield from clashes.items()
    pairs = [pair for pair in listing.todo if pair not in clashes]
    if scheduler is not None and pairs:
        yield from _on_cluster(scheduler, pairs, psf, options, advance)
        return
    for done, pair in enumerate(pairs):
        yield pair, _attempt(pair, psf, options | {"progress": partial(_share, advance, done, len(pairs))})


def _clashes(listing: Listing) -> dict[Pair, DeblurError]:
    """The files whose target is, under any name, a source of this batch or lies in one."""
    sources = {_identity(pair.source) for pair in listing.pairs} - {None}
    return {
        pair: DeblurError(f"{pair.target} is an input, which is never changed: choose another folder or --format")
        for pair in listing.todo
        for target in [Path(os.path.realpath(pair.target))]
        if any(_identity(place) in sources for place in (target, *target.parents))
    }


def _identity(path: Path) -> tuple[int, int | str] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino or os.path.realpath(path)  # Some network drives number no file.
    return None


def _settings(options: dict[str, Any]) -> Settings:
    return Settings.of(**{name: options[name] for name in options.keys() - _FILE_OPTIONS})


def _choose(path: Path, psf: Any, options: dict[str, Any]) -> tuple[Restoration, str | float]:
    with open_image(path, series=options.get("series")) as picture, threads.limit(options.get("workers")), naming(path):
        settings, gamma = _settings(options), options.get("gamma", "auto")
        opened = Source.of(picture, psf, gamma, options.get("mask"), options.get("truth"), settings).estimated(settings)
        return opened.completed(opened.restorer(settings).result()), opened.gamma


def _share(advance: Progress, done: int, total: int, share: float) -> None:
    advance((done + share) / total)


def _guarded(pair: Pair, work: Callable[[], Result]) -> Result | DeblurError:
    try:
        return work()
    except DeblurError as error:
        return error
    except Exception as error:
        return DeblurError(f"{pair.source}: {unexpected(error)}")


def _attempt(pair: Pair, psf: Any, options: dict[str, Any]) -> Outcome:
    return _guarded(pair, lambda: restore_file(*pair, psf, **options).record())


def _on_cluster(
    scheduler: Any, pairs: list[Pair], psf: Any, options: dict[str, Any], advance: Progress
) -> Iterator[tuple[Pair, Outcome]]:
    """Dask may run a task twice. So each run writes to a hidden folder of its own, and this process moves the file."""
    from distributed import as_completed

    from .cluster import WorkerDied, cluster_faults, connected

    with connected(scheduler) as client:
        staging = (pairs[0].target.parent / hidden_name()).absolute()
        with writing(staging.parent):
            staging.mkdir()
        files = {name: _absolute(options.get(name)) for name in ("mask", "truth", "only", "like") if name in options}
        work = partial(_staged, staging, _absolute(psf), options | files)
        futures = client.map(work, [(pair.source.absolute(), pair.target.name) for pair in pairs], pure=False)
        waiting, outcomes = {future.key: pair for future, pair in zip(futures, pairs, strict=True)}, {}
        try:
            for done, future in enumerate(as_completed(futures, loop=client.loop), 1):
                pair = waiting[future.key]
                try:
                    with cluster_faults():
                        used, outcome = future.result()
                    outcome = _guarded(pair, partial(_landed, pair, used, outcome, psf, options))
                except WorkerDied as error:
                    outcome = DeblurError(f"{pair.source}: {error}")
                outcomes[future.key] = outcome
                advance(done / len(pairs))
                while futures and futures[0].key in outcomes:
                    key = futures.pop(0).key
                    yield waiting[key], outcomes.pop(key)
        finally:
            with suppress(Exception):  # The scheduler may be gone.
                client.cancel(futures)
            shutil.rmtree(staging, ignore_errors=True)


def _absolute(value: Any) -> Any:
    """A file's name as a worker in another folder needs it."""
    if isinstance(value, list):
        return list(map(_absolute, value))
    return Path(value).absolute() if isinstance(value, str | Path) and os.path.exists(value) else value  # noqa: PTH110


def _staged(staging: Path, psf: Any, options: dict[str, Any], task: tuple[Path, str]) -> tuple[Pair, Outcome]:
    """On a worker: the paths that it used, and the outcome."""
    source, name = task
    try:
        pair = Pair(source, Path(tempfile.mkdtemp(dir=staging), name))
    except OSError:
        cause = (
            f"a worker cannot write in {staging.parent}: give the workers the same folders, and leave to write there"
        )
        return Pair(source, staging / name), DeblurError(cause)
    with threads.alone():
        return pair, _attempt(pair, psf, options)


def _landed(pair: Pair, used: Pair, outcome: Outcome, psf: Any, options: dict[str, Any]) -> Outcome:
    """A worker's outcome under the user's names, with its image moved into place."""
    if isinstance(outcome, DeblurError):
        message = str(outcome).replace(str(used.target), str(pair.target)).replace(str(used.source), str(pair.source))
        return type(outcome)(message)
    with Outputs(
        options.get("overwrite", False), pair.source, psf, *map(options.get, ("mask", "truth", "only", "like"))
    ) as outputs:
        move_image(outputs, pair.target, used.target)
    return outcome | {"source": str(pair.source), "target": str(pair.target)}
