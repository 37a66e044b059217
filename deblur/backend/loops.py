"""Loops that numba compiles. It is loaded when the first of them runs."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any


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
