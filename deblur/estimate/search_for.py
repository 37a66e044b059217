"""From an observation to an estimate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import psf as models
from ..backend import threads
from ..camera import faults_in
from ..camera.saturation import saturation_level
from ..errors import DeblurError
from ..observation import Box, Observation, Support, as_box, middle_of
from ..settings import Settings
from . import instruments
from .estimator import EstimatedPSF, Tone, estimate
from .result import Estimate
from .views import colour_weights

STARS = "stars"
_WINDOW = 4096  # the side of the central part of a huge image that is read for an estimate
_LONGEST_TRAIL = 600


def find_blur(scene: Observation, model: str | None, settings: Settings, tones: Sequence[Tone | None] = ()) -> Estimate:
    """The values are light, unless there are `tones` to choose from, of which None leaves the values as they are."""
    if scene.stated and model is None and settings.region is None and settings.trail is None:
        return Estimate(scene.stated, "optics")
    found = estimated(scene, model, settings, tones)
    label = "estimated across the frame" if isinstance(found.psf, models.Field) else found.spec or "estimated"
    labels = found._labels or [label + " on a moving subject" * (found.only is not None)]
    kernels = found.psf if isinstance(found.psf, list) else [found.psf]
    specs = [found.spec] * len(kernels)
    psfs = tuple(models.Loaded(kernel, (), None, a, b) for kernel, a, b in zip(kernels, labels, specs, strict=True))
    chance = min(found.chance, 0.79) if found.outcome == "unsure" else found.chance
    doubt = found.warnings[0].partition(": ")[2].rstrip(".") if found.warnings else ""
    name, sharp = STARS if found._of_stars else "blind", float(found.outcome == "sharp")
    return Estimate(
        psfs, name, found.reason, chance, sharp, doubt, found.advice, found.only, found._tone, found._rivals
    )


def estimated(
    scene: Observation, model: str | None, settings: Settings, tones: Sequence[Tone | None] = ()
) -> EstimatedPSF:
    """The scene is light, unless there are `tones` to choose from, of which None leaves the values as they are."""
    layout = scene.axes
    if model and settings.trail is not None:
        raise DeblurError(f"a trail is a PSF of its own, so there is no {model} to fit: give one or the other")
    if settings.only is not None:
        scene = replace(scene, support=Support.of(settings.only, layout.size))
    box = (
        scene.support.box
        if scene.support and settings.region is None
        else as_box(settings.region, layout.size, "region")
    )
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
    def of(cls, scene: Observation, box: Box, settings: Settings) -> "_Grey":
        layout, white = scene.axes, settings.saturation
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
            grey[faults_in(grey)] = np.nan
        return cls(planes, grey, trail, peak, white)


def _of_instrument(
    scene: Observation, box: Box, settings: Settings, model: str | None, tones: Sequence[Tone | None]
) -> EstimatedPSF | None:
    """The PSF of a star field or of fluorescence, or None for a photograph."""
    layout = scene.axes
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
