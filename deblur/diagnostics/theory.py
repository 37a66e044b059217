"""What is proved of gradient descent from zero, for data `A truth` plus white noise of deviation `sigma`."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import DeblurError, amount
from ..operators.blur import as_operator, as_plane
from .spectrum import exact_svd


class StopBound(NamedTuple):
    """A bound on ‖x - truth‖ at the residual rule's stop, as `stop_bound` returns it. `error` is the whole of it.

    Attributes
    ----------
    bias : float
        The part that comes of stopping early.
    noise : float
        The part that comes of the noise.
    unmet : tuple of str
        The premises that do not hold. The bound is proved only if there are none.

    Examples
    --------
    >>> stop_bound([[1.0]], [2.0], 1e-4, 0.99, step=1).unmet
    ('the step is at most 0.5',)
    """

    bias: float
    noise: float
    unmet: tuple[str, ...]

    @property
    def error(self) -> float:
        return self.bias + self.noise


def expected_error(A: Any, truth: Any, sigma: float, iterations: ArrayLike, step: float | None = None) -> np.ndarray:
    """The mean of ‖x - truth‖² after each number N of steps of gradient descent (the thesis's proposition 3).

    It is Σ βᵢ²ᴺ (vᵢ·truth)² + σ² Σ (1 - βᵢᴺ)² / λᵢ, where λᵢ = sᵢ² and βᵢ = 1 - step λᵢ.

    Parameters
    ----------
    A : Blur, matrix or LinearOperator
        One whose exact SVD is within reach: small, separable or periodic.
    truth : array_like
        The true x.
    sigma : float
        The deviation of the white noise that is added to `A truth`.
    iterations : array_like of int
        The numbers N.
    step : float, optional
        By default 1 / ‖A‖².

    Returns
    -------
    ndarray
        Shaped like `iterations`.

    Examples
    --------
    >>> expected_error([[1.0]], [2.0], 1.0, [0, 1, 2], step=0.5)
    array([4.    , 1.25  , 0.8125])
    """
    eigenvalues, energies, unseen, step = _eigenbasis(A, truth, step)
    counts, variance = np.asarray(iterations), amount(sigma, "sigma") ** 2
    if counts.dtype.kind not in "iu" or (counts < 0).any():
        raise DeblurError("the iterations must be whole numbers of 0 or more")
    if step * eigenvalues[0] > 2:
        raise DeblurError(f"gradient descent diverges at step {step:g}: give one under {2 / eigenvalues[0]:g}")

    def at(count: int) -> float:
        left = (1 - step * eigenvalues) ** count
        return float(unseen + left**2 @ energies + variance * np.sum((1 - left) ** 2 / eigenvalues))

    return np.vectorize(at, otypes=[float])(counts)


def stop_bound(A: Any, truth: Any, sigma: float, delta: float, step: float | None = None) -> StopBound:
    """Bound the error of gradient descent at the first ‖Ax‖² >= δ‖b‖² (the thesis's theorem 10).

    With a probability near 1, the bias is at most (Σ (4 - 4δ)^(2λᵢ/λ₁) (vᵢ·truth)²)^½, and the noise
    σ (Σ min(1/λᵢ, log²((1 - δ)/4) λᵢ/λᵣ²))^½, where r is the first rank that leaves no more than (1 - δ)/4 as much
    of ‖A truth‖² as it holds.

    Parameters
    ----------
    A : Blur, matrix or LinearOperator
        One whose exact SVD is within reach: small, separable or periodic.
    truth : array_like
        The true x.
    sigma : float
        The deviation of the white noise that is added to `A truth`.
    delta : float
        The rule's δ, between 0 and 1.
    step : float, optional
        By default 1 / ‖A‖².

    Returns
    -------
    StopBound
        The bound, and any of its premises that are unmet.

    Examples
    --------
    >>> bound = stop_bound([[1.0]], [2.0], 1e-4, 0.99, step=0.5)
    >>> round(bound.error, 4), bound.unmet
    (0.0801, ())
    """
    if not 0 < amount(delta, "δ") < 1:
        raise DeblurError(f"δ is {delta!r}: give a number between 0 and 1")
    eigenvalues, energies, unseen, step = _eigenbasis(A, truth, step)
    gap, sigma, held = 1 - delta, amount(sigma, "sigma"), np.cumsum(eigenvalues * energies)
    cut = eigenvalues[np.argmax(held[-1] - held <= gap / 4 * held)]
    bias = math.sqrt(unseen + (4 * gap) ** (2 * eigenvalues / eigenvalues[0]) @ energies)
    noise = sigma * math.sqrt(np.minimum(1 / eigenvalues, math.log(gap / 4) ** 2 * eigenvalues / cut**2).sum())
    rows, columns = np.shape(A)
    most = gap / 8 * math.sqrt(held[-1] / (rows + 1))
    premises = {
        f"sigma is at most {most:.3g}": sigma <= most,
        f"the step is at most {0.5 / eigenvalues[0]:.3g}": step * eigenvalues[0] <= 0.5,
        "A has full column rank": eigenvalues.size == columns,
    }
    return StopBound(bias, noise, tuple(premise for premise, holds in premises.items() if not holds))


def _eigenbasis(A: Any, truth: Any, step: float | None) -> tuple[np.ndarray, np.ndarray, float, float]:
    """AᵀA's positive eigenvalues, falling; the truth's energy along each and off them all; the step."""
    operator = as_operator(A)
    plane, svd = as_plane(truth, operator.shape, "the truth"), exact_svd(operator)
    order = np.argsort(-svd.values)[: np.count_nonzero(svd.values > 1e-15 * svd.values.max())]
    energies = svd.right(plane)[0, order] ** 2
    step = operator.norm**-2 if step is None else amount(step, "the step", zero=False)
    return svd.values[order] ** 2, energies, max(0.0, float(np.sum(plane**2) - energies.sum())), step
