"""The path of incremental least squares, and the two rules that choose a number of epochs from it."""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from deblur.classify._loops import cyclic_epochs
from deblur.errors import DeblurError

_GROWTH = 1.15  # The path changes with the logarithm of the epoch, so it is looked at in this ratio.
_NEGLIGIBLE = 1e-5  # Of the mean of y². With no such floor on errors, exact data would be fitted for ever.
_ENOUGH_HELD = 1000  # Fewer held-out samples than this give a noisy choice.
_PROBES = 4  # Vectors of pure noise that the balancing principle fits beside the data.

Choices: TypeAlias = Iterator[tuple[int, int]]  # A rule yields (the epoch reached, its choice so far).


class Passes:
    """Cyclic passes over the rows of `design`: the samples or, if `dual`, their Gram matrix."""

    def __init__(self, design: np.ndarray, dual: bool, step: float) -> None:
        self.design, self.dual, self.step = np.require(design, requirements=["C", "W"]), dual, step
        kappa = (np.diag(design) if dual else np.einsum("ij,ij->i", design, design)).max()
        if not np.isfinite(kappa):
            raise DeblurError("the values in X are too large to square: rescale X")
        self.gamma = step / kappa if kappa > 0 else 0.0

        # A feature of variance v takes 1 / (γ v) epochs to learn. The path can lie flat until then, so
        # a rule waits at least that long for the typical feature.
        self.patience = 100.0
        if self.gamma and not dual:
            variances = np.einsum("ij,ij->j", design, design) / len(design)
            typical = np.quantile(variances[variances > 0], 0.5, method="lower")
            self.patience = max(self.patience, 1 / (self.gamma * typical))

    def path(self, order: np.ndarray, targets: np.ndarray, epochs: int) -> Iterator[tuple[int, np.ndarray]]:
        """Yield (epoch, weights) up to `epochs`: a row of weights for each of `targets`, updated in place."""
        if self.step > order.size:
            raise DeblurError(f"step {self.step:g} can diverge on {order.size} samples: give that or less")
        weights = np.zeros((len(targets), self.design.shape[1]))
        epoch = 0
        while epoch < epochs:
            more = min(max(1, int(epoch * (_GROWTH - 1))), epochs - epoch)
            cyclic_epochs(self.design, order, targets, weights, self.gamma / order.size, self.dual, more)
            epoch += more
            yield epoch, weights

    def fit(self, y: np.ndarray, epochs: int) -> np.ndarray:
        *_, (_, weights) = self.path(np.arange(y.size), y[None], epochs)
        return weights[0]

    def settle(self, choices: Choices) -> tuple[int, bool]:
        """Follow a rule until the path is far past its choice. Returns (choice, whether it got that far)."""
        for epoch, choice in choices:
            if epoch >= 4 * choice + self.patience:
                return choice, True
        return choice, False


def hold_out(passes: Passes, y: np.ndarray, cap: int, fraction: float, rng: np.random.RandomState) -> Choices:
    """Choose the epoch with the least error on samples left out of the path.

    On a small set, several disjoint parts are held out in turn and their errors pooled.
    """
    size = max(1, int(fraction * y.size))
    n_parts = min(y.size // size, math.ceil(_ENOUGH_HELD / size), round(1 / fraction))
    parts = rng.permutation(y.size)[: n_parts * size].reshape(n_parts, size)
    paths = [passes.path(np.delete(np.arange(y.size), part), y[None], cap) for part in parts]
    held, floor = passes.design[parts], _NEGLIGIBLE * np.mean(y**2)
    best, least = 1, math.inf
    for points in zip(*paths, strict=True):
        epoch = points[0][0]
        fitted = [rows @ weights[0] for rows, (_, weights) in zip(held, points, strict=True)]
        if (error := np.mean((fitted - y[parts]) ** 2)) < least - floor:
            best, least = epoch, error
        yield epoch, best


def balancing(passes: Passes, y: np.ndarray, cap: int, rng: np.random.RandomState) -> Choices:
    """Lepskii's principle: choose the first epoch whose fit is within the noise of every later fit.

    The fit is linear in `y`, so fitting noise of variance 1 beside it shows how much noise each epoch lets
    in. The ratio of the two residuals estimates the variance of the noise in `y`.
    """
    targets = np.vstack([y, rng.choice([-1.0, 1.0], (_PROBES, y.size))])
    epochs, fits = [], []
    needed = np.empty(0)  # For each epoch, the least noise variance that explains all later changes.
    variance = np.mean(y**2)
    floor = _NEGLIGIBLE * variance
    for epoch, weights in passes.path(np.arange(y.size), targets, cap):
        fitted = weights @ passes.design.T
        left = np.mean((targets - fitted) ** 2, axis=1)
        if left[1:].mean() > 0.1:  # Past this, too little of the noise is left to measure.
            variance = max(left[0] / left[1:].mean(), floor)
        epochs.append(epoch)
        fits.append(fitted[0])
        changes = np.mean((np.array(fits) - fitted[0]) ** 2, axis=1)
        needed = np.maximum(np.append(needed, 0), changes / (np.mean(fitted[1:] ** 2) or 1))
        yield epoch, epochs[np.argmax(needed <= variance)]
