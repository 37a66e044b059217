"""Arrays of any library that follows the array API standard, and the way between them and NumPy's."""

from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

import numpy as np
from array_api_compat import array_namespace, is_array_api_obj, is_torch_array

from ..errors import DeblurError

Array = Any
Function = TypeVar("Function", bound=Callable[..., Any])


def namespace(x: Array) -> Any:
    return np if isinstance(x, np.ndarray) else array_namespace(x)


def is_foreign(x: object) -> bool:
    """Whether this is another library's array, which holds its values and may live on another device."""
    return not isinstance(x, np.ndarray | np.generic) and hasattr(x, "__dlpack__") and is_array_api_obj(x)


def is_tensor(x: object) -> bool:
    return is_torch_array(x)


def to_host(x: Any) -> Any:
    if not is_foreign(x):
        return x
    if is_tensor(x):  # NumPy has no bfloat16.
        return (x.float() if str(x.dtype) == "torch.bfloat16" else x).numpy(force=True)
    return np.from_dlpack(x, device="cpu")


def rectangular(values: Any, name: str) -> np.ndarray:
    """What a user gave, as NumPy's array."""
    try:
        return np.asarray(values)
    except ValueError:
        raise DeblurError(f"{name} has rows of different lengths: give a rectangular array") from None


def like(x: Array, values: np.ndarray) -> Array:
    """NumPy's `values` in the library and on the device of `x`. torch takes none that are flipped or read-only."""
    return namespace(x).asarray(np.require(values, None, ("C", "W")), device=x.device) if is_foreign(x) else values


def constant(x: Array, make: Callable[..., np.ndarray], *arguments: Any) -> Array:
    """`make(*arguments)` in the library of `x`. Its device keeps a few, so they are not sent again at each step."""
    return _kept(namespace(x), x.device, make, arguments) if is_foreign(x) else make(*arguments)


@lru_cache(32)
def _kept(xp: Any, device: Any, make: Callable[..., np.ndarray], arguments: tuple) -> Array:
    return xp.asarray(make(*arguments), device=device)


def copied(x: Array) -> Array:
    return namespace(x).asarray(x, copy=True)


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
    """Each plane of `x` with margins, as by `numpy.pad`, in a mode that copies values or adds zeros."""
    if not is_foreign(x):
        return np.pad(x, [(0, 0), *margins], mode)
    xp, sides = namespace(x), list(zip(x.shape[1:], margins, strict=True))
    if mode == "constant":
        wider = xp.zeros((x.shape[0], *(n + sum(both) for n, both in sides)), dtype=x.dtype, device=x.device)
        wider[:, *(slice(before, before + n) for n, (before, _) in sides)] = x
        return wider
    for axis, (n, both) in enumerate(sides, 1):
        x = xp.take(x, constant(x, _sources, n, tuple(both), mode), axis=axis) if any(both) else x
    return x


def _sources(length: int, margins: tuple[int, int], mode: Any) -> np.ndarray:
    return np.pad(np.arange(length), margins, mode)


def local_mean(x: Array, width: int, mode: Any = "reflect") -> Array:
    """Each plane of `x` averaged over a box. It is for setting up, and goes by way of the host."""
    from scipy.ndimage import uniform_filter

    return like(x, uniform_filter(to_host(x), width, mode=mode, axes=range(1, x.ndim)))
