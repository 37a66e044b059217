"""Isotropic total variation (Rudin, Osher and Fatemi 1992), with the colours of a pixel in one norm."""

import numpy as np

from ..backend import splitting, threads
from ..backend.arrays import Array, fast_path, like, namespace, to_host
from ..errors import DeblurError
from ..operators.differences import gradient, gradient_adjoint
from ..problem import Problem

#: The best weight grows as this power of the noise, with both as shares of the contrast.
EXPONENT = 1.6
_THRESHOLD = 0.05  # as a share of the contrast. It sets how fast the steps converge, not where to.


class TotalVariation:
    order = 1

    def __init__(self, x: Array, problem: Problem) -> None:
        shape, xp = problem.operator.shape, namespace(x)
        if len(shape) > 3:
            raise DeblurError(f"total variation takes up to 3 axes, and the PSF has {len(shape)}: use 'cgls' or 'rl'")
        self.threshold = _THRESHOLD * problem.traits.scale / problem.operator.norm
        colours = problem.traits.colours
        self.layout = x.shape[0] // colours, colours, *(1, 1, *x.shape[1:])[-3:]
        self.state, self.target = (xp.zeros((len(shape), *self.layout), dtype=x.dtype, device=x.device) for _ in "st")
        self.limits = np.array((1, 1, *shape)[:-4:-1]) - (not problem.wraps)
        self.pull = xp.empty(self.layout, dtype=x.dtype, device=x.device)

    def step(self, x: Array, relax: float) -> Array:
        xp = namespace(x)
        _shrink(xp.reshape(x, self.layout), self.state, self.target, self.limits, self.threshold, relax, self.pull)
        return xp.reshape(self.pull, x.shape)


def variation(x: Array, colours: int) -> float:
    x = to_host(x)
    squares = np.zeros_like(x)
    for axis in range(1, x.ndim):
        squares[(slice(None),) * axis + (slice(-1),)] += np.diff(x, axis=axis) ** 2
    return float(np.sqrt(squares.reshape(-1, colours, x[0].size).sum(1)).sum())


def _loops(x: Array, state: Array, target: Array, limits: Array, threshold: float, relax: float, pull: Array) -> None:
    rows, real = x.size // (x.shape[1] * x.shape[-1]), x.dtype.type
    threads.split(splitting.shrink_gradient, rows, x.size, x, state, target, limits, real(threshold), real(relax))
    threads.split(splitting.gradient_adjoint, rows, x.size, target, pull)


@fast_path(_loops)
def _shrink(x: Array, state: Array, target: Array, limits: Array, threshold: float, relax: float, pull: Array) -> None:
    """Images are (groups, colours, z, y, x). Differences at or past `limits` (x, y, z) carry no penalty."""
    xp, ndim = namespace(x), state.shape[0]
    counted = like(x, (limits > np.indices(x.shape[2:])[::-1].T).T[:ndim, None, None])
    state += relax * (gradient(x, ndim) - (state + target) / 2)
    penalised = xp.where(counted, state, xp.zeros_like(state))
    length = xp.sqrt(xp.sum(penalised**2, axis=(0, 2), keepdims=True))
    target[...] = state - 2 * threshold / xp.clip(length, threshold, None) * penalised
    pull[...] = gradient_adjoint(target)
