"""A likelihood as one split of ADMM: its proximal step, which carries all that is irregular about the data."""

from collections.abc import Callable

import numpy as np

from ..backend.arrays import Array, copied, fast_path, namespace
from ..backend.vectors import fused
from .gaussian import Likelihood

PENALTY = 0.2  # beside a datum's weight of 1. It sets how fast the steps converge, not where to.


class DataSplit:
    """Stands for the blurred estimate, on a grid where `place` puts the data and `frame` finds them again."""

    def __init__(self, likelihood: Likelihood, blurred: Array, place: Callable[[Array], Array], frame: tuple) -> None:
        self.likelihood, self.place, self.frame = likelihood, place, frame
        xp, relative_noise = namespace(blurred), likelihood.relative_noise
        # Photon noise weighs by the inverse deviation. The inverse variance does worse, as contrast grows with light.
        weights = xp.ones_like(likelihood.observed) if relative_noise is None else 1 / relative_noise
        if likelihood.saturated is not None:
            weights = xp.where(likelihood.saturated, -weights, weights)
        self.data = place(likelihood.observed)
        self.weights = place(weights if likelihood.present is None else weights * likelihood.present)
        self.state, self.target = copied(blurred), copied(blurred)

    def step(self, blurred: Array, relax: float) -> Array:
        """What the blurred estimate should now be."""
        trust = self.likelihood.trusted(blurred[self.frame])
        weights = self.weights if trust is None else self.weights * self.place(trust)
        _step(self.state, self.target, blurred, self.data, weights, relax)
        return self.target


@fused
def _loop(state: Array, target: Array, blurred: Array, data: Array, weights: Array, relax: float) -> None:
    for i in range(state.size):
        s = state[i] + relax * (blurred[i] - (state[i] + target[i]) / np.float32(2))
        gap = data[i] - s
        w = max(weights[i], -weights[i] if gap > 0 else np.float32(0))
        state[i], target[i] = s, s + np.float32(2) * gap * w / (w + np.float32(PENALTY))


@fast_path(_loop)
def _step(state: Array, target: Array, blurred: Array, data: Array, weights: Array, relax: float) -> None:
    """s <- s + relax (y - prox(s)), and t = 2 prox(s) - s. A negative weight marks a lower bound."""
    xp = namespace(state)
    state += relax * (blurred - (state + target) / 2)
    gap = data - state
    w = xp.maximum(weights, -weights * xp.astype(gap > 0, weights.dtype))
    target[...] = state + 2 * gap * w / (w + PENALTY)
