"""The PSF of each channel: as given, as corrected by a look at the image, or estimated from it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import psf as models
from ..backend import threads
from ..backend.arrays import is_tensor, to_host
from ..calibrate.blind import MODELS, EstimatedPSF, Tone, colour_weights, estimate, review
from ..calibrate.saturation import saturation_level
from ..errors import DeblurError, unknown
from ..psf.field import Kernel, members
from ..psf.geometry import profiles, spread
from ..psf.sampling import Grid
from . import instruments
from .findings import Finding
from .layout import Box, Layout, as_box, middle_of
from .part import Part
from .scene import Scene
from .settings import Settings
from .survey import Survey

STARS = "stars"

_WINDOW = 4096  # the side of the central part of a huge image that is read for an estimate
_LONGEST_TRAIL = 600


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
    return models.sources.stated(image)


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


def estimated(scene: Scene, spec: str, settings: Settings, tones: Sequence[Tone | None] = ()) -> EstimatedPSF:
    """The scene is light, unless there are `tones` to choose from, of which None leaves the values as they are."""
    layout, model = scene.layout, model_of(spec)
    if model and settings.trail is not None:
        raise DeblurError(f"a trail is a PSF of its own, so there is no {model} to fit: give one or the other")
    if settings.only is not None:
        scene = replace(scene, part=Part.of(settings.only, layout.size))
    box = scene.part.box if scene.part and settings.region is None else as_box(settings.region, layout.size, "region")
    is_picture = len(layout.size) == 2 and layout.frames * layout.channels == 1
    window = tuple(middle_of(span, _WINDOW) for span in box)
    # A photograph is made ready on another thread, while this one looks for an instrument's PSF.
    picture = threads.started(partial(_Grey.of, scene, window, settings), is_picture and not scene.kind)
    may_be_instrument = model in (None, STARS) and settings.trail is None
    if may_be_instrument and (found := _of_instrument(scene, box, settings, model, tones)):
        return found
    if not is_picture:
        raise DeblurError(
            "this kind of PSF can be estimated only from one picture: give the PSF of this stack, or auto"
        )
    box, (planes, grey, trail, peak, white) = window, picture()
    scaled = [tone and partial(_of_scaled, tone, peak) for tone in tones]
    corner = np.array([part.start for part in box])
    may_vary = settings.may_vary and max(layout.size) <= 2 * _WINDOW
    frame = np.array([-corner, np.subtract(layout.size, 1) - corner]) if may_vary else None
    saturation = None if white is None else white / peak
    found = estimate(grey, model, saturation, scaled, trail, frame, _colours(planes, grey, peak))
    if found.only is None:
        return found
    margins = [(part.start, n - part.stop) for part, n in zip(box, layout.size, strict=True)]
    return replace(found, only=np.pad(found.only, margins))


class _Grey(NamedTuple):
    """A box of a picture as one plane, in units of its peak, with NaN for faults."""

    planes: np.ndarray  # as they were read
    grey: np.ndarray
    trail: np.ndarray | None
    peak: float
    white: float | None

    @classmethod
    def of(cls, scene: Scene, box: Box, settings: Settings) -> "_Grey":
        layout, white = scene.layout, settings.saturation
        planes = scene.read(layout.region(0, 0, box))
        peak = float(np.max(abs(planes), where=np.isfinite(planes), initial=0)) or 1.0
        if white is None and np.isfinite(planes).any():
            white = saturation_level(planes, scene.ceiling)
        weights = colour_weights(planes, white)

        def as_grey(planes: np.ndarray) -> np.ndarray:
            parts = (w * np.divide(plane, peak).astype("f4") for w, plane in zip(weights, planes, strict=True))
            return np.asarray(sum(parts))

        grey, trail = as_grey(planes), None
        if settings.trail is not None:
            trail = as_grey(scene.read(layout.region(0, 0, _trail_box(settings.trail, layout.size))))
        if settings.outliers and np.isfinite(grey).any():  # One sharp fault would argue that there is no blur.
            slight = Survey.of(Scene(grey, Layout(grey.shape, (0, 1))), 0, models.gaussian(1), Settings(), False).model
            if (missing := slight.inspect(grey[None])[1].missing) is not None:
                grey[missing[0]] = np.nan
        return cls(planes, grey, trail, peak, white)


def _of_instrument(
    scene: Scene, box: Box, settings: Settings, model: str | None, tones: Sequence[Tone | None]
) -> EstimatedPSF | None:
    """The PSF of a star field or of fluorescence, or None for a photograph."""
    layout = scene.layout
    is_stack = len(layout.size) > 2 or layout.frames * layout.channels > 1
    may_have_stars = len(layout.size) == 2 and (model or scene.kind != "microscope")
    asked = model is not None or (scene.kind == "sky" and is_stack)
    if may_have_stars and (found := instruments.from_stars(scene, box, settings, asked, tones[0] if tones else None)):
        return found
    if layout.colours == 1 and not tones and (is_stack or scene.kind == "microscope"):
        return instruments.fitted(scene, box)
    return None


def _colours(planes: np.ndarray, grey: np.ndarray, peak: float) -> Iterator[np.ndarray]:
    """Each plane in the grey's units and with its holes, the one with most contrast first. Grey has none."""
    sample = np.nan_to_num(planes[:, ::4, ::4] / peak, posinf=0, neginf=0)
    if (sample != sample[0]).any():
        for k in np.argsort(-sample.std((1, 2))):
            yield np.where(np.isfinite(grey), planes[k] / peak, np.nan).astype("f4")


def _of_scaled(tone: Tone, peak: float, values: np.ndarray) -> np.ndarray:
    return tone(values * peak) / peak


def _trail_box(trail: Any, size: tuple[int, ...]) -> Box:
    box = as_box(trail, size, "trail")
    if not all(5 <= part.stop - part.start <= _LONGEST_TRAIL for part in box):
        raise DeblurError(
            f"the trail's box must be 5 to {_LONGEST_TRAIL} pixels a side: draw it close around one light"
        )
    return box


def reviewed(scene: Scene, survey: Survey) -> tuple[np.ndarray, tuple[Finding, ...]]:
    """The PSF to use for a picture, after a look at the given one where the picture is best textured."""
    model, layout = survey.model, scene.layout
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
