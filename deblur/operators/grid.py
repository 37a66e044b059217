"""The periodic grid, on which the FFT makes a blur and the differences diagonal."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..backend import fourier
from ..backend.arrays import Array, like, namespace, pad, real_type


class PeriodicGrid:
    """Data lie under its `frame`, and the rest is unobserved. Its arrays are of the kind and precision of `sample`."""

    def __init__(self, shape: tuple[int, ...], frame: Sequence[slice], sample: Array) -> None:
        self.shape, self.dtype = shape, real_type(sample)
        self.frame: Any = (..., *frame)
        self._margins = [(part.start, n - part.stop) for part, n in zip(frame, shape, strict=True)]
        self._sample = namespace(sample).empty(0, dtype=sample.dtype, device=sample.device)

    def place(self, data: Array, mode: str = "constant") -> Array:
        """Planes of data on the grid, with zeros around, or as `numpy.pad` says."""
        return pad(data, self._margins, mode)

    def forward(self, x: Array) -> Array:
        return fourier.forward(x, len(self.shape))

    def inverse(self, spectrum: Array) -> Array:
        """The spectrum may be overwritten."""
        shape, sample = (*spectrum.shape[: -len(self.shape)], *self.shape), self._sample
        out = namespace(sample).empty(shape, dtype=sample.dtype, device=sample.device)
        return fourier.inverse(spectrum, len(self.shape), out)

    def filtered(self, x: Array, response: Array) -> Array:
        spectrum = self.forward(x)
        spectrum *= response
        return self.inverse(spectrum)

    def transfer(self, psf: np.ndarray) -> Array:
        return like(self._sample, fourier.transfer(psf, self.shape, self.dtype))

    @cached_property
    def roughness(self) -> Array:
        """The eigenvalues of DᵀD, where D takes differences along every axis."""
        return like(self._sample, fourier.roughness(self.shape, self.dtype))
