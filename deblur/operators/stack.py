"""Operators out of operators: one after another, and side by side. Frames of one scene are a stack of chains."""

import math
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any

from ..backend.arrays import Array, into, namespace
from ..errors import DeblurError
from .protocol import Operator


class Chain:
    """The product A₁A₂…, of which the last acts first: `Chain(blur, warp)` blurs the warped image.

    Parameters
    ----------
    *operators : Operator or Blur
        The data of each are the image of the one before it.

    Examples
    --------
    >>> import numpy as np
    >>> Chain([[1, 1]], [[2, 0], [0, 3]]).forward(np.ones((1, 2)))
    array([[5.]])
    """

    def __init__(self, *operators: Any) -> None:
        self.operators = _members(operators)
        for outer, inner in pairwise(self.operators):
            if outer.shape != inner.data_shape:
                raise DeblurError(f"an operator on {outer.shape} follows data of {inner.data_shape}: make them agree")
        self.shape, self.data_shape = self.operators[-1].shape, self.operators[0].data_shape

    @property
    def norm(self) -> float:
        return math.prod(each.norm for each in self.operators)

    def forward(self, x: Array, out: Array | None = None) -> Array:
        for each in reversed(self.operators):
            x = each.forward(x)
        return into(out, x)

    def adjoint(self, y: Array, out: Array | None = None) -> Array:
        for each in self.operators:
            y = each.adjoint(y)
        return into(out, y)


class Stack:
    """Several measurements of one image. Their data lie along a new first axis, or end to end if their shapes differ.

    Parameters
    ----------
    operators : iterable of Operator or Blur
        All on images of one shape.

    Examples
    --------
    >>> import numpy as np
    >>> Stack([np.eye(2), 2 * np.eye(2)]).forward(np.array([[1.0, 3.0]]))
    array([[[1., 3.],
            [2., 6.]]])
    """

    def __init__(self, operators: Iterable[Any]) -> None:
        self.operators = _members(operators)
        if len(shapes := {each.shape for each in self.operators}) > 1:
            raise DeblurError(f"the operators take images of shapes {sorted(shapes)}: give them all one shape")
        self.shape, first = self.operators[0].shape, self.operators[0].data_shape
        self._ends = list(accumulate((math.prod(each.data_shape) for each in self.operators), initial=0))
        alike = all(each.data_shape == first for each in self.operators)
        self.data_shape = (len(self.operators), *first) if alike else (self._ends[-1],)

    @property
    def norm(self) -> float:
        return math.hypot(*(each.norm for each in self.operators))

    def forward(self, x: Array, out: Array | None = None) -> Array:
        xp = namespace(x)
        parts = [xp.reshape(each.forward(x), (x.shape[0], -1)) for each in self.operators]
        return into(out, xp.reshape(xp.concat(parts, axis=1), (-1, *self.data_shape)))

    def adjoint(self, y: Array, out: Array | None = None) -> Array:
        xp = namespace(y)
        flat, parts = xp.reshape(y, (y.shape[0], -1)), zip(self.operators, pairwise(self._ends), strict=True)
        return into(out, sum(each.adjoint(xp.reshape(flat[:, a:b], (-1, *each.data_shape))) for each, (a, b) in parts))


def _members(operators: Iterable[Any]) -> list[Operator]:
    from .blur import as_operator  # It loads SciPy's sparse matrices.

    if not (members := list(map(as_operator, operators))):
        raise DeblurError("there are no operators: give at least one")
    return members
