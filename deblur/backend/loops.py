"""Loops that numba compiles. Loading it takes half a second, so that is put off, and a brief command does without."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any

_BRIEF = 300_000  # values; on more, the loops save more time than they take to load

_state = {"lone": False, "wanted": True}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """The loops release the GIL and take a range of work, so that `threads` alone decides what runs in parallel."""

    @cache
    def load() -> Any:
        from ..jit import compiler

        return compiler(error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"})(function)

    @wraps(function)
    def loop(*arguments: Any) -> Any:
        return load()(*arguments)

    return loop


def wanted() -> bool:
    return _state["wanted"]


def expect_one_job() -> None:
    """Say that this process ends after one job, so that no later one would gain from the loops."""
    _state["lone"] = True


@contextmanager
def for_job(values: int) -> Iterator[None]:
    """For a job of a few solves on so many values. Without the loops, its result differs only by rounding."""
    _state["wanted"] = not _state["lone"] or values > _BRIEF
    try:
        yield
    finally:
        _state["wanted"] = True
