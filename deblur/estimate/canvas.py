"""A view on a larger periodic grid, where convolution is a product of spectra."""

from functools import cached_property

import numpy as np

from ..backend import fourier
from ..operators.grid import PeriodicGrid
from .views import View


class Canvas(PeriodicGrid):
    """The data, whose unknown pixels (past the frame, missing or saturated) follow the latest prediction."""

    def __init__(self, view: View, kernel_shape: tuple[int, ...]) -> None:
        height, width = view.pixels.shape
        shape = fourier.fast_shape([height + kernel_shape[0] + 4, width + kernel_shape[1] + 4])
        super().__init__(shape, np.s_[0:height, 0:width], view.pixels)
        self.data = bridged(view.pixels, shape)
        self.unknown = np.ones(shape, np.float32)
        self.unknown[self.frame] = view.missing
        self.spectrum = self.forward(self.data)
        self.roughness[0, 0] = 1e-9

    @cached_property
    def rings(self) -> np.ndarray:
        """For each frequency, the index of its ring about zero."""
        return (60 * fourier.radius(self.shape)).astype(int)

    def inverse(self, spectrum: np.ndarray) -> np.ndarray:
        """From a copy in single precision, so that the spectrum is kept."""
        return super().inverse(spectrum.astype(np.complex64))

    def follow(self, prediction: np.ndarray, relax: float = 1.0) -> None:
        """Move the unknown pixels to a prediction, given as a spectrum; past it, if `relax` is above 1."""
        self.data += relax * self.unknown * (self.inverse(prediction) - self.data)
        self.spectrum = self.forward(self.data)

    def lags(self, spectrum: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """The correlation that has this spectrum, at offsets up to `radii`."""
        offsets = (np.arange(-radius, radius + 1) % n for radius, n in zip(radii, self.shape, strict=True))
        return self.inverse(spectrum)[np.ix_(*offsets)] / self.data.size**0.5


def bridged(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """In the first corner of a periodic grid, with no jump anywhere."""
    return _bridged(_bridged(plane, shape[0]).T, shape[1]).T.copy()


def _bridged(rows: np.ndarray, length: int) -> np.ndarray:
    """Add rows that fade from the last one back to the first."""
    fade = np.linspace(0, 1, length - len(rows) + 2, dtype=np.float32)[1:-1, None]
    return np.concatenate([rows, rows[-1] * (1 - fade) + rows[0] * fade])
