"""Outputs that lose nothing: they are never an input, and they appear whole and together, or not at all."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..errors import DeblurError
from .faults import write_failure, writing

PathLike = str | os.PathLike[str]


def hidden_name(suffix: str = "") -> str:
    """A new name for something that is still being written."""
    return f".unfinished-{secrets.token_hex(6)}{suffix}"


@dataclass(frozen=True)
class _Claim:
    name: Path  # as the user gave it, for messages
    target: Path  # with links and `..` resolved: the one path that is both checked and written
    temporary: Path
    folder: bool


class Outputs:
    """The files that one job writes. Each is built under a hidden name, and a clean exit puts them all in place.

    `inputs` are the job's arguments. Those that name a file, or list some, are never written to.
    """

    def __init__(self, overwrite: bool, *inputs: object) -> None:
        self.overwrite = overwrite
        self._inputs: set[object] = set()
        self._holders: set[object] = set()  # the folders that they lie in
        self._claims: dict[Path, _Claim] = {}
        self.protect(*inputs)

    def protect(self, *inputs: object) -> None:
        """Take more inputs."""
        for path in (Path(os.path.realpath(each)) for each in _paths(inputs)):
            self._inputs.add(_identity(path))
            self._holders.update(map(_identity, path.parents))

    def would_change_an_input(self, path: PathLike) -> bool:
        """Whether it is one under any name, or holds or lies in one, as Zarr folders can."""
        target = Path(os.path.realpath(path))
        places = [_identity(place) for place in (target, *target.parents)]
        return places[0] in self._holders or not self._inputs.isdisjoint(places)

    def check(self, path: PathLike) -> Path:
        """The resolved path, if writing it would lose nothing: it is no input, and is new or may be replaced."""
        with writing(Path(path)):
            target = Path(os.path.realpath(path))
        self._spare_inputs(path)
        if any(_overlap(target, claim.target) for claim in self._claims.values()):
            raise DeblurError(f"two outputs would both be {path}: give them different names")
        if not self.overwrite and (os.path.lexists(path) or os.path.lexists(target)):
            raise DeblurError(f"{path} exists already: choose another name, or give --overwrite to replace it")
        return target

    def claim(self, path: PathLike, suffixes: Iterable[str] = (), *, folder: bool = False) -> None:
        """Take a name, and make its hidden stand-in now, so that a place that cannot be written costs no work."""
        name, suffixes = Path(path), tuple(suffixes)
        if suffixes and name.suffix.lower() not in suffixes:
            raise DeblurError(f"cannot write {name}: give a name that ends in one of {', '.join(suffixes)}")
        target = self.check(name)
        with writing(name):
            _check_place(target, folder)
            claim = self._claims[name] = _Claim(name, target, target.parent / hidden_name(name.suffix), folder)
            (claim.temporary.mkdir if folder else claim.temporary.touch)()

    def stand_in(self, path: PathLike) -> Path:
        """Where a claimed output lies until the exit. It is beside the output, and has the same suffix."""
        return self._claims[Path(path)].temporary

    @contextmanager
    def writing(self, path: PathLike) -> Iterator[Path]:
        """The stand-in of a claimed output, with failures of the disk reported under the output's own name."""
        try:
            yield self.stand_in(path)
        except OSError as error:
            raise write_failure(Path(path), error) from error

    def _spare_inputs(self, path: PathLike) -> None:
        if self.would_change_an_input(path):
            raise DeblurError(
                f"{path} is an input, or holds or lies in one, which is never changed: choose another output"
            )

    def __enter__(self) -> Self:
        self._token = _open.set((*_open.get(), self))
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        _open.reset(self._token)
        try:
            if kind is None:
                self._land()
        finally:
            for claim in self._claims.values():
                with suppress(OSError):
                    (shutil.rmtree if claim.folder else os.unlink)(claim.temporary)

    def _land(self) -> None:
        """All that is likely to fail is done for every output before the first takes its name."""
        for claim in self._claims.values():
            self._spare_inputs(claim.name)
            with writing(claim.name):
                _prepare(claim, self.overwrite)
        landed: list[str] = []
        for claim in self._claims.values():
            try:
                with writing(claim.name):
                    (_swap_folder if claim.folder else _swap_file)(claim.temporary, claim.target, self.overwrite)
            except DeblurError as error:
                raise DeblurError(f"{error} (but wrote {', '.join(landed)})") if landed else error from None
            landed.append(str(claim.name))


_open: ContextVar[tuple[Outputs, ...]] = ContextVar("outputs", default=())


def also_read(path: Path) -> None:
    """For a reader that opens another file beside the one that it was given: that is an input too."""
    for outputs in _open.get():
        outputs.protect(path)


def is_input(name: PathLike) -> bool:
    """Whether there is a file of this name, or a Zarr folder. Any other folder may share its name with a spec."""
    from .formats import is_image

    return os.path.exists(name) and (not os.path.isdir(name) or is_image(name))  # noqa: PTH110, PTH112 - for any string


def _paths(inputs: Iterable[object]) -> Iterator[PathLike]:
    for each in inputs:
        if isinstance(each, list | tuple):
            yield from _paths(each)
        elif isinstance(each, str | os.PathLike) and is_input(each):
            yield each


def _identity(path: Path) -> object:
    """The same under every name of one file."""
    with suppress(OSError, ValueError):
        if (status := path.stat()).st_ino:  # Some network drives number no file.
            return status.st_dev, status.st_ino
    return path


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one) or _identity(one) == _identity(other)


def _check_place(target: Path, folder: bool) -> None:
    if not target.parent.is_dir():
        raise DeblurError(f"there is no folder {target.parent}; create it first")
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        return
    if not (stat.S_ISDIR if folder else stat.S_ISREG)(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "a file" if stat.S_ISREG(mode) else "a device or pipe"
        raise DeblurError(f"it is {kind}; choose another name")
    if not os.access(target, os.W_OK):
        raise DeblurError("it is read-only; choose another name")


def _appeared() -> DeblurError:
    return DeblurError("something else made it meanwhile; choose another name, or give --overwrite to replace it")


def _prepare(claim: _Claim, overwrite: bool) -> None:
    if not overwrite and os.path.lexists(claim.target):
        raise _appeared()
    _check_place(claim.target, claim.folder)
    if not claim.folder:
        with claim.temporary.open("rb+") as file:
            os.fsync(file.fileno())  # Or a power cut could leave the new name on missing data.
        if claim.target.exists():
            shutil.copymode(claim.target, claim.temporary)


def _swap_file(temporary: Path, target: Path, overwrite: bool) -> None:
    if not overwrite:
        try:
            return os.link(temporary, target)  # Unlike a rename, it fails if the name is taken.
        except FileExistsError:
            raise _appeared() from None
        except OSError:
            pass  # Memory cards have no links. The name was free an instant ago.
    temporary.replace(target)


def _swap_folder(temporary: Path, target: Path, overwrite: bool) -> None:
    """No rename replaces a folder that has content, so the old one steps aside first."""
    old = temporary.with_name(temporary.name.replace("unfinished", "replaced"))
    try:
        if overwrite and target.exists():
            target.rename(old)
        temporary.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(old, ignore_errors=True)


@contextmanager
def replacing(path: PathLike, *, folder: bool = False) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` on a clean exit, and is removed on any other."""
    with Outputs(True) as outputs:
        outputs.claim(path, folder=folder)
        with outputs.writing(path) as temporary:
            yield temporary
