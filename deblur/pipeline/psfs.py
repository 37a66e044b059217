"""The PSF as the user gives it: values, a file, a spec, an earlier estimate, or a word that asks for one."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..backend.arrays import is_tensor, to_host
from ..errors import DeblurError, unknown
from ..estimate import MODELS, STARS, Estimate
from ..psf import load_each
from ..psf.field import Kernel, members
from ..psf.geometry import profiles, spread
from ..psf.sampling import Grid
from .assess import doubts, outcome_of


@dataclass(frozen=True, eq=False)
class EstimatedPSF:
    """A PSF found from the blurred image alone. `estimate_psf` describes it."""

    psf: Any
    spec: str | None
    reason: str
    warnings: tuple[str, ...]
    outcome: str
    advice: str
    chance: float
    blurred: bool
    doubtful: bool
    only: np.ndarray | None = field(repr=False)
    _blur: Estimate = field(repr=False)

    @classmethod
    def of(cls, blur: Estimate) -> "EstimatedPSF":
        outcome, warnings = outcome_of(blur), tuple(finding.text for finding in doubts(blur))
        spec, advice = blur.psfs[0].spec if len(blur.psfs) == 1 else None, "" if outcome == "improved" else blur.advice
        trust = outcome, advice, blur.chance or 0.0, blur.blurred, outcome in ("unsure", "failed")
        return cls(kernels(blur), spec, blur.reason, warnings, *trust, blur.subject, blur)


def kernels(blur: Estimate) -> Any:
    """The one kernel, or a list with each channel's."""
    found = [each.kernel for each in blur.psfs]
    return found if len(found) > 1 else found[0] if found else None


def is_auto(psf: Any) -> bool:
    """Whether the PSF is to be found from the image."""
    return isinstance(psf, str) and (psf.partition(":")[0].strip().lower() == "auto" or _says_stars(psf))


def _says_stars(spec: str) -> bool:
    return spec.strip().lower() == STARS and not Path(spec).is_file()


def model_of(spec: str) -> str | None:
    """The model that an `auto` spec names, if any."""
    model = STARS if _says_stars(spec) else spec.partition(":")[2].strip().lower() or None
    if model and model not in (*MODELS, STARS):
        raise unknown("PSF model", model, [*MODELS, STARS])
    return model


def given(psf: Any, image: Grid | None = None) -> Estimate | None:
    """The user's PSFs, one for all channels or one for each; None if they are to be estimated."""
    if is_auto(psf):
        model_of(psf)
        return None
    if isinstance(psf, EstimatedPSF):  # It may be of another picture, so its doubts stand, but not its confidence.
        return replace(psf._blur, chance=None, reason="") if psf.outcome == "improved" else psf._blur
    loaded = load_each(to_host(psf) if is_tensor(psf) else psf, image)
    if len({each.kernel.ndim for each in loaded}) > 1:
        raise DeblurError("some of the PSFs are 2-D and some 3-D: give the same kind for every channel")
    return Estimate(tuple(loaded))


def axes_of(psf: Any, blur: Estimate | None, has_depth: bool) -> int:
    """How many axes the blur has. One that is left open takes in the depth of a stack."""
    return blur.psfs[0].kernel.ndim if blur else 2 + (has_depth and model_of(psf) is None)


def check_size(kernel: Kernel, size: tuple[int, ...]) -> None:
    """Refuse a PSF that dwarfs its image. The work grows with the PSF, and next to nothing could be restored."""
    for k, line, n in zip(kernel.shape, profiles(abs(members(kernel)).sum(0)), size, strict=True):
        if k > max(4 * n, 256) and spread(line) > n:
            raise DeblurError(f"the PSF is {k} pixels across, and the image only {n}: check the PSF's size and units")
