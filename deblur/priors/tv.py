"""Isotropic total variation (Rudin, Osher and Fatemi 1992), with the colours of a pixel in one norm."""

from functools import cached_property

import numpy as np

from ..backend import splitting, threads
from ..backend.arrays import Array, copied, fast_path, like, namespace, real_type, to_host
from ..errors import DeblurError
from ..operators.differences import gradient, gradient_adjoint
from ..problem import Problem

#: The best weight grows as this power of the noise, with both as shares of the contrast.
EXPONENT = 1.6
_THRESHOLD = 0.05  # as a share of the contrast. It sets how fast the steps converge, not where to.


class _Limits:
    """Only differences between two pixels of the image carry a penalty, and none on the rest of the solver's grid."""

    def __init__(self, shape: tuple[int, ...], wraps: bool, field: Array) -> None:
        #: For each direction, the (z, y, x) before which they do.
        self.ends = np.array((1, 1, *shape)[-3:]) - (not wraps) * np.eye(3, dtype=int)[::-1]
        self._field = field

    @cached_property
    def counted(self) -> Array:
        """The same as ones and zeros, by which a field of differences can be multiplied."""
        counted = np.zeros((self._field.shape[0], 1, 1, *self._field.shape[3:]), real_type(self._field))
        for direction, ends in zip(counted, self.ends, strict=False):
            direction[..., *map(slice, ends)] = 1
        return like(self._field, counted)


class TotalVariation:
    order = 1

    def __init__(self, x: Array, problem: Problem) -> None:
        shape, xp = problem.operator.shape, namespace(x)
        if len(shape) > 3:
            raise DeblurError(f"total variation takes up to 3 axes, and the PSF has {len(shape)}: use 'cgls' or 'rl'")
        self.threshold = _THRESHOLD * problem.statistics.scale / problem.operator.norm
        colours = problem.statistics.colours
        self.layout = x.shape[0] // colours, colours, *(1, 1, *x.shape[1:])[-3:]
        # From any other start, the step where the grid's opposite edges meet would ring into the image.
        self.state = gradient(xp.reshape(x, self.layout), len(shape))
        self.target, self.limits = copied(self.state), _Limits(shape, problem.wraps, self.state)
        self.out = xp.empty(self.layout, dtype=x.dtype, device=x.device)

    def step(self, x: Array, relax: float) -> Array:
        xp = namespace(x)
        _shrink(xp.reshape(x, self.layout), self.state, self.target, self.limits, self.threshold, relax, self.out)
        return xp.reshape(self.out, x.shape)


def variation(x: Array, colours: int) -> float:
    x = to_host(x)
    squares = np.zeros_like(x)
    for axis in range(1, x.ndim):
        squares[(slice(None),) * axis + (slice(-1),)] += np.diff(x, axis=axis) ** 2
    return float(np.sqrt(squares.reshape(-1, colours, x[0].size).sum(1)).sum())


def _loops(x: Array, state: Array, target: Array, limits: _Limits, threshold: float, relax: float, out: Array) -> None:
    rows, real = x.size // (x.shape[1] * x.shape[-1]), x.dtype.type
    threads.split(splitting.shrink_gradient, rows, x.size, x, state, target, limits.ends, real(threshold), real(relax))
    threads.split(splitting.gradient_adjoint, rows, x.size, target, out)


@fast_path(_loops)
def _shrink(x: Array, state: Array, target: Array, limits: _Limits, threshold: float, relax: float, out: Array) -> None:
    """Images are (groups, colours, z, y, x)."""
    xp = namespace(x)
    state *= 1 - relax / 2
    state += relax * (gradient(x, state.shape[0]) - target / 2)
    penalised = state * limits.counted
    length = xp.sqrt(xp.sum(penalised * penalised, axis=(0, 2), keepdims=True))
    penalised *= 2 * threshold / xp.clip(length, threshold, None)
    target[...] = state - penalised
    out[...] = gradient_adjoint(target)
