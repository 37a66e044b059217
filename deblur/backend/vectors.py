"""Element-wise steps, in place, on arrays of one shape and type. NumPy's must be contiguous, and allocate nothing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import threads
from .arrays import Array, fast_path, namespace
from .loops import compiled

_CHUNK = 4096


def fused(loop: Callable[..., None]) -> Callable[..., None]:
    """An element-wise loop, compiled and run on each thread's share of the arrays. Scalars go to every share."""
    loop = compiled(loop)

    def run(*arguments: Any) -> None:
        flat = [a.reshape(-1) if isinstance(a, np.ndarray) else arguments[0].dtype.type(a) for a in arguments]
        threads.split(lambda i, j: loop(*(a[i:j] if a.ndim else a for a in flat)), flat[0].size, flat[0].size // 2)

    return run


@compiled
def _chunk_sums(first: int, last: int, a: np.ndarray, b: np.ndarray, sums: np.ndarray) -> None:
    for chunk in range(first, last):
        u, v = a[chunk * _CHUNK : (chunk + 1) * _CHUNK], b[chunk * _CHUNK : (chunk + 1) * _CHUNK]
        total = 0.0
        for i in range(u.size):
            total += np.float64(u[i]) * v[i]
        sums[chunk] = total


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    """Summed in fixed chunks, so that the number of threads cannot change it."""
    sums = np.empty(-(-a.size // _CHUNK))
    threads.split(_chunk_sums, sums.size, a.size // 4, a.ravel(), b.astype(a.dtype, copy=False).ravel(), sums)
    return float(sums.sum())


@fast_path(_dot)
def dot(a: Array, b: Array) -> float:
    return float(namespace(a).sum(a * b))


def norm(a: Array) -> float:
    return dot(a, a) ** 0.5


@fused
def _mix(y: np.ndarray, keep: float, x: np.ndarray, add: float) -> None:
    for i in range(y.size):
        y[i] = keep * y[i] + add * x[i]


@fast_path(_mix)
def mix(y: Array, keep: float, x: Array, add: float) -> None:
    y[...] = keep * y + add * x


@fused
def _count_ratio(out: np.ndarray, counts: np.ndarray, predicted: np.ndarray, shift: float, tiny: float) -> None:
    for i in range(out.size):
        out[i] = counts[i] / max(predicted[i] + shift, tiny)


@fast_path(_count_ratio)
def count_ratio(out: Array, counts: Array, predicted: Array, shift: float, tiny: float) -> None:
    """Richardson-Lucy's ratio of shifted counts to their shifted prediction."""
    out[...] = counts / namespace(out).clip(predicted + shift, tiny, None)


@fused
def _count_update(x: np.ndarray, back: np.ndarray, reciprocal: np.ndarray, tiny: float) -> None:
    for i in range(x.size):
        if reciprocal[i] > 0:
            x[i] = max(x[i] * back[i] * reciprocal[i], tiny)


@fast_path(_count_update)
def count_update(x: Array, back: Array, reciprocal: Array, tiny: float) -> None:
    """Richardson-Lucy's multiplicative step. The floor lets a dark pixel recover, and keeps denormals out."""
    xp = namespace(x)
    x[...] = xp.where(reciprocal > 0, xp.clip(x * back * reciprocal, tiny, None), x)


@fused
def _count_extrapolate(x: np.ndarray, previous: np.ndarray, momentum: float) -> None:
    for i in range(x.size):
        previous[i], x[i] = x[i], max(x[i] + momentum * (x[i] - previous[i]), x[i] / np.float32(2))


@fast_path(_count_extrapolate)
def count_extrapolate(x: Array, previous: Array, momentum: float) -> None:
    """Carry on in the direction of the last step, but never more than half the way down to zero."""
    ahead = namespace(x).maximum(x + momentum * (x - previous), x / 2)
    previous[...] = x
    x[...] = ahead
