"""Many files into one folder. A bad file is reported, and the rest go on."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DeblurError, unknown
from ..io import SUFFIXES, is_image, open_image
from ..io.faults import writing
from ..kernels import threads
from ..progress import Progress
from ..restoration import psfs
from ..restoration.job import Options, prepare
from .light import Light, as_dtype
from .paths import claim
from .single import in_light, restore_file, scene_of

Record = dict[str, Any]


@dataclass(frozen=True)
class Batch:
    """Each source with its target."""

    pairs: list[tuple[Path, Path]]

    @classmethod
    def into(cls, folder: Path, sources: Sequence[Path], suffix: str | None) -> "Batch":
        """Targets keep their sources' names. A folder among the sources stands for the images in it."""
        if suffix is not None and (suffix := "." + suffix.lower().lstrip(".")) not in SUFFIXES:
            raise unknown("format", suffix, sorted(SUFFIXES))
        if folder.exists() and not folder.is_dir():
            raise DeblurError(f"{folder} is a file, and several inputs need a folder: give a folder as the output")
        if not folder.exists() and folder.suffix.lower() in SUFFIXES:
            raise DeblurError(f"{folder} is named like one image, and this is a batch: give a folder as the output")
        files = list(dict.fromkeys(file for source in sources for file in _images(source)))
        taken: dict[str, Path] = {}
        pairs = [(file, folder / (file.stem + (suffix or file.suffix or ".png"))) for file in files]
        inputs = {file.resolve() for file in files}
        for source, target in pairs:
            if target.resolve() in inputs:
                claim(target, False, target)
            key = unicodedata.normalize("NFC", target.name).casefold()  # many disks cannot tell such names apart
            if taken.setdefault(key, source) != source:
                raise DeblurError(f"{taken[key]} and {source} would both be written to {target}: rename one of them")
        return cls(pairs)

    def begin(self, psf: Any, options: dict[str, Any]) -> None:
        """Refuse what would fail on every file, or lose work, and make the folder."""
        if options.get("report") is not None:
            raise DeblurError("a report is for one file: leave --report out, or restore that file alone")
        with threads.limit(options.get("workers")):
            psfs.given(psf)
        as_dtype(options.get("dtype") or "float32")
        _request(options).check(
            channels=np.size(options.get("parameter") or 0), has_truth=options.get("truth") is not None
        )
        for _, target in self.pairs:
            claim(target, options.get("overwrite", False), psf)
            with writing(target.parent):
                target.parent.mkdir(parents=True, exist_ok=True)

    def held(self, psf: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The PSF and options with the choices for the first readable file made for all.

        That file counts even if it is finished already, so a rerun holds the same values.
        """
        loaded, errors = psfs.given(psf), []
        for source, _ in self.pairs:
            try:
                with open_image(source) as picture, threads.limit(options.get("workers")):
                    light = Light.of(picture, options.get("gamma", "auto"))
                    scene = scene_of(light, loaded, options.get("mask"), options.get("truth"))
                    result = prepare(scene, psf, loaded, in_light(_request(options), light)).result
            except DeblurError as error:
                errors.append(error)
                continue
            if result.parameter is None:
                raise DeblurError(f"no blur was found in {source}, so there is nothing to hold: give the PSF")
            fixed = {"method": result.method, "parameter": result.parameter, "stop": "auto", "region": None}
            return psf if loaded else result.psf, options | fixed
        raise errors[0]

    def run(self, psf: Any, options: dict[str, Any], advance: Progress) -> Iterator[Record | DeblurError]:
        """Each file's record, or its error. With a scheduler, whole files go to the workers, by their paths."""
        scheduler, options = options.get("scheduler"), options | {"scheduler": None}
        if scheduler is None:
            for done, pair in enumerate(self.pairs):
                yield _attempt(pair, psf, options | {"progress": partial(_share, advance, done, len(self.pairs))})
            return
        from .cluster import cluster_faults, connected

        with connected(scheduler) as client:
            work = partial(_attempt_alone, psf=_absolute(psf), options={k: _absolute(v) for k, v in options.items()})
            futures = client.map(work, [(s.absolute(), t.absolute()) for s, t in self.pairs], pure=False)
            for done, future in enumerate(futures, 1):
                with cluster_faults():
                    outcome = future.result()
                advance(done / len(futures))
                yield outcome


_FILE_OPTIONS = {"gamma", "overwrite", "dtype", "report", "scheduler", "mask", "truth", "workers"}


def _request(options: dict[str, Any]) -> Options:
    return Options.of(**{name: options[name] for name in options.keys() - _FILE_OPTIONS})


def _images(source: Path) -> list[Path]:
    if not source.is_dir() or is_image(source):
        return [source]
    found = sorted(p for p in source.iterdir() if (p.suffix.lower() in SUFFIXES or is_image(p)) and p.name[0] != ".")
    if not found:
        raise DeblurError(f"there are no images in {source}: name a folder with files such as .png, .tif or .jpg")
    return found


def _share(advance: Progress, done: int, total: int, share: float) -> None:
    advance((done + share) / total)


def _absolute(value: Any) -> Any:
    """A file's name as a worker in another folder needs it."""
    if isinstance(value, list):
        return list(map(_absolute, value))
    return Path(value).absolute() if isinstance(value, str | Path) and Path(value).is_file() else value


def _attempt(pair: tuple[Path, Path], psf: Any, options: dict[str, Any]) -> Record | DeblurError:
    try:
        return restore_file(*pair, psf, **options).record()
    except DeblurError as error:
        return error


def _attempt_alone(pair: tuple[Path, Path], psf: Any, options: dict[str, Any]) -> Record | DeblurError:
    with threads.alone():
        return _attempt(pair, psf, options)
