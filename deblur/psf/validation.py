"""What a PSF and a model's arguments must be, and how large a PSF may get."""

import math
import numbers
from collections.abc import Iterable

import numpy as np

from ..errors import DeblurError

MAX_SAMPLES = 2**27
MAX_MODEL_WIDTH = 4097


def check(array: object) -> np.ndarray:
    """The array as float64, unscaled, if it can be a PSF."""
    values = real_array(array)
    if not np.isfinite(values).all():
        raise DeblurError("the PSF is not finite: replace its NaN and infinite values with zeros")
    return values


def real_array(array: object) -> np.ndarray:
    """`check` without the test for NaN and infinity."""
    try:
        values = np.asarray(array)
    except ValueError:
        raise DeblurError("the PSF's rows differ in length: give a rectangular array") from None
    if values.dtype.kind not in "biuf":
        raise DeblurError(f"the PSF is not real (its type is {values.dtype}): give an array of real numbers")
    if values.size == 0:
        raise DeblurError(f"the PSF is empty (its shape is {values.shape}): give at least one value")
    if values.ndim == 0:
        raise DeblurError("the PSF is a single number: give an array, a file or a spec such as 'gaussian:2'")
    if values.size > MAX_SAMPLES:
        raise DeblurError(f"the PSF has {values.size:,} samples, over the limit of {MAX_SAMPLES:,}: crop it")
    return values.astype(np.float64, copy=False)


def number(value: object, what: str, low: float = -math.inf, high: float = math.inf) -> float:
    """A model's argument, which must be finite and in (low, high]."""
    if isinstance(value, numbers.Real) and math.isfinite(value) and low < float(value) <= high:
        return float(value)
    bounds = [f" above {low:g}"] * math.isfinite(low) + [f" at most {high:g}"] * math.isfinite(high)
    shown = f"{float(value):g}" if isinstance(value, numbers.Real) else repr(value)
    raise DeblurError(f"the PSF's {what} must be a finite number{' and'.join(bounds)}, not {shown}")


def offsets(reaches: Iterable[float]) -> tuple[np.ndarray, ...]:
    """Open grids of whole offsets from the centre, out to each axis's reach, within the size limits."""
    radii = [math.ceil(min(reach, MAX_MODEL_WIDTH) - 1e-9) for reach in reaches]
    widths = [2 * radius + 1 for radius in radii]
    if max(widths) > MAX_MODEL_WIDTH or math.prod(widths) > MAX_SAMPLES:
        raise DeblurError(
            f"the PSF would pass the limit of {MAX_MODEL_WIDTH} pixels across or {MAX_SAMPLES:,} samples: "
            "check its size and units"
        )
    return np.ix_(*(np.arange(-radius, radius + 1.0) for radius in radii))
