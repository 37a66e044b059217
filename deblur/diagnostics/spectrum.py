"""The data and an estimate, seen in the operator's singular vectors."""

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import DeblurError, amount
from ..noise import estimate_planes
from ..operators import Convolution, Operator, krylov, spectral
from ..operators.blur import as_plane, as_system
from .figures import canvas, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DOTS = 1500  # the most that a plot shows of one series


@dataclass(frozen=True, eq=False)
class Picard:
    """The data of a Picard plot, as `picard` returns them.

    Attributes
    ----------
    singular_values : ndarray
        Falling.
    coefficients : ndarray
        |Uᵀb|, in the same order.
    noise : float
        The deviation at which the coefficients level off.
    note : str
        Which factorisation gave them.

    Examples
    --------
    >>> picard(np.diag([1, 0.1, 0.01]), [5.0, 0.5, 0.1], noise=0.1).rank
    2
    """

    singular_values: np.ndarray = field(repr=False)
    coefficients: np.ndarray = field(repr=False)
    noise: float
    note: str

    @property
    def rank(self) -> int:
        """Where the signal sinks under the noise: the coefficients' mean square is twice the noise's."""
        return int(np.argmax(np.cumsum(np.r_[0, self.coefficients**2 - 2 * self.noise**2])))

    def plot(self, axes: "Axes | None" = None) -> "Figure":
        """The Picard plot. Dots are single components, and lines the root mean square of their neighbours."""
        figure, axes = canvas(axes)
        values, index = self.singular_values, np.arange(1, self.singular_values.size + 1)
        shown, starts = _thinned(values.size), _thinned(values.size, 60)
        counts = np.diff(starts, append=values.size)
        solution = np.divide(self.coefficients, values, out=np.full(values.size, np.nan), where=values > 0)
        axes.plot(index[shown], values[shown], "C0", label="singular value $s_i$")
        for series, colour, label in (
            (self.coefficients, "C1", "$|u_i·b|$"),
            (solution, "C2", "$|u_i·b| / s_i$"),
        ):
            axes.plot(index[shown], series[shown], ".", color=colour, markersize=2, alpha=0.3)
            trend = np.sqrt(np.add.reduceat(series**2, starts) / counts)
            axes.plot(starts + (counts + 1) / 2, trend, colour, label=label)
        if self.noise:
            axes.axhline(self.noise, color="k", linestyle="--", linewidth=1, label=f"noise floor, {self.noise:.3g}")
            axes.axvline(max(self.rank, 1), color="k", linestyle=":", linewidth=1, label=f"rank {self.rank}")
        axes.set(xscale="log", yscale="log", xlabel="$i$")
        axes.legend(fontsize="small", loc="lower left")
        return figure


@dataclass(frozen=True, eq=False)
class FilterFactors:
    """How much of each component of the naive solution an estimate keeps, as `filter_factors` returns it.

    Attributes
    ----------
    singular_values : ndarray
        Falling.
    factors : ndarray
        The share that is kept of each component; NaN where the data have none.

    Examples
    --------
    Tikhonov's are s² / (s² + λ).

    >>> from deblur import solve
    >>> A, b = np.diag([3.0, 1.0]), [1.0, 1.0]
    >>> filter_factors(A, b, solve(A, b, method="tikhonov", parameter=1).x).factors
    array([0.9, 0.5])
    """

    singular_values: np.ndarray = field(repr=False)
    factors: np.ndarray = field(repr=False)

    def plot(self, axes: "Axes | None" = None, label: str | None = None) -> "Figure":
        """The factors against the singular values. Call it again with the same axes to add another method."""
        figure, axes = canvas(axes)
        shown = _thinned(self.factors.size)
        axes.plot(self.singular_values[shown], self.factors[shown], ".", markersize=3, label=literal(label or ""))
        axes.set(xscale="log", ylim=(-0.2, 1.7), xlabel="singular value", ylabel="filter factor")
        if label:
            axes.legend(fontsize="small", markerscale=3)
        return figure


