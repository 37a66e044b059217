"""Which files a batch takes, and where each goes."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import DeblurError, unknown
from ..io import SUFFIXES, is_image
from ..io.faults import reading
from ..io.formats import READ_SUFFIXES

# The functions of os.path, unlike Path's, take a looping link or an overlong name for something that is not there.
# ruff: noqa: PTH110, PTH112, PTH114


class Pair(NamedTuple):
    source: Path
    target: Path


@dataclass(frozen=True)
class Listing:
    pairs: list[Pair]
    todo: list[Pair]  # those that are not skipped
    passed_over: list[Path]  # folders that were not looked into
    empty: list[Path]  # folders that were named, and hold no image

    @classmethod
    def of(cls, sources: Sequence[Path], folder: Path, suffix: str | None, recursive: bool, resume: bool) -> "Listing":
        """Targets keep their sources' names. A folder among the sources stands for the images in it."""
        if suffix is not None and (suffix := "." + suffix.lower().lstrip(".")) not in SUFFIXES:
            raise unknown("format", suffix, sorted(SUFFIXES))
        if os.path.exists(folder) and not os.path.isdir(folder):
            raise DeblurError(f"{folder} is a file, and several inputs need a folder: give a folder as the output")
        if not os.path.exists(folder) and folder.suffix.lower() in SUFFIXES:
            raise DeblurError(f"{folder} is named like one image, and this is a batch: give a folder as the output")
        passed_over: list[Path] = []
        found = {source: dict(_walk(source, folder, recursive, passed_over)) for source in sources}
        places = {file: place for files in found.values() for file, place in files.items()}
        if not places:
            cure = (
                "give --recursive" if passed_over and not recursive else "name a folder with files such as .png or .tif"
            )
            raise DeblurError(f"there are no images in {', '.join(map(str, sources))}: {cure}")
        pairs = [Pair(file, place / (file.stem + (suffix or _suffix_for(file)))) for file, place in places.items()]
        pairs = _told_apart(_without_results(pairs) if resume else pairs, renaming=suffix is None)
        todo = [pair for pair in pairs if not (resume and os.path.exists(pair.target)) or _is_itself(pair)]
        return cls(pairs, todo, passed_over, [source for source, files in found.items() if not files])


def is_folder(path: Path) -> bool:
    """A Zarr image is not one."""
    return os.path.isdir(path) and not is_image(path)


def images_in(folder: Path) -> list[Path]:
    """In the order of their names, with 2 before 10, and without those in its folders."""

    def natural(file: Path) -> list[str | int]:
        return [int(part) if k % 2 else part for k, part in enumerate(re.split("([0-9]+)", file.name))]

    return sorted((file for file, _ in _walk(folder, folder, False, [])), key=natural)


def _walk(source: Path, place: Path, recursive: bool, passed_over: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Each image with the folder that it goes to. Hidden names, and the output's own folder, are left out."""
    if not is_folder(source):
        yield source, place
        return
    output, waiting = os.path.realpath(place), [source]
    for folder in waiting:
        if folder != source and not os.access(folder, os.R_OK | os.X_OK):
            passed_over.append(folder)
            continue
        with reading(folder):
            entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
        for entry in entries:
            if not is_folder(entry):
                if entry.suffix.lower() in READ_SUFFIXES or is_image(entry):
                    yield entry, place / folder.relative_to(source)
            elif os.path.realpath(entry) != output:
                (waiting if recursive and not os.path.islink(entry) else passed_over).append(entry)


def _suffix_for(file: Path) -> str:
    """A file's own format, if that can be written."""
    return file.suffix if file.suffix.lower() in SUFFIXES else ".tif" if file.suffix else ".png"


def _key(path: Path) -> str:
    """Many disks cannot tell names apart by letter case, or by how an accent is coded."""
    return unicodedata.normalize("NFC", os.path.join(os.path.realpath(path.parent), path.name)).casefold()  # noqa: PTH118


def _is_itself(pair: Pair) -> bool:
    return os.path.realpath(pair.source) == os.path.realpath(pair.target)


def _longer(pair: Pair) -> Path:
    """The target's name with the source's suffix in it, as in a.czi.tif."""
    return pair.target.with_name(pair.source.name + pair.target.suffix)


def _without_results(pairs: list[Pair]) -> list[Pair]:
    """Where a batch writes into its own folder, what an earlier run made is not a source."""
    made = {_key(name) for pair in pairs if not _is_itself(pair) for name in (pair.target, _longer(pair))}
    return [pair for pair in pairs if not (_is_itself(pair) and _key(pair.source) in made)]


def _told_apart(pairs: list[Pair], renaming: bool) -> list[Pair]:
    """With `renaming`, a file that has to become a TIFF gives way to others of its name."""
    counts = Counter(_key(pair.target) for pair in pairs)
    taken: dict[str, Pair] = {}
    for pair in pairs:
        if renaming and counts[_key(pair.target)] > 1 and pair.source.suffix.lower() not in SUFFIXES:
            pair = Pair(pair.source, _longer(pair))
        if (first := taken.setdefault(_key(pair.target), pair)) != pair:
            cure = "give --skip-existing to resume, or " * (_is_itself(first) or _is_itself(pair))
            raise DeblurError(
                f"{first.source} and {pair.source} would both be written to {pair.target}: {cure}rename one"
            )
    return list(taken.values())
