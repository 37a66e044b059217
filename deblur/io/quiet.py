"""Keeps libraries' complaints about a file off the user's terminal, and leaves other threads' alone.

`warnings.catch_warnings` would silence every thread, and two threads that use it can leave it on for good.
"""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast

_LOGGERS = "tifffile", "imagecodecs", "liffile", "netpbmfile"


class _Hush:
    """A filter for both `warnings` and `logging`. It is in place only while some thread asks for it."""

    def __init__(self) -> None:
        self.threads: list[int] = []
        self.lock = threading.Lock()
        self.entry = "ignore", self, Warning, None, 0  # `self` stands where the pattern for the message would

    def match(self, message: object) -> bool:
        return threading.get_ident() in self.threads

    def filter(self, record: logging.LogRecord) -> bool:
        return not self.match(record)

    def enter(self) -> None:
        with self.lock:
            if not self.threads:
                self.filters = cast(list[Any], warnings.filters)
                self.filters.insert(0, self.entry)
                for name in _LOGGERS:
                    logging.getLogger(name).addFilter(self)
            self.threads.append(threading.get_ident())

    def leave(self) -> None:
        with self.lock:
            self.threads.remove(threading.get_ident())
            if not self.threads:
                with suppress(ValueError):  # The host program has reset its filters.
                    self.filters.remove(self.entry)
                for name in _LOGGERS:
                    logging.getLogger(name).removeFilter(self)


_HUSH = _Hush()


@contextmanager
def quietly() -> Iterator[None]:
    """Drop what this thread's libraries warn of or log. Whatever matters about a file, the readers check themselves."""
    _HUSH.enter()
    try:
        yield
    finally:
        _HUSH.leave()
