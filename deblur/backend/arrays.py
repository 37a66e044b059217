"""Arrays of any library that follows the array API standard, and the way between them and NumPy's."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from array_api_compat import array_namespace, is_array_api_obj

Array = Any
Function = TypeVar("Function", bound=Callable[..., Any])


def namespace(x: Array) -> Any:
    return np if isinstance(x, np.ndarray) else array_namespace(x)


def is_foreign(x: object) -> bool:
    """Whether this is another library's array, which holds its values and may live on another device."""
    return not isinstance(x, np.ndarray | np.generic) and hasattr(x, "__dlpack__") and is_array_api_obj(x)


def to_host(x: Any) -> Any:
    return np.from_dlpack(x, device="cpu") if is_foreign(x) else x


def like(x: Array, values: np.ndarray) -> Array:
    """NumPy's `values` in the library and on the device of `x`."""
    return namespace(x).asarray(values, device=x.device) if is_foreign(x) else values


def real_type(x: Array) -> np.dtype:
    """The precision of `x`, as NumPy names it."""
    return np.dtype(f"f{namespace(x).finfo(x.dtype).bits // 8}")


def fast_path(for_numpy: Callable[..., Any]) -> Callable[[Function], Function]:
    """Let `for_numpy` stand in for a portable function when the first argument is NumPy's."""

    def decorate(portable: Function) -> Function:
        @wraps(portable)
        def either(x: Array, *rest: Any) -> Any:
            return (for_numpy if isinstance(x, np.ndarray) else portable)(x, *rest)

        return cast(Function, either)

    return decorate


def into(out: Array | None, values: Array) -> Array:
    """The values, in the caller's buffer if there is one."""
    if out is None:
        return values
    out[...] = values
    return out


def pad(x: Array, margins: Sequence[tuple[int, int]], mode: Any = "constant") -> Array:
    """Each plane of `x` with margins, as by `numpy.pad`. It is for setting up, and goes by way of the host."""
    return like(x, np.pad(to_host(x), [(0, 0), *margins], mode))


def local_mean(x: Array, width: int, mode: Any = "reflect") -> Array:
    """Each plane of `x` averaged over a box, likewise."""
    from scipy.ndimage import uniform_filter

    return like(x, uniform_filter(to_host(x), width, mode=mode, axes=range(1, x.ndim)))
