"""Incremental iterative regularisation (Rosasco and Villa): least squares with epochs for a penalty."""

import math
import warnings
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import check_array, check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from deblur.classify._epochs import Passes, balancing, hold_out
from deblur.classify._options import check_choice, check_count, check_number
from deblur.errors import DeblurError

_KERNEL_SAMPLES = 20_000  # Their Gram matrix takes 3.2 GB.

_STOPS = {
    "holdout": "the error on the held-out samples was least",
    "balancing": "every later fit differed by no more than noise",
    "smoothness": "the formula for the given smoothness says so",
}


class IncrementalRegressor(RegressorMixin, BaseEstimator):
    """Least squares by cyclic passes over the data, with no penalty: the number of epochs regularises.

    A step is ``w -= step / (κ n) * (w·x - y) x``, where κ is the largest ``|x|²`` of the n samples.

    Parameters
    ----------
    epochs : int or None
        The number of passes. If None, `stop` chooses it.
    stop : "holdout", "balancing" or "smoothness"
        The least error on held-out samples, after which all samples are fitted; Lepskii's balancing
        principle; or ``ceil(n ** (1 / (2 * smoothness + 1)))``.
    smoothness : float
        The exponent r of the source condition, above 1/2.
    kernel : "linear", "rbf", "laplacian" or callable
        A callable takes two sets of samples and returns their positive semi-definite Gram matrix.
    gamma : float or None
        The coefficient of the "rbf" and "laplacian" kernels; ``1 / n_features`` if None.
    step : float
        The theory covers steps below 1. Steps up to n are stable, and need fewer epochs in proportion.
    fit_intercept : bool
        Whether to centre `y` and, for the linear kernel, `X`.
    validation_fraction : float
        The share of the samples that ``stop="holdout"`` holds out. While that is under 1000
        samples, other shares are held out in turn and their errors pooled.
    max_epochs : int
        Where the search of "holdout" and "balancing" ends. Reaching it gives a ``ConvergenceWarning``.
    random_state : int, RandomState or None
        Sets the held-out samples and the noise that "balancing" probes with.

    Attributes
    ----------
    coef_ : array of shape (n_features,)
        With the linear kernel.
    dual_coef_, X_fit_ : arrays of shape (n_samples,) and (n_samples, n_features)
        With any other kernel.
    intercept_ : float
    n_iter_ : int
        The number of epochs.
    stop_reason_ : str
        Why that number, as a sentence.

    References
    ----------
    Villa and Rosasco, "Generalization properties of multiple passes stochastic gradient method", slides, 2016.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = IncrementalRegressor(random_state=0).fit(X, y)
    >>> round(model.score(X, y), 1)
    0.5
    """

    def __init__(
        self,
        epochs: int | None = None,
        stop: str = "holdout",
        *,
        smoothness: float = 1.0,
        kernel: str | Callable[[np.ndarray, np.ndarray], ArrayLike] = "linear",
        gamma: float | None = None,
        step: float = 0.99,
        fit_intercept: bool = True,
        validation_fraction: float = 0.2,
        max_epochs: int = 100_000,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.epochs = epochs
        self.stop = stop
        self.smoothness = smoothness
        self.kernel = kernel
        self.gamma = gamma
        self.step = step
        self.fit_intercept = fit_intercept
        self.validation_fraction = validation_fraction
        self.max_epochs = max_epochs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the number of epochs, and pass over the samples that many times, in the order given."""
        self._check_options()
        for name in "coef_", "dual_coef_", "X_fit_", "intercept_":
            self.__dict__.pop(name, None)
        rows, values = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        dual = self.kernel != "linear"
        if dual and len(rows) > _KERNEL_SAMPLES:
            raise DeblurError(
                f"{len(rows)} samples are over a kernel's limit of {_KERNEL_SAMPLES}: "
                "fit the linear form to sklearn.kernel_approximation.Nystroem features"
            )

        values = values.astype(np.float64)
        level = _mean(values) if self.fit_intercept else 0.0
        centre = _mean(rows) if self.fit_intercept else np.zeros(rows.shape[1])
        passes = Passes(self._gram(rows, rows) if dual else rows - centre, dual, float(self.step))
        self.n_iter_, reason = self._choose(passes, values - level)
        self.stop_reason_ = f"Stopped at epoch {self.n_iter_}: {reason}."

        weights = passes.fit(values - level, self.n_iter_)
        if dual:
            self.dual_coef_, self.X_fit_, self.intercept_ = weights, rows.copy(), float(level)
        else:
            self.coef_, self.intercept_ = weights, float(level - centre @ weights)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The fitted function at each sample."""
        check_is_fitted(self, "intercept_")
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        if hasattr(self, "coef_"):
            return rows @ self.coef_ + self.intercept_
        parts = [self._gram(rows[part], self.X_fit_) @ self.dual_coef_ for part in gen_batches(len(rows), 1024)]
        return np.concatenate(parts) + self.intercept_

    def _check_options(self) -> None:
        if self.epochs is not None:
            check_count("epochs", self.epochs)
        check_choice("stop", self.stop, _STOPS)
        check_number("smoothness", self.smoothness, above=0.5)
        if not callable(self.kernel):
            check_choice("kernel", self.kernel, ("linear", "rbf", "laplacian"))
        if self.gamma is not None:
            check_number("gamma", self.gamma)
        check_number("step", self.step)
        check_number("validation_fraction", self.validation_fraction, below=1)
        check_count("max_epochs", self.max_epochs)

    def _gram(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        if not callable(self.kernel):
            return pairwise_kernels(A, B, metric=self.kernel, gamma=self.gamma)
        gram = self.kernel(A, B)
        if np.shape(gram) != (len(A), len(B)):
            raise DeblurError(f"kernel(A, B) has shape {np.shape(gram)}: return one of {len(A), len(B)}")
        return check_array(gram, dtype=np.float64, input_name="kernel")

    def _choose(self, passes: Passes, y: np.ndarray) -> tuple[int, str]:
        if self.epochs is not None:
            return int(self.epochs), "that number was given"
        if self.stop == "smoothness":
            # Rounded first, or the fifth root of 3125 would come to 6.
            return math.ceil(round(y.size ** (1 / (2 * self.smoothness + 1)), 9)), _STOPS[self.stop]

        rng, cap = check_random_state(self.random_state), int(self.max_epochs)
        if self.stop == "holdout":
            choices = hold_out(passes, y, cap, self.validation_fraction, rng)
        else:
            choices = balancing(passes, y, cap, rng)
        epochs, settled = passes.settle(choices)
        if settled:
            return epochs, _STOPS[self.stop]
        reason = "max_epochs ended the search early"
        cure = "scale the features, or raise step or max_epochs"
        warnings.warn(f"Stopped at epoch {epochs}, but {reason}: {cure}.", ConvergenceWarning, stacklevel=3)
        return epochs, reason


def _mean(values: np.ndarray) -> np.ndarray:
    """The mean down the first axis, exact where the values are constant."""
    return np.where(np.ptp(values, axis=0) == 0, values[0], values.mean(axis=0))
