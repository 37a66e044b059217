"""Fused element-wise steps on contiguous arrays of one shape and type. None allocates an array of that size."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import compiled, threads

_CHUNK = 4096


def dot(a: np.ndarray, b: np.ndarray) -> float:
    """The inner product, summed in fixed chunks so that the number of threads cannot change it."""
    sums = np.empty(-(-a.size // _CHUNK))
    threads.split(_dot, sums.size, a.size // 4, a.ravel(), b.astype(a.dtype, copy=False).ravel(), sums)
    return float(sums.sum())


def norm(a: np.ndarray) -> float:
    return dot(a, a) ** 0.5


def mix(keep: float, y: np.ndarray, add: float, x: np.ndarray) -> None:
    """y <- keep * y + add * x."""
    run(_mix, y, x, y.dtype.type(keep), y.dtype.type(add))


def run(loop: Callable[..., None], *arguments: np.ndarray | np.generic) -> None:
    """Call an element-wise `loop` on each thread's share of the arrays; scalars go to every share."""
    flat: list[Any] = [a.reshape(-1) if isinstance(a, np.ndarray) else a for a in arguments]

    def share(first: int, last: int) -> None:
        loop(*(a[first:last] if a.ndim else a for a in flat))

    threads.split(share, flat[0].size, flat[0].size // 2)


@compiled
def _dot(first: int, last: int, a: np.ndarray, b: np.ndarray, sums: np.ndarray) -> None:
    for chunk in range(first, last):
        u, v = a[chunk * _CHUNK : (chunk + 1) * _CHUNK], b[chunk * _CHUNK : (chunk + 1) * _CHUNK]
        total = 0.0
        for i in range(u.size):
            total += np.float64(u[i]) * v[i]
        sums[chunk] = total


@compiled
def _mix(y: np.ndarray, x: np.ndarray, keep: float, add: float) -> None:
    for i in range(y.size):
        y[i] = keep * y[i] + add * x[i]


@compiled
def count_ratio(out: np.ndarray, counts: np.ndarray, predicted: np.ndarray, shift: float, tiny: float) -> None:
    """Richardson-Lucy's ratio of shifted counts to their shifted prediction."""
    for i in range(out.size):
        out[i] = counts[i] / max(predicted[i] + shift, tiny)


@compiled
def count_update(x: np.ndarray, back: np.ndarray, reciprocal: np.ndarray, tiny: float) -> None:
    """Richardson-Lucy's multiplicative step. The floor lets a dark pixel recover, and keeps denormals out."""
    for i in range(x.size):
        if reciprocal[i] > 0:
            x[i] = max(x[i] * back[i] * reciprocal[i], tiny)


@compiled
def count_extrapolate(x: np.ndarray, previous: np.ndarray, momentum: float) -> None:
    """Carry on in the direction of the last step, but never more than half the way down to zero."""
    for i in range(x.size):
        previous[i], x[i] = x[i], max(x[i] + momentum * (x[i] - previous[i]), x[i] / np.float32(2))
