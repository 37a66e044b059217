"""The one setting for threads, and the pool that obeys it."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import chain, islice, pairwise
from numbers import Integral
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from ..errors import DeblurError

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 1024
_WORTH_SPLITTING = 150_000  # elements; below this, waking a thread costs more than it saves

_workers: ContextVar[int | None] = ContextVar("workers", default=None)


@cache
def _available() -> int:
    """This heeds the affinity mask and a container's CPU quota."""
    import joblib

    return joblib.cpu_count()


def count() -> int:
    """How many threads the calling code may use."""
    return _workers.get() or _available()


@contextmanager
def limit(workers: int | None) -> Iterator[None]:
    """Run the body on `workers` threads, BLAS included. None keeps the present setting."""
    if workers is None:
        yield
        return
    if not isinstance(workers, Integral) or not 1 <= workers <= MAX_WORKERS:
        raise DeblurError(f"workers is {workers!r}: give a whole number from 1 to {MAX_WORKERS}")
    with _setting(int(workers)), threadpool_limits(int(workers)):
        yield


def alone() -> AbstractContextManager[None]:
    """Keep the body on the calling thread, for work that is already one of several side by side."""
    return _setting(1)


@contextmanager
def _setting(workers: int) -> Iterator[None]:
    token = _workers.set(workers)
    try:
        yield
    finally:
        _workers.reset(token)


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, "deblur", initializer=_workers.set, initargs=(1,))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


def stream(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on the pool, in order, with few items and results held at once. Each call runs single-threaded inside."""
    items, workers = iter(items), count()
    first = list(islice(items, 2))
    is_alone, items = len(first) == 1, chain(iter(first), items)
    del first
    if workers == 1 or is_alone:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(_pool(workers).submit(function, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def started(work: Callable[[], Result], now: bool = True) -> Callable[[], Result]:
    """A function that gives the work's result. It begins `now` if there is another thread, and otherwise when asked."""
    return _pool(count()).submit(work).result if now and count() > 1 else work


def ahead(items: Iterator[Item], use: Callable[..., Result]) -> Callable[..., Result]:
    """A function that calls `use(next(items), ...)`. Between calls, another thread works out the next item."""
    if count() == 1:
        return lambda *arguments: use(next(items), *arguments)

    def step() -> Item:
        with alone():
            return next(items)

    pool, context = _pool(count()), copy_context()
    coming = pool.submit(context.run, step)

    def call(*arguments: Any) -> Result:
        nonlocal coming
        result = use(coming.result(), *arguments)
        coming = pool.submit(context.run, step)
        return result

    return call


def split(loop: Callable[..., Any], length: int, size: int, *arguments: Any) -> None:
    """Call `loop(first, last, *arguments)` on ranges that cover `length`; `size` is the work in elements."""
    parts = min(count(), length, 1 + size // _WORTH_SPLITTING)
    if parts <= 1:
        loop(0, length, *arguments)
        return
    mine, *others = pairwise(length * k // parts for k in range(parts + 1))
    futures = [_pool(count()).submit(loop, *span, *arguments) for span in others]
    with alone():
        loop(*mine, *arguments)
    for future in futures:
        future.result()
