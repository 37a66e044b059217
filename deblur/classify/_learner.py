"""One class against the rest: constant-step SGD and its three stopping tests."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite

from deblur.classify._loops import margin_steps
from deblur.errors import DeblurError

Matrix: TypeAlias = Any  # A dense array, or a sparse one in CSR form.

PILOT = 50  # Samples of each side that set the centre and the scale.

STOPS = {
    "margin": "the next sample had a margin of 1 or more",
    "fresh": "a fresh sample had a margin of 1 or more",
    "validation": "accuracy on the validation set did not rise",
}
CAPPED = "max_iter was reached before the stopping test held"


def read(X: Matrix, indices: np.ndarray) -> Matrix:
    """A float64 copy of some rows, which are checked here so that the others need never be touched."""
    rows = X[indices].astype(np.float64, copy=False)
    assert_all_finite(rows, estimator_name="MarginClassifier", input_name="X")
    return rows


def centre_and_scale(pilot: Matrix, positive: np.ndarray) -> tuple[np.ndarray, float]:
    """The midpoint of the two sides' means, and the mean squared distance of a sample from its own."""
    centre = np.zeros(pilot.shape[1])
    used: Any = slice(None)
    if sparse.issparse(pilot):
        used = np.unique(pilot.indices)
        pilot = pilot[:, used].toarray()

    # Each side is measured from one of its samples, so that rounding gives a constant no variance.
    means, variance = [], 0.0
    with np.errstate(over="ignore"):
        for side in pilot[positive], pilot[~positive]:
            offsets = side - side[0]
            means.append(side[0] + offsets.mean(axis=0))
            variance += offsets.var(axis=0).sum() / 2
        centre[used] = (means[0] + means[1]) / 2
        # Sides with no spread still have the gap between them as a scale.
        scale = float(variance or np.sum((means[0] - means[1]) ** 2) or 1)
    if not 1e-300 < scale < 1e300:
        raise DeblurError("the values in X are too large or too small to square: rescale X")
    return centre, scale


def _unpack(rows: Matrix, centre: np.ndarray) -> tuple[tuple[np.ndarray, Any, np.ndarray], np.ndarray]:
    """The rows as `margin_steps` takes them, and what is left of the centre for it to subtract."""
    if not sparse.issparse(rows):
        return (rows.ravel(), None, np.arange(len(rows) + 1) * rows.shape[1]), centre
    # Full columns are centred here, exactly: the loop's deferred centring would lose a small spread
    # about a large mean to rounding.
    rows.sum_duplicates()
    columns = rows.indices.astype(np.int64)
    full = np.bincount(columns, minlength=centre.size) == rows.shape[0]
    values = rows.data - full[columns] * centre[columns]
    return (values, columns, rows.indptr.astype(np.int64)), np.where(full, 0, centre)


@dataclass(frozen=True)
class Settings:
    hinge: bool
    step: float
    stop: str
    period: int  # Steps between two looks at the validation set.
    max_iter: int


class Learner:
    """The state of SGD on one two-sided problem. `reason` is empty until it has stopped.

    The two sides are drawn equally often, however rare one is. The method presumes this: only then does
    the error in the estimated centre, which enters the two sides with opposite signs, cancel.
    """

    def __init__(
        self,
        settings: Settings,
        X: Matrix,
        sides: tuple[np.ndarray, np.ndarray],
        validation: tuple[Matrix, np.ndarray] | None,
    ) -> None:
        """`sides` holds the row numbers of the positive and of the negative samples, shuffled."""
        pilot = np.concatenate([side[:PILOT] for side in sides])
        positive = np.arange(pilot.size) < sides[0][:PILOT].size
        self.centre, scale = centre_and_scale(read(X, pilot), positive)
        self.rate = settings.step / scale
        self.theta = np.zeros(X.shape[1])
        self.settings = settings
        self.validation = validation
        self.accuracy = -np.inf
        self.steps = 0
        self.reason = ""

    def learn(
        self,
        X: Matrix,
        sides: tuple[np.ndarray, np.ndarray],
        pairs: range,
        rng: np.random.RandomState,
    ) -> None:
        """Draw a sample from each side at each position in `pairs`, going round as needed, until stopped."""
        while pairs and not self.reason:
            # Blocks grow with the work done, so that few rows are fetched in vain and few calls are made.
            size = int(np.clip(self.steps // 16, 64, 512))
            block, pairs = pairs[:size], pairs[size:]
            positions = np.arange(block.start, block.stop)
            drawn = np.concatenate([side[positions % side.size] for side in sides])
            mixed = rng.permutation(drawn.size)
            distinct, order = np.unique(drawn[mixed], return_inverse=True)
            self._descend(read(X, distinct), order, np.where(mixed < positions.size, 1.0, -1.0))

    def _descend(self, rows: Matrix, order: np.ndarray, signs: np.ndarray) -> None:
        settings = self.settings
        fresh = settings.stop == "fresh"
        goal = 1.0 if self.validation is None else np.inf
        csr, centre = _unpack(rows, self.centre)

        while order.size and not self.reason:
            room = settings.max_iter - self.steps
            if self.validation is not None:
                room = min(room, settings.period - self.steps % settings.period)
            n = 2 * room if fresh else room
            steps, met = margin_steps(
                *csr, order[:n], signs[:n], centre, self.theta, self.rate, settings.hinge, goal, fresh
            )
            order, signs = order[n:], signs[n:]
            self.steps += steps
            if met or self._has_stalled():
                self.reason = STOPS[settings.stop]
            elif self.steps == settings.max_iter:
                self.reason = CAPPED
        if self.reason:
            self.validation = None

    def _has_stalled(self) -> bool:
        if self.validation is None or self.steps % self.settings.period:
            return False
        rows, positive = self.validation
        right = (rows @ self.theta > self.centre @ self.theta) == positive
        # One fraction, so that equal accuracies compare equal: the mean of the two sides' hit rates.
        sizes, hits = np.bincount(positive), np.bincount(positive, weights=right)
        before, self.accuracy = self.accuracy, hits @ sizes[::-1] / (2 * sizes.prod())
        return bool(self.accuracy <= before)
