"""What every method is given, and what it yields."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .backend.arrays import Array, namespace, pad
from .backend.vectors import norm
from .errors import DeblurError
from .likelihoods import Likelihood
from .noise import Noise
from .operators import Convolution, Operator


class Point(NamedTuple):
    """One estimate on a path. A method may reuse the arrays for its next point."""

    parameter: float
    x: Array
    predicted: Array  # `problem.forward(x)`, at least where the data are known
    size: float | None = None  # what the method penalises, for the L-curve; by default the distance from the start
    note: str = ""  # a sentence for the result, on how the estimate was computed


@dataclass(frozen=True)
class Traits:
    """What holds for a whole image, so that all its crops and tiles are treated alike."""

    noise: Noise
    sigma: float  # the noise at a typical pixel
    scale: float  # the contrast: four standard deviations of the data
    floor: float = 0.0  # the lowest value
    colours: int = 1  # this many consecutive planes are the colours of one picture
    palette: np.ndarray | None = None  # the colours' principal directions, strongest first, one a row
    sky: float = 0.0  # the dark level that all the light stands on, where the image is sparse

    @classmethod
    def of(cls, values: np.ndarray, noise: Noise) -> "Traits":
        """The traits of data with these finite values."""
        peak = float(abs(values).max()) or 1.0
        scale = max(4 * float(values.std(dtype=float)), 1e-4 * peak)
        return cls(noise, float(noise.variance(values).mean(dtype=float)) ** 0.5, scale, float(values.min()))

    def mixed(self, planes: np.ndarray, matrix: np.ndarray | None = None) -> np.ndarray:
        """`matrix` times the colours of every pixel. By default that takes them along the palette."""
        if self.palette is None:
            return planes
        pixels = planes.reshape(-1, self.colours, planes[0].size)
        return np.einsum("pc,gcn->gpn", self.palette if matrix is None else matrix, pixels).reshape(planes.shape)


@dataclass(frozen=True, eq=False)
class Problem:
    """Find x from `data = forward(x) + noise`. Arrays have a leading axis of planes, which the operator keeps apart.

    Unknown pixels are zero in `data` and in `forward(x)`, so a least-squares method need not know of them.
    """

    operator: Operator
    likelihood: Likelihood
    traits: Traits
    truth: Array | None = None  # shaped like x, or like `shown(x)`
    from_zero: bool = True
    exact: bool = True  # inner solvers run until they converge, and not only until the picture stops changing

    @property
    def observed(self) -> Array:
        return self.likelihood.observed

    @cached_property
    def data(self) -> Array:
        return self.masked(self.observed)

    @property
    def count(self) -> int:
        return self.likelihood.count

    def masked(self, y: Array) -> Array:
        return self.likelihood.masked(y)

    def residual(self, predicted: Array) -> Array:
        return self.likelihood.whiten(predicted)

    def forward(self, x: Array, out: Array | None = None) -> Array:
        y = self.operator.forward(x, out)
        if self.likelihood.known is not None:
            y *= self.likelihood.known
        return y

    def adjoint(self, y: Array, out: Array | None = None) -> Array:
        return self.operator.adjoint(self.masked(y), out)

    def perturbed(self, change: Array) -> "Problem":
        return replace(self, likelihood=self.likelihood.perturbed(change))

    def start(self) -> Array:
        """A new first estimate: zero, or the data extended past the frame and blurred once more.

        The second blur matters: iterations never remove the noise that the start has where the PSF is blind.
        """
        data, shape = self.observed, self.operator.shape
        if self.from_zero:
            return namespace(data).zeros((data.shape[0], *shape), dtype=data.dtype, device=data.device)
        psf = self.blur.psf
        margins = [
            (k - 1 - before, n + before - m)
            for k, before, n, m in zip(psf.shape, self.blur.before, shape, self.operator.data_shape, strict=True)
        ]
        wide = pad(data, margins, "wrap" if self.wraps else "edge")
        return Convolution(np.flip(psf), wide.shape[1:], "unknown").forward(wide)

    def shown(self, x: Array) -> Array:
        """The part of an estimate that the user gets."""
        return x[:, *self.operator.frame] if isinstance(self.operator, Convolution) else x

    def error(self, x: Array) -> float:
        """The distance from the truth."""
        assert self.truth is not None
        return norm((x if x.shape == self.truth.shape else self.shown(x)) - self.truth)

    @cached_property
    def runaway(self) -> float:
        """A norm that no prediction reaches unless its method has diverged."""
        size = norm(self.observed) + self.traits.scale * self.count**0.5
        return (4 if self.likelihood.saturated is None else 1e4) * size

    @property
    def wraps(self) -> bool:
        """Whether the first and last pixels of each axis are neighbours."""
        return getattr(self.operator, "wraps", False)

    @property
    def blur(self) -> Convolution:
        """The operator, for methods that need its PSF."""
        if not isinstance(self.operator, Convolution):
            raise DeblurError("this method needs a PSF: give A as a deblur.Blur, or choose another method")
        return self.operator
