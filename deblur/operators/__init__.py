"""Linear maps. Solvers see an `Operator` on shaped arrays; `Blur` is its flat, public face."""

from typing import Protocol, runtime_checkable

from ..backend.arrays import Array
from .convolution import BOUNDARIES, Convolution
from .varying import Varying, blurring, explaining

__all__ = ["BOUNDARIES", "Convolution", "Operator", "Varying", "blurring", "explaining"]


@runtime_checkable
class Operator(Protocol):
    """Maps (planes, *shape) to (planes, *data_shape), each plane alone, in the precision that it is given."""

    shape: tuple[int, ...]
    data_shape: tuple[int, ...]

    @property
    def norm(self) -> float:
        """An upper bound on the largest singular value."""

    def forward(self, x: Array, out: Array | None = None) -> Array: ...

    def adjoint(self, y: Array, out: Array | None = None) -> Array: ...
