"""Compiling loops with numba. The cache on disk saves seconds at start-up, and is never needed."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _OptionalCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Without first loading all that only the compiler needs, which takes twice as long as importing numba."""
        try:
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # numba does not sync its files, and unpickling what a power cut left can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # The disk is full, or a damaged index could not be replaced.
            super().save_overload(sig, data)


def compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator like `numba.njit(cache=True, nogil=True, **options)`, which works where nothing can be written."""

    def decorate(function: Callable[..., Any]) -> Any:
        loop: Any = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # numba found no folder that it may write to.
            loop._cache = _OptionalCache(function)
        return loop

    return decorate
