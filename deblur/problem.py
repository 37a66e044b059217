"""What every method is given, and what it yields."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from .errors import DeblurError
from .kernels.vectors import norm
from .noise import Noise
from .operators import Convolution, Operator


class Point(NamedTuple):
    """One estimate on a path. A method may reuse the arrays for its next point."""

    parameter: float
    x: np.ndarray
    predicted: np.ndarray  # `problem.forward(x)`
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
    observed: np.ndarray  # the data, with missing pixels filled in from their neighbours
    traits: Traits
    missing: np.ndarray | None = None
    saturated: np.ndarray | None = None  # where `observed` is only a lower bound
    truth: np.ndarray | None = None  # shaped like x, or like `shown(x)`
    from_zero: bool = True

    @cached_property
    def known(self) -> np.ndarray | None:
        """1 where the data can be taken at their word and 0 elsewhere; None if they all can."""
        unknown = [mask for mask in (self.missing, self.saturated) if mask is not None]
        return (~np.any(unknown, axis=0)).astype(self.observed.dtype) if unknown else None

    @cached_property
    def data(self) -> np.ndarray:
        return self.masked(self.observed)

    @cached_property
    def count(self) -> int:
        """The number of known data."""
        return self.observed.size if self.known is None else max(1, int(np.count_nonzero(self.known)))

    @cached_property
    def runaway(self) -> float:
        """A norm that no prediction reaches unless its method has diverged."""
        return (4 if self.saturated is None else 1e4) * (norm(self.observed) + self.traits.scale * self.count**0.5)

    def masked(self, y: np.ndarray) -> np.ndarray:
        return y if self.known is None else y * self.known

    def forward(self, x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        y = self.operator.forward(x, out)
        return y if self.known is None else np.multiply(y, self.known, out=y)

    def adjoint(self, y: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return self.operator.adjoint(self.masked(y), out)

    def start(self) -> np.ndarray:
        """A new first estimate: zero, or the data extended past the frame and blurred once more.

        The second blur matters: iterations never remove the noise that the start has where the PSF is blind.
        """
        if self.from_zero:
            return np.zeros((len(self.observed), *self.operator.shape), self.observed.dtype)
        psf, shape = self.blur.psf, self.operator.shape
        margins = [
            (k - 1 - before, n + before - m)
            for k, before, n, m in zip(psf.shape, self.blur.before, shape, self.operator.data_shape, strict=True)
        ]
        wide = np.pad(self.observed, [(0, 0), *margins], "wrap" if self.blur.boundary == "periodic" else "edge")
        return Convolution(np.flip(psf), wide.shape[1:], "unknown").forward(wide)

    def shown(self, x: np.ndarray) -> np.ndarray:
        """The part of an estimate that the user gets."""
        return x[:, *self.operator.frame] if isinstance(self.operator, Convolution) else x

    def error(self, x: np.ndarray) -> float:
        """The distance from the truth."""
        assert self.truth is not None
        return norm((x if x.shape == self.truth.shape else self.shown(x)) - self.truth)

    @property
    def blur(self) -> Convolution:
        """The operator, for methods that need its PSF."""
        if not isinstance(self.operator, Convolution):
            raise DeblurError("this method needs a PSF: give A as a deblur.Blur, or choose another method")
        return self.operator

    @cached_property
    def spread(self) -> np.ndarray | None:
        """Each pixel's noise as a multiple of the typical one; None if it is the same everywhere."""
        noise, sigma = self.traits.noise, self.traits.sigma
        if not noise.gain or not sigma:
            return None
        signal = uniform_filter(self.observed, 5, mode="nearest", axes=range(1, self.observed.ndim))
        return np.sqrt(np.maximum(noise.variance(signal) / sigma**2, 0.04))

    def residual(self, predicted: np.ndarray) -> np.ndarray:
        """What a prediction leaves of the data, scaled so that the noise in it is `traits.sigma` everywhere."""
        residual = self.masked(self.observed - predicted)
        return residual if self.spread is None else residual / self.spread
