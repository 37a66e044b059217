"""The PSF of each channel: as given, as corrected by a look at the image, or estimated from it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import psf as models
from ..backend.arrays import is_tensor, to_host
from ..camera.survey import Survey
from ..errors import DeblurError, unknown
from ..estimate import MODELS, Tone, find_blur, review
from ..estimate.estimator import EstimatedPSF
from ..observation import Observation
from ..psf.field import Kernel, members
from ..psf.geometry import profiles, spread
from ..psf.sampling import Grid
from ..settings import Settings
from .findings import Finding

STARS = "stars"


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


def axes_of(psf: Any, loaded: list[models.Loaded], has_depth: bool) -> int:
    """How many axes the blur has. One that is left open takes in the depth of a stack."""
    return loaded[0].kernel.ndim if loaded else 2 + (has_depth and model_of(psf) is None)


def given(psf: Any, image: Grid | None = None) -> list[models.Loaded]:
    """The user's PSFs, one for all channels or one for each; none if it is to be estimated."""
    if is_auto(psf):
        model_of(psf)
        return []
    psf = to_host(psf) if is_tensor(psf) else psf
    loaded = models.load_each(psf.psf if isinstance(psf, EstimatedPSF) else psf, image)
    if len({each.kernel.ndim for each in loaded}) > 1:
        raise DeblurError("some of the PSFs are 2-D and some 3-D: give the same kind for every channel")
    return loaded


def stated(image: Grid) -> list[models.Loaded]:
    """The PSF of each channel from its file's own account of the microscope; none unless that is whole."""
    if not image.optics or any(each.lacks({}) for each in image.optics):
        return []
    loaded = models.load_each([each.model or "widefield" for each in image.optics], image)
    doubt = "The PSF is a widefield microscope's, as the file names no other that has a model: check that."
    return [
        each if optics.model else replace(each, warnings=(doubt,))
        for each, optics in zip(loaded, image.optics, strict=True)
    ]


def of_estimate(found: EstimatedPSF) -> list[models.Loaded]:
    label = "estimated across the frame" if isinstance(found.psf, models.Field) else found.spec or "estimated"
    labels = found._labels or [label + " on a moving subject" * (found.only is not None)]
    kernels = found.psf if isinstance(found.psf, list) else [found.psf]
    return [models.Loaded(kernel, found.warnings, None, label) for kernel, label in zip(kernels, labels, strict=True)]


def check_size(kernel: Kernel, size: tuple[int, ...]) -> None:
    """Refuse a PSF that dwarfs its image. The work grows with the PSF, and next to nothing could be restored."""
    for k, line, n in zip(kernel.shape, profiles(abs(members(kernel)).sum(0)), size, strict=True):
        if k > max(4 * n, 256) and spread(line) > n:
            raise DeblurError(f"the PSF is {k} pixels across, and the image only {n}: check the PSF's size and units")


def estimated(scene: Observation, spec: str, settings: Settings, tones: Sequence[Tone | None] = ()) -> EstimatedPSF:
    found = find_blur(scene, model_of(spec), settings, tones)
    kernels, chance = [each.kernel for each in found.psfs], 1.0 if found.chance is None else found.chance
    outcome = (
        ("improved" if chance >= 0.8 else "unsure") if found.blurred else "sharp" if found.sharp > 0.5 else "failed"
    )
    warnings = {
        "unsure": (f"The PSF is doubtful: {found.doubt}.",),
        "failed": (f"No PSF was found that can be trusted: {found.doubt}.",),
    }.get(outcome, ())
    return EstimatedPSF(
        kernels[0] if len(kernels) == 1 else kernels,
        found.psfs[0].spec if len(kernels) == 1 else None,
        found.reason,
        warnings,
        outcome,
        found.advice * (outcome != "improved"),
        chance,
        found.subject,
        found.tone,
        tuple(each.label for each in found.psfs),
        found.proposer == STARS,
        found.rivals,
    )


def reviewed(scene: Observation, survey: Survey) -> tuple[np.ndarray, tuple[Finding, ...]]:
    """The PSF to use for a picture, after a look at the given one where the picture is best textured."""
    model, layout = survey.model, scene.axes
    sides = [min(n, review.side(model.blur.psf)) for n in layout.size]
    centres = [(part.start + part.stop) // 2 for part in survey.boxes[0]]
    starts = [min(max(0, c - side // 2), n - side) for c, side, n in zip(centres, sides, layout.size, strict=True)]
    planes = scene.read(layout.region(0, survey.frame, [slice(a, a + n) for a, n in zip(starts, sides, strict=True)]))
    observed, faults = model.inspect(planes)
    unusable = [each for each in (faults.missing, observed >= model.white, model.glare(observed)) if each is not None]
    psf, size, turned = review.review(np.where(np.any(unusable, (0, 1)), np.nan, observed.mean(0)), model.blur.psf)
    if size == 1 and not turned:
        return psf, ()
    signs = [f"{size:.0%} of its size"] * (size != 1) + ["turned by 180°"] * turned
    text = f"The PSF does not seem to fit this image, whose blur is {' and '.join(signs)}. "
    if psf is model.blur.psf:
        return psf, (Finding("psf-narrow", size, text + "Some blur is left: try a wider PSF."),)
    return psf, (Finding("psf-changed", size, text + "It was changed to suit; name a method to use it as given."),)
