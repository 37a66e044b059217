"""Linear maps. Solvers see an `Operator` on shaped arrays; `Blur` is its flat, public face."""

from typing import Protocol

import numpy as np

from .convolution import BOUNDARIES, Convolution

__all__ = ["BOUNDARIES", "Convolution", "Operator"]


class Operator(Protocol):
    """Maps (planes, *shape) to (planes, *data_shape), each plane alone, in the precision that it is given."""

    shape: tuple[int, ...]
    data_shape: tuple[int, ...]

    @property
    def norm(self) -> float:
        """An upper bound on the largest singular value."""

    def forward(self, x: np.ndarray, out: np.ndarray | None = None) -> np.ndarray: ...

    def adjoint(self, y: np.ndarray, out: np.ndarray | None = None) -> np.ndarray: ...
