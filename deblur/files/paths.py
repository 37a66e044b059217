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
    if not os.path.lexists(path):
        return path
    if any(same(path, source) for source in inputs):
        raise DeblurError(f"{path} is an input, and inputs are never changed: choose another name for the output")
    if not overwrite:
        raise DeblurError(f"{path} exists already: choose another name, or give --overwrite to replace it")
    return path


@contextmanager
def reserved(target: PathLike, suffixes: tuple[str, ...], overwrite: bool, *inputs: object) -> Iterator[Path]:
    """A temporary path that becomes `target` on a clean exit. A wrong or taken name is refused on entry."""
    if Path(target).suffix.lower() not in suffixes:
        raise DeblurError(f"cannot write {target}: give a name that ends in one of {', '.join(suffixes)}")
    with replacing(claim(target, overwrite, *inputs)) as temporary:
        yield temporary


def same(path: Path, other: object) -> bool:
    """Whether `other` is, or lists, a name of the file at `path`."""
    if isinstance(other, list | tuple):
        return any(same(path, each) for each in other)
    return isinstance(other, str | os.PathLike) and all(map(os.path.exists, (path, other))) and path.samefile(other)
