"""Outputs that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import DeblurError
from .faults import write_failure, writing


@contextmanager
def replacing(path: str | os.PathLike[str], *, folder: bool = False) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` on a clean exit, and is removed on any other.

    It lies beside `path`, is hidden and has the same suffix. It is made on entry, so a place that cannot
    be written is refused before any work. With `folder`, both are folders.
    """
    path = Path(path)
    target = Path(os.path.realpath(path))  # A link stays a link.
    temporary = target.parent / f".unfinished-{secrets.token_hex(6)}{path.suffix}"
    try:
        with writing(path):
            _check(target, folder)
            (temporary.mkdir if folder else temporary.touch)()
        try:
            yield temporary
            (_swap_folder if folder else _swap_file)(temporary, target)
        except OSError as error:
            raise write_failure(path, error) from error
    finally:
        if os.path.lexists(temporary):
            (shutil.rmtree if folder else os.unlink)(temporary)


def _check(target: Path, folder: bool) -> None:
    if not target.parent.is_dir():
        raise DeblurError(f"there is no folder {target.parent}; create it first")
    if not target.exists():
        return
    if not (target.is_dir() if folder else target.is_file()):
        kind = "a folder" if target.is_dir() else "a file" if target.is_file() else "a device or pipe"
        raise DeblurError(f"it is {kind}; choose another name")
    if not os.access(target, os.W_OK):
        raise DeblurError("it is read-only; choose another name")


def _swap_file(temporary: Path, target: Path) -> None:
    with temporary.open("rb+") as file:
        os.fsync(file.fileno())  # Or a power cut could leave the new name on missing data.
    if target.exists():
        shutil.copymode(target, temporary)
    temporary.replace(target)


def _swap_folder(temporary: Path, target: Path) -> None:
    """No rename replaces a folder that has content, so the old one steps aside first."""
    old = temporary.with_name(temporary.name.replace("unfinished", "replaced"))
    try:
        if target.exists():
            target.rename(old)
        temporary.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(old, ignore_errors=True)