def picard(A: Any, b: Any, *, noise: float | None = None, factorisation: str = "auto") -> Picard:
    """The singular values of A, and the size of b along each.

    Where no exact SVD is within reach, a blur is taken as periodic, and a matrix gives its Ritz values, of
    which the first are singular values and the last each merge many.

    Parameters
    ----------
    A : Blur, matrix or LinearOperator
        As in `solve`.
    b : array_like
        The data, flat or as an image.
    noise : float, optional
        The deviation of the noise in `b`, which is otherwise estimated.
    factorisation : {"auto", "fft", "dct", "kronecker", "dense", "krylov"}
        How to find the SVD; by default the cheapest exact way.

    Returns
    -------
    Picard
        With the `rank` at which the signal sinks under the noise, and a `plot`.

    References
    ----------
    Hansen, "The discrete Picard condition for discrete ill-posed problems", BIT, 1990.

    Examples
    --------
    >>> picard([[0.0, 2.0], [1.0, 0.0]], [4.0, -3.0]).coefficients
    array([4., 3.])
    """
    operator, data = as_system(A, b)
    if noise is None:
        noise = float(estimate_planes(data).variance(data).mean()) ** 0.5
    sigma = amount(noise, "the noise")
    if svd := spectral.factorise(operator, factorisation):
        values, coefficients, note = svd.values, svd.left(data)[0], svd.note
    elif isinstance(operator, Convolution) and operator.uniform and factorisation == "auto":
        svd = spectral.Fourier(Convolution(operator.psf, operator.data_shape, "periodic"))
        values, coefficients = (
            svd.values,
            svd.left(data if operator.boundary == "full" else _tapered(data))[0],
        )
        note = "No exact SVD is within reach, so the FFT of the same blur with periodic borders stood in."
    else:
        ritz = krylov.Projection(operator.forward, operator.adjoint, data, krylov.DIMENSION, orthogonal=True)
        values, coefficients = ritz.values, ritz.coefficients
        note = f"A Krylov projection of {values.size} steps stood in for the SVD."
    order = np.argsort(-values, kind="stable")
    return Picard(values[order], abs(coefficients[order]), sigma, note)


def filter_factors(A: Any, b: Any, x: Any) -> FilterFactors:
    """The φ for which x = Σ φᵢ (uᵢ·b / sᵢ) vᵢ.

    Parameters
    ----------
    A : Blur, matrix or LinearOperator
        One whose exact SVD is within reach: small, separable or periodic.
    b : array_like
        The data, flat or as an image.
    x : array_like
        An estimate, by any method.

    Returns
    -------
    FilterFactors
        With a `plot`.

    Examples
    --------
    >>> filter_factors([[2.0, 0.0], [0.0, 1.0]], [2.0, 4.0], [1.0, 1.0]).factors
    array([1.  , 0.25])
    """
    operator, data = as_system(A, b)
    estimate, svd = as_plane(x, operator.shape, "x"), exact_svd(operator)
    kept, given, order = (
        svd.values * svd.right(estimate)[0],
        svd.left(data)[0],
        np.argsort(-svd.values, kind="stable"),
    )
    factors = np.divide(kept, given, out=np.full(given.size, np.nan), where=given != 0)
    return FilterFactors(svd.values[order], factors[order])


def exact_svd(operator: Operator) -> spectral.Svd:
    if svd := spectral.factorise(operator):
        return svd
    rows, columns = spectral.dimensions(operator)
    raise DeblurError(
        f"this needs the exact SVD, and A is too large for one at {rows} × {columns}: "
        "use a smaller problem, a separable PSF or periodic borders"
    )


def _tapered(data: np.ndarray) -> np.ndarray:
    """The data faded to their mean at the borders, so that they wrap round, with the noise's power kept."""
    window = functools.reduce(np.multiply.outer, (np.hanning(n + 2)[1:-1] for n in data.shape[1:]))
    return data.mean() + (data - data.mean()) * window / np.sqrt(np.mean(window**2))


def _thinned(size: int, most: int = _DOTS) -> np.ndarray:
    """Indices that spread evenly over a logarithmic axis."""
    return np.unique(np.geomspace(1, size + 1, most, endpoint=False).astype(int)) - 1
