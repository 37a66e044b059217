"""Compiling loops with numba. The cache on disk saves seconds at start-up, and is never needed."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _OptionalCache(FunctionCache):
    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # The disk is full.
            super().save_overload(sig, data)


def compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator like `numba.njit(cache=True, nogil=True, **options)`, which works where nothing can be written."""

    def decorate(function: Callable[..., Any]) -> Any:
        loop: Any = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # numba found no folder that it may write to.
            loop._cache = _OptionalCache(function)
        return loop

    return decorate
