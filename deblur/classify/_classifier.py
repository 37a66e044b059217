"""`MarginClassifier`: labels, batches and the scikit-learn interface around the learners."""

import math
import sys
import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from deblur.classify._learner import CAPPED, PILOT, STOPS, Learner, Matrix, Settings, read
from deblur.classify._options import check_choice, check_count, check_number
from deblur.errors import DeblurError

_SCANNED = 2**20  # A matrix of up to this many values is searched whole for NaN: it takes under 1 ms.
_RESERVE = 256  # The latest samples of each class that a stream keeps, to fill out a one-sided batch.


class MarginClassifier(ClassifierMixin, BaseEstimator):
    """A linear classifier by constant-step SGD, stopped when a sample first has a margin of 1.

    It gives up a few points of accuracy to read only a small part of the data. Classes count equally,
    whatever their sizes; more than two are learnt one against the rest.

    Parameters
    ----------
    loss : "logistic" or "hinge"
        What each step descends.
    step : float
        The step, in units of one over the variance within a class. Smaller is slower and more accurate.
    stop : "margin", "fresh" or "validation"
        Test the margin of the next training sample (free), or of an extra sample; or stop when accuracy
        on a small validation set fails to rise.
    random_state : int, RandomState or None
        Sets the order of the samples.
    validation_size : int
        Samples held out for ``stop="validation"``, which scores them every ``2 * validation_size`` steps.
    max_iter : int
        The most SGD steps for one class. Reaching it gives a ``ConvergenceWarning``.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : array with one value for each row of `coef_`
    n_iter_ : int
        SGD steps taken, over all classes.
    done_ : bool
        Whether learning has stopped, so that `partial_fit` needs no more batches.
    stop_reason_ : str
        Why it stopped, or what it waits for, as a sentence.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(100_000, centers=[[0, 0], [4, 4]], random_state=0)
    >>> model = MarginClassifier(random_state=0).fit(X, y)
    >>> model.n_iter_ < 1000 and model.score(X, y) > 0.99
    True
    """

    _learners: dict[int, Learner]  # By the number of the class that each picks out.
    _reserve: tuple[Matrix, np.ndarray] | None

    def __init__(
        self,
        loss: str = "logistic",
        step: float = 1 / 200,
        stop: str = "margin",
        random_state: int | np.random.RandomState | None = None,
        *,
        validation_size: int = 128,
        max_iter: int = 1_000_000,
    ) -> None:
        self.loss = loss
        self.step = step
        self.stop = stop
        self.random_state = random_state
        self.validation_size = validation_size
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn afresh, going round the data until the stopping test holds.

        Rows that are never drawn are not touched: in a large `X`, a NaN among them goes unreported.
        """
        self._check_options()
        small = math.prod(getattr(X, "shape", ())) <= _SCANNED
        rows, y = validate_data(self, X, y, accept_sparse="csr", ensure_all_finite=small)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        self._reset(classes)
        order = self._start(rows, labels, self._rng.permutation(labels.size))
        for target, learner in self._learners.items():
            learner.learn(rows, _sides(labels, order, target), range(PILOT, sys.maxsize), self._rng)
        self._publish(np.bincount(labels))
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from one batch of a stream. Once `done_` is true, further batches change nothing.

        The first call needs `classes`, unless its batch holds them all.
        """
        self._check_options()
        first = not hasattr(self, "coef_")
        rows, y = validate_data(self, X, y, accept_sparse="csr", reset=first)
        check_classification_targets(y)
        known = unique_labels(y if classes is None else classes) if first else self.classes_
        if classes is not None and not np.array_equal(unique_labels(classes), known):
            raise DeblurError(f"classes differs from the earlier {known.tolist()}: give the same or none")
        if strangers := set(np.unique(y).tolist()) - set(known.tolist()):
            raise DeblurError(f"y has the new label {strangers.pop()!r}: list all classes in the first call")
        if first:
            self._reset(known)
        elif self.done_:
            return self

        labels = np.searchsorted(known, y)
        new = labels.size
        order = self._rng.permutation(new)
        if self._reserve is not None:  # It goes last, so that it is drawn only when a side runs short.
            rows = _stack(rows, self._reserve[0])
            labels = np.concatenate([labels, self._reserve[1]])
            order = np.concatenate([order, new + self._rng.permutation(labels.size - new)])

        counts = np.bincount(labels, minlength=known.size)
        if not self._learners and counts.min() >= PILOT + self._held_out():
            order, new = self._start(rows, labels, order), labels.size
        for target, learner in self._learners.items():
            sides = _sides(labels, order, target)
            learner.learn(rows, sides, range(max(np.count_nonzero(side < new) for side in sides)), self._rng)

        order = np.sort(order)  # Newest first.
        room = _RESERVE + self._held_out()
        kept = np.concatenate([order[labels[order] == k][:room] for k in range(known.size)])
        self._reserve = read(rows, kept), labels[kept]
        if self._learners:
            self._publish(counts)
        else:
            self._publish_nearest_mean(*self._reserve)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The score of each sample for each class; with two classes, for the second alone."""
        check_is_fitted(self, "coef_")
        scores = validate_data(self, X, accept_sparse="csr", reset=False) @ self.coef_.T + self.intercept_
        return scores[:, 0] if self.classes_.size == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each sample."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_options(self) -> None:
        check_choice("loss", self.loss, ("logistic", "hinge"))
        check_number("step", self.step)
        check_choice("stop", self.stop, STOPS)
        check_count("validation_size", self.validation_size)
        check_count("max_iter", self.max_iter)

    def _reset(self, classes: np.ndarray) -> None:
        self.__dict__.pop("coef_", None)
        if classes.size < 2:
            raise DeblurError("y has only one class: give two or more (to partial_fit, list them in classes)")
        self.classes_ = classes
        self._rng = check_random_state(self.random_state)
        self._learners, self._reserve = {}, None

    def _held_out(self) -> int:
        """Each class's share of the validation set."""
        return math.ceil(self.validation_size / self.classes_.size) if self.stop == "validation" else 0

    def _start(self, X: Matrix, labels: np.ndarray, order: np.ndarray) -> np.ndarray:
        """Make the learners. Returns `order` without the validation set."""
        n_classes = self.classes_.size
        held = None
        if self.stop == "validation":
            members = [order[labels[order] == k] for k in range(n_classes)]
            shares = [rows[: max(1, min(self._held_out(), rows.size // 2))] for rows in members]
            held = np.concatenate(shares)
            # A class gives up half its samples at most, and a lone sample serves both purposes.
            order = order[~np.isin(order, held) | (np.bincount(labels) == 1)[labels[order]]]
            held_rows = read(X, held)
        settings = Settings(self.loss == "hinge", float(self.step), self.stop, 2 * self.validation_size, self.max_iter)
        self._learners = {
            k: Learner(
                settings,
                X,
                _sides(labels, order, k),
                None if held is None else (held_rows, labels[held] == k),
            )
            for k in range(1 if n_classes == 2 else 0, n_classes)
        }
        return order

    def _publish(self, counts: np.ndarray) -> None:
        learners = self._learners.values()
        self.coef_ = np.array([learner.theta for learner in learners])
        self.intercept_ = np.array([-learner.theta @ learner.centre for learner in learners])
        self.n_iter_ = sum(learner.steps for learner in learners)
        reasons = {learner.reason for learner in learners}
        self.done_ = all(reasons)
        if not self.done_:
            self.stop_reason_ = f"Not stopped after {self.n_iter_} steps: more batches are needed."
            return

        if not self.coef_.any():  # The features say nothing, so the largest class is the best guess.
            self.intercept_ = np.log(counts / (counts.sum() - counts))[list(self._learners)]
        self._learners, self._reserve = {}, None
        self.stop_reason_ = f"Stopped after {self.n_iter_} steps: {', or '.join(sorted(reasons))}."
        if CAPPED in reasons:
            cure = "The classes may overlap almost wholly: scale the features, or raise step or max_iter."
            warnings.warn(f"{self.stop_reason_} {cure}", ConvergenceWarning, stacklevel=3)

    def _publish_nearest_mean(self, X: Matrix, labels: np.ndarray) -> None:
        """The model of a stream that has too few samples to start SGD. It never names an unseen class."""
        members = labels == np.arange(self.classes_.size)[:, None]
        counts = members.sum(axis=1)
        means = members / np.maximum(counts, 1)[:, None] @ X
        centre = means[counts > 0].mean(axis=0)
        coef = means - centre
        intercept = np.where(counts > 0, -(coef * (means + centre)).sum(axis=1) / 2, -np.inf)
        if counts.size == 2:
            coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
        self.coef_, self.intercept_, self.n_iter_, self.done_ = coef, intercept, 0, False
        self.stop_reason_ = (
            f"Not started: SGD needs {PILOT + self._held_out()} samples of each class, "
            "and the nearest class mean decides until then."
        )


def _sides(labels: np.ndarray, order: np.ndarray, target: int) -> tuple[np.ndarray, np.ndarray]:
    """`order` split into the rows of one class and the rest."""
    inside = labels[order] == target
    return order[inside], order[~inside]


def _stack(top: Matrix, bottom: Matrix) -> Matrix:
    if sparse.issparse(top) or sparse.issparse(bottom):
        return sparse.vstack([sparse.csr_array(top), sparse.csr_array(bottom)], format="csr")
    return np.vstack([top, bottom])
