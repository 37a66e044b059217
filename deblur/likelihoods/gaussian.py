"""Gaussian noise that may grow with the light, on data that may be missing or only lower bounds."""

import copy
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..backend.arrays import Array, like, local_mean, namespace, to_host
from ..noise import Noise


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The loss ½ Σ w (observed - predicted)². For another loss, make a subclass that overrides `trust`.

    Attributes
    ----------
    observed : array
        The data as planes, with missing pixels filled in from their neighbours.
    noise : Noise
        How their variance depends on the signal.
    sigma : float
        The deviation of the noise at a typical pixel.
    missing : array of bool, optional
        Where there is no datum.
    saturated : array of bool, optional
        Where `observed` is only a lower bound.

    References
    ----------
    Holland and Welsch, "Robust regression using iteratively reweighted least-squares", Communications in
    Statistics, 1977.

    Examples
    --------
    Under Huber's loss, one wild datum hardly moves a mean.

    >>> import deblur
    >>> class Huber(Likelihood):
    ...     def trust(self, residual):
    ...         return 1 / np.maximum(abs(residual), 1)
    >>> b = [5.0, 5.0, 5.0, 5.0, 20.0]
    >>> deblur.solve(np.ones((5, 1)), b, method="gd", parameter=50, noise=1, likelihood=Huber).x.round(2)
    array([5.25])
    """

    observed: Array
    noise: Noise
    sigma: float
    missing: Array | None = None
    saturated: Array | None = None

    def trust(self, residual: Array) -> Array | None:
        """For a loss ρ, the weights ρ'(r) / r, from 0 to 1, of a residual in deviations. None means all 1."""
        return None

    @property
    def robust(self) -> bool:
        """Whether the loss is other than the square."""
        return type(self).trust is not Likelihood.trust

    @property
    def varies(self) -> bool:
        """Whether the weights depend on the prediction."""
        return self.robust or self.saturated is not None

    @cached_property
    def present(self) -> Array | None:
        """1 where there is a datum or a bound, and 0 elsewhere; None if there always is."""
        return None if self.missing is None else self._ones(~self.missing)

    @cached_property
    def known(self) -> Array | None:
        """The frozen weights: 1 where the data can be taken at their word, and 0 elsewhere; None if they all can."""
        if self.saturated is None:
            return self.present
        return self._ones(~self.saturated if self.missing is None else ~(self.saturated | self.missing))

    @cached_property
    def count(self) -> int:
        """The number of known data."""
        if self.known is None:
            return math.prod(self.observed.shape)
        return max(1, int(np.count_nonzero(to_host(self.known))))

    @cached_property
    def relative_noise(self) -> Array | None:
        """Each pixel's noise as a multiple of the typical one; None if it is the same everywhere."""
        if not self.noise.gain or not self.sigma:
            return None
        variance = self.noise.variance(local_mean(to_host(self.observed), 5, "nearest"))
        return like(self.observed, np.sqrt(np.maximum(variance / self.sigma**2, 0.04)))

    def weights(self, predicted: Array) -> Array | None:
        """Each datum's weight, given a prediction. A bound counts only while the prediction is below it."""
        weights = self.known
        if self.saturated is not None:
            weights = weights + self._ones(self.saturated & (predicted < self.observed))
        if (trust := self.trusted(predicted)) is None:
            return weights
        return trust if weights is None else weights * trust

    def trusted(self, predicted: Array) -> Array | None:
        """The `trust` in what a prediction leaves of the data."""
        if not self.robust:
            return None
        deviation = (self.sigma or 1.0) * (1.0 if self.relative_noise is None else self.relative_noise)
        return self.trust((self.observed - predicted) / deviation)

    def weighted_residual(self, predicted: Array) -> Array:
        """Minus the gradient of the loss with respect to the prediction."""
        residual, weights = self.observed - predicted, self.weights(predicted)
        return residual if weights is None else weights * residual

    def masked(self, y: Array) -> Array:
        return y if self.known is None else y * self.known

    def whiten(self, predicted: Array) -> Array:
        """What a prediction leaves of the known data, scaled so that the noise in it is `sigma` everywhere."""
        residual = self.masked(self.weighted_residual(predicted) if self.robust else self.observed - predicted)
        return residual if self.relative_noise is None else residual / self.relative_noise

    def perturbed(self, change: Array) -> Self:
        """The same likelihood for slightly changed data. The noise is not measured again."""
        twin = copy.copy(self)
        vars(twin).update(observed=self.observed + change, relative_noise=self.relative_noise)
        return twin

    def _ones(self, where: Array) -> Array:
        return namespace(where).astype(where, self.observed.dtype)
