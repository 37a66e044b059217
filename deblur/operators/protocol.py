"""What a solver asks of a linear map."""

from typing import Protocol, runtime_checkable

from ..backend.arrays import Array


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
