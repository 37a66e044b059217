"""A PSF as the user gives it: a spec, a file or an array."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import DeblurError
from . import files, spec
from .geometry import centroid, rim, spread, trim
from .validation import check

Source = ArrayLike | str | os.PathLike[str]


@dataclass(frozen=True)
class Loaded:
    """A PSF that is ready for use."""

    kernel: np.ndarray  # sums to 1, with no empty margins
    warnings: tuple[str, ...]
    spacing: tuple[float, ...] | None  # micrometres along each axis
    label: str


def load(source: Source) -> Loaded:
    """The one PSF that a spec, file or array holds."""
    first, *others = load_each(source)
    if others:
        raise DeblurError(f"got a PSF for each of {1 + len(others)} channels ({first.label}): give just one")
    return first


def load_each(source: Source | list[Source] | tuple[Source, ...]) -> list[Loaded]:
    """One PSF for each channel if the source has channels or is a list of sources, and otherwise just one."""
    if isinstance(source, list | tuple) and source and all(map(_stands_alone, source)):
        return [load(each) for each in source]
    if isinstance(source, str) and not _exists(source) and (spec.is_spec(source) or not source.strip()):
        kernel, spacing = spec.build(source)
        return [Loaded(trim(kernel), (), spacing, source.strip())]
    if not isinstance(source, str | os.PathLike):
        return [_prepare(source, None, "array")]
    path = Path(source)
    if not _exists(path):
        raise DeblurError(f"no PSF file {str(path)!r}: check the path, or give a spec such as 'gaussian:2'")
    recording = files.read(path)
    try:
        return [_prepare(channel, recording.spacing, path.name) for channel in recording.channels]
    except DeblurError as error:
        raise DeblurError(f"{path}: {error}") from None


def _stands_alone(item: object) -> bool:
    """Whether a list's item is a whole PSF, and not a row of one."""
    return isinstance(item, str | os.PathLike) or (isinstance(item, np.ndarray) and item.ndim > 1)


def _exists(path: str | Path) -> bool:
    with contextlib.suppress(OSError):
        return Path(path).is_file()
    return False


def _prepare(array: object, spacing: tuple[float, ...] | None, label: str) -> Loaded:
    kernel = check(array)
    kernel = kernel / (abs(kernel).max() or 1)
    total = kernel.sum()
    if abs(total) <= 1e-6 * abs(kernel).sum():
        raise DeblurError("the PSF sums to zero, so it passes no light: give the image of a point")
    if total < 0:
        raise DeblurError("the PSF has a negative sum: give a bright point on a dark ground")
    kernel = trim(kernel / total)
    return Loaded(kernel, _warnings(kernel), spacing, label)


def _warnings(kernel: np.ndarray) -> tuple[str, ...]:
    warnings = []
    cure = "If it is a recorded bead or star, prepare it with `deblur psf --from-bead` or `psf.from_bead`."
    floor = _pedestal(kernel.squeeze())
    if floor * kernel.size > 0.1:
        share = min(floor * kernel.size, 1)
        warnings.append(f"The PSF sits on a pedestal that holds {share:.0%} of its light. {cure}")
    core = (kernel - floor - 0.05 * (kernel.max() - floor)).clip(0)
    distance = float(np.linalg.norm(centroid(core)))
    if distance > 1.5 * max(1, spread(core)):
        warnings.append(f"The PSF is {distance:.1f} pixels off centre, so the result shifts as far. {cure}")
    return tuple(warnings)


def _pedestal(kernel: np.ndarray) -> float:
    """The level of a flat floor under the kernel, or 0. A box's top and a cut-off slope are not floors."""
    if min(kernel.shape, default=0) < 5:
        return 0.0
    outer, inner = (float(np.percentile(rim(kernel, depth), 20)) for depth in (0, 1))
    peak = kernel.max()
    is_flat = inner - outer < min(0.25 * outer, (peak - outer) / max(kernel.shape))
    return outer if is_flat and 0 < outer < 0.8 * peak else 0.0
