"""A blur with unknown or periodic borders, placed on a periodic grid where the FFT makes it diagonal."""

import numpy as np

from ..kernels import fourier
from ..problem import Problem


class Grid:
    """The image fills the grid's first corner, and the data lie under its frame. The rest is unobserved."""

    def __init__(self, problem: Problem) -> None:
        blur, dtype = problem.blur, problem.observed.dtype
        self.shape = blur.shape if blur.boundary == "periodic" else fourier.fast_shape(blur.shape)
        self.ndim = len(self.shape)
        self.image = (slice(None), *map(slice, blur.shape))
        self.frame = (slice(None), *blur.frame)
        self.transfer = fourier.transfer(blur.psf, self.shape, dtype)
        self.power = self.transfer.real**2 + self.transfer.imag**2
        self._margins = [(part.start, n - part.stop) for part, n in zip(blur.frame, self.shape, strict=True)]

    @staticmethod
    def suits(problem: Problem) -> bool:
        return getattr(problem.operator, "boundary", None) in ("unknown", "periodic")

    def place(self, data: np.ndarray) -> np.ndarray:
        """Values of the data's shape on the grid, with zeros around."""
        return np.pad(data, [(0, 0), *self._margins])

    def extend(self, data: np.ndarray) -> np.ndarray:
        """Values of the data's shape on the grid, with their edges carried on."""
        return np.pad(data, [(0, 0), *self._margins], "edge")

    def filtered(self, x: np.ndarray, response: np.ndarray) -> np.ndarray:
        """Planes on the grid, with their spectrum multiplied by `response`."""
        spectrum = fourier.forward(x, self.ndim)
        return fourier.inverse(np.multiply(spectrum, response, out=spectrum), self.ndim, np.empty_like(x))
