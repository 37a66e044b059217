"""The path of incremental least squares, and the two rules that choose a number of epochs from it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from deblur.classify._loops import cyclic_epochs
from deblur.errors import DeblurError

_GROWTH = 1.15  # The path changes with the logarithm of the epoch, so it is looked at in this ratio.
_PROBES = 4  # Vectors of pure noise that the balancing principle fits beside the data.


@dataclass(frozen=True)
class Passes:
    """Cyclic passes over the rows of `design`: the samples or, if `dual`, their Gram matrix."""

    design: np.ndarray
    dual: bool
    step: float

    def path(self, order: np.ndarray, targets: np.ndarray, epochs: int) -> Iterator[tuple[int, np.ndarray]]:
        """Yield (epoch, weights) up to `epochs`: a row of weights for each of `targets`, updated in place."""
        if self.step > order.size:
            raise DeblurError(f"step {self.step:g} can diverge on {order.size} samples: give that or less")
        norms = np.diag(self.design) if self.dual else np.einsum("ij,ij->i", self.design, self.design)
        if not np.isfinite(kappa := norms.max()):
            raise DeblurError("the values in X are too large to square: rescale X")
        rate = self.step / kappa / order.size if kappa > 0 else 0.0
        weights = np.zeros((len(targets), self.design.shape[1]))
        epoch = 0
        while epoch < epochs:
            more = min(max(1, int(epoch * (_GROWTH - 1))), epochs - epoch)
            cyclic_epochs(self.design, order, targets, weights, rate, self.dual, more)
            epoch += more
            yield epoch, weights

    def fit(self, y: np.ndarray, epochs: int) -> np.ndarray:
        *_, (_, weights) = self.path(np.arange(y.size), y[None], epochs)
        return weights[0]


def _is_settled(chosen: int, epoch: int) -> bool:
    """Whether the path has gone far enough past a choice to trust it."""
    return epoch >= 8 * chosen + 100


def hold_out(
    passes: Passes, y: np.ndarray, cap: int, fraction: float, rng: np.random.RandomState
) -> tuple[int, bool]:
    """The epoch with the least error on samples left out of the path. Returns (epoch, settled)."""
    size = min(math.ceil(fraction * y.size), y.size - 1)
    held, train = np.split(rng.permutation(y.size), [size])
    held_design = passes.design[held]
    # Without this floor on a gain, exact data would be fitted for ever.
    negligible = 1e-5 * np.mean(y**2)
    best, least, settled = 1, math.inf, False
    for epoch, weights in passes.path(np.sort(train), y[None], cap):
        error = np.mean((held_design @ weights[0] - y[held]) ** 2)
        if error < least - negligible:
            best, least = epoch, error
        if settled := _is_settled(best, epoch):
            break
    return best, settled or 2 * best <= cap


def balancing(passes: Passes, y: np.ndarray, cap: int, rng: np.random.RandomState) -> tuple[int, bool]:
    """Lepskii's choice: the first epoch whose fit is within the noise of every later fit.

    The fit is linear in `y`, so fitting noise of variance 1 beside it shows how much noise each epoch lets
    in. The ratio of the two residuals estimates the variance in `y`. Returns (epoch, settled).
    """
    targets = np.vstack([y, rng.choice([-1.0, 1.0], (_PROBES, y.size))])
    epochs, fits = [], []
    excess = np.empty(0)  # For each epoch, the least variance that would explain all later changes.
    variance = math.inf
    best, settled = 1, False
    for epoch, weights in passes.path(np.arange(y.size), targets, cap):
        fitted = weights @ passes.design.T
        left = np.mean((targets - fitted) ** 2, axis=1)
        if left[1:].mean() > 0.1 or variance == math.inf:  # Past this, too little noise is left to measure.
            variance = max(left[0] / max(left[1:].mean(), 0.1), 1e-5 * np.mean(y**2))
        epochs.append(epoch)
        fits.append(fitted[0])
        gain = np.mean(fitted[1:] ** 2) or 1.0
        excess = np.maximum(np.append(excess, 0), np.mean((np.array(fits) - fitted[0]) ** 2, axis=1) / gain)
        best = epochs[np.argmax(excess <= variance)]
        if settled := _is_settled(best, epoch):
            break
    return best, settled or 2 * best <= cap
