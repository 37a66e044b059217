"""Checks on an output's name, made before any work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import DeblurError
from ..io import replacing

PathLike = str | os.PathLike[str]


def claim(target: PathLike, overwrite: bool, *inputs: object) -> Path:
    """`target`, if writing it loses nothing: it is no input, and is new or may be replaced."""
    path = Path(target)
    if any(overlaps(path, source) for source in inputs):
        raise DeblurError(f"{path} is an input, or holds or lies in one, which is never changed: choose another output")
    if os.path.lexists(path) and not overwrite:
        raise DeblurError(f"{path} exists already: choose another name, or give --overwrite to replace it")
    return path


@contextmanager
def reserved(target: PathLike, suffixes: tuple[str, ...], overwrite: bool, *inputs: object) -> Iterator[Path]:
    """A temporary path that becomes `target` on a clean exit. A wrong or taken name is refused on entry."""
    if Path(target).suffix.lower() not in suffixes:
        raise DeblurError(f"cannot write {target}: give a name that ends in one of {', '.join(suffixes)}")
    with replacing(claim(target, overwrite, *inputs)) as temporary:
        yield temporary


def overlaps(path: Path, other: object) -> bool:
    """Whether writing `path` would change what `other` names or lists. A Zarr image is a folder, which may nest."""
    if isinstance(other, list | tuple):
        return any(overlaps(path, each) for each in other)
    if not isinstance(other, str | os.PathLike) or not os.path.exists(other):  # noqa: PTH110 - a spec may be no valid name
        return False
    target, source = Path(os.path.realpath(path)), Path(os.path.realpath(other))
    nested = target in source.parents or source in target.parents
    return nested or (os.path.exists(path) and path.samefile(other))  # noqa: PTH110
