"""Turns whatever goes wrong with a file into one line that names it."""

import errno
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from ..errors import DeblurError
from .quiet import quietly

_CURES = {
    errno.ENOENT: "there is no such file; check its name and folder",
    errno.ELOOP: "it is a link that leads back to itself; remove the link",
    errno.ENAMETOOLONG: "its name is too long for the disk; shorten it",
}


class MissingExtra(DeblurError):
    """A format's library is not installed."""


class Unreadable(DeblurError):
    """A file cannot be read."""


def cut_off(detail: str = "") -> DeblurError:
    """The error for a file that does not hold what its header promises."""
    detail = f" ({' '.join(detail.split())[:160]})" if detail else ""
    return DeblurError(f"the file is cut off or damaged{detail}; copy or export it again")


def animation() -> DeblurError:
    return DeblurError("it is an animation; export its frames as PNG files or as a TIFF stack")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name `path` in every failure. Codecs raise all kinds of exception on damaged data."""
    try:
        with quietly():
            yield
    except Unreadable:
        raise
    except Exception as error:
        if isinstance(error, DeblurError):
            cause = str(error)
        elif isinstance(error, MemoryError):
            cause = "there is not enough free memory; crop it, or close other programs"
        elif isinstance(error, OSError) and error.strerror and error.errno != errno.EINVAL:
            cause = _CURES.get(error.errno or 0, f"{error.strerror.lower()}; check the file and its folder")
        else:
            cause = str(cut_off(str(error)))
        kind = MissingExtra if isinstance(error, MissingExtra) else Unreadable
        raise kind(f"cannot read {path}: {cause}") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` in the refusals of a writer, the failures of the disk, and a library's objections to metadata."""
    try:
        with quietly():
            yield
    except DeblurError as error:
        raise type(error)(f"cannot write {path}: {error}") from error
    except OSError as error:
        raise write_failure(path, error) from error
    except MemoryError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:160]
        raise DeblurError(f"cannot write {path}: {cause}; choose another name or format") from error


def write_failure(path: Path | str, error: OSError) -> DeblurError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        cause = "the disk is full; free some space or choose another folder"
    elif error.errno in (errno.ELOOP, errno.ENAMETOOLONG):
        cause = _CURES[error.errno]
    else:
        cause = f"{error.strerror or error}; choose another folder".lower()
    return DeblurError(f"cannot write {path}: {cause}")


def optional(module: str, extra: str) -> ModuleType:
    """Import a library that comes with an extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise MissingExtra(
            f'this format needs {library}; install it with: pip install "deblur-images[{extra}]"'
        ) from error
