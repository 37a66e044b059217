"""Turns whatever goes wrong with a file into one line that names it."""

import errno
import importlib
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from ..errors import DeblurError


def cut_off(detail: str = "") -> DeblurError:
    """The error for a file that does not hold what its header promises."""
    detail = f" ({' '.join(detail.split())[:160]})" if detail else ""
    return DeblurError(f"the file is cut off or damaged{detail}; copy or export it again")


def animation() -> DeblurError:
    return DeblurError("it is an animation; export its frames as PNG files or as a TIFF stack")


def camera_raw() -> DeblurError:
    return DeblurError("it is a camera raw file; develop it to a 16-bit TIFF first")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name `path` in every failure. Codecs raise all kinds of exception on damaged data."""
    try:
        yield
    except Exception as error:
        if isinstance(error, DeblurError):
            cause = str(error)
        elif isinstance(error, FileNotFoundError):
            cause = "there is no such file; check its name and folder"
        elif isinstance(error, MemoryError):
            cause = "there is not enough free memory; crop it, or close other programs"
        elif isinstance(error, OSError) and error.strerror and error.errno != errno.EINVAL:
            cause = error.strerror.lower()
        else:
            cause = str(cut_off(str(error)))
        raise DeblurError(f"cannot read {path}: {cause}") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name `path` in the refusals of a writer and the failures of the disk."""
    try:
        yield
    except DeblurError as error:
        raise DeblurError(f"cannot write {path}: {error}") from error
    except OSError as error:
        raise write_failure(path, error) from error


def write_failure(path: Path, error: OSError) -> DeblurError:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    cause = "the disk is full; free some space or" if full else f"{error.strerror or error};".lower()
    return DeblurError(f"cannot write {path}: {cause} choose another folder")


@contextmanager
def logged(library: str) -> Iterator[list[str]]:
    """Collect what a library logs in this thread, which would otherwise land on the user's terminal."""
    messages: list[str] = []
    thread = threading.get_ident()

    def divert(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            messages.append(record.getMessage())
        return record.thread != thread

    logging.getLogger(library).addFilter(divert)
    try:
        yield messages
    finally:
        logging.getLogger(library).removeFilter(divert)


def optional(module: str, extra: str) -> ModuleType:
    """Import a library that comes with an extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise DeblurError(
            f"this format needs {library}; install deblur with its [{extra}] extra, or: pip install {library}"
        ) from error
