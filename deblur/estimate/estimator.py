"""From an image to a PSF, the tone curve under which it fits best, and an honest word on both."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from scipy import ndimage

from ..backend import threads
from ..errors import DeblurError
from ..psf.field import middle
from . import confidence, softness, subject, trails, varying
from .edges import WIDEST
from .judge import Candidate, Judge
from .kernel import POINT, extent, reframe
from .search import SLIGHT, best, closer, search
from .views import Views

Tone = Callable[[np.ndarray], np.ndarray]  # from stored values to light

_IMPROVED, _UNSURE = 0.8, 0.5  # the least chance of helping, for each of these outcomes
_PARTLY = 0.4  # the misfit from which a part of the frame plainly has another blur
_RETRIES = 2  # on single colours, which caps the time
_HABIT = 0, 0.03, 0.1  # by how much each tone curve must explain the spectrum better than the likeliest


@dataclass(frozen=True)
class EstimatedPSF:
    """A PSF found from the blurred image alone."""

    psf: Any  # sums to 1, and is centred at `n // 2`; a `Field` if the blur varies, or a list for several channels
    spec: str | None  # such as "disk:4.2", if a model explains the blur
    reason: str
    warnings: tuple[str, ...]
    outcome: str = "improved"  # as in a `Verdict`
    advice: str = ""
    chance: float = 1.0  # that restoring with the best PSF that was found does clear good
    only: np.ndarray | None = field(default=None, repr=False)  # the mask of a moving subject, which alone has this PSF
    _tone: int = field(default=0, repr=False)
    _labels: tuple[str, ...] = field(default=(), repr=False)  # for each channel's PSF
    _of_stars: bool = field(default=False, repr=False)
    _rivals: tuple[str, ...] = field(default=(), repr=False)  # the specs of the other models that were fitted

    @property
    def blurred(self) -> bool:
        """False if the picture is sharp or no PSF was found; the PSF is then one pixel."""
        return isinstance(self.psf, list) or self.psf.size > 1

    @property
    def doubtful(self) -> bool:
        return self.outcome in ("unsure", "failed")


def estimate(
    image: np.ndarray,
    model: str | None = None,
    saturation: float | None = None,
    tones: Sequence[Tone | None] = (),
    trail: np.ndarray | None = None,
    frame: np.ndarray | None = None,
    colours: Iterable[np.ndarray] = (),
) -> EstimatedPSF:
    """Estimate the PSF of a grey image. Values that are not finite are missing, and from `saturation` up, clipped.

    `model` is one of `MODELS`, or None to choose among them and a free form. The image is light, unless there are
    `tones` to choose from, with the likeliest first. `trail` is a part of it that holds one light's trail.
    With a `frame`, the places of the whole picture's first and last pixels, the blur may differ across it.
    `colours` are the planes that the image was mixed from. The search is a gamble on a hard picture, and each of
    them is a fresh one.
    """
    lit = Views(image, saturation)
    found, judge, tone = propose(lit, model, tones, trail)
    best, specs = _judged(found, judge, tone, model, trail is not None), judge.specs.values()
    if frame is not None and (varied := _varied(best, found, judge, lit, frame, model, tones)):
        return varied
    for plane in islice(colours, 0 if model or trail is not None else _RETRIES):
        if best.outcome in ("improved", "sharp"):
            break
        with suppress(DeblurError):  # One colour may be flat, or all clipped.
            best = max(best, estimate(plane, None, saturation, tones), key=lambda each: (each.blurred, each.chance))
    return replace(best, _rivals=tuple(spec for spec in specs if spec != best.spec))


def _varied(
    single: EstimatedPSF,
    found: Candidate,
    judge: Judge,
    lit: Views,
    frame: np.ndarray,
    model: str | None,
    tones: Sequence[Tone | None],
) -> EstimatedPSF | None:
    """A soft lens, a moving subject or a rolling camera, if one explains the picture better than a single PSF."""
    views, fits = lit.without_lights, single.outcome == "improved"
    may_be_soft = model in (None, "gaussian") and (not fits or str(found.spec).startswith("gaussian"))
    if may_be_soft and (varied := softness.find(views, frame, asked=model is not None)):
        return _of_field(varied)
    if not fits and model in (None, "motion") and (mask := subject.find(views)) is not None:
        with suppress(DeblurError):  # It may be too small or too plain.
            if (moving := _of_subject(lit.image, mask, lit.saturation, tones)).blurred:
                return moving
    views, kernel = (judge.views, middle(single.psf)) if single.blurred else (views, found.psf)
    if model is None and (varied := varying.rolled(views, frame, kernel, found.zoom, single.outcome)):
        return replace(_of_field(varied), _tone=single._tone)
    return None


def _of_field(varied: varying.Varied) -> EstimatedPSF:
    sure = EstimatedPSF(varied.field, None, varied.reason, ())
    warning = "The PSF is doubtful: the blur differs across the frame, and a rolling camera explains only some of that."
    return sure if varied.sure else replace(sure, warnings=(warning,), outcome="unsure", advice="only", chance=_UNSURE)


def _of_subject(
    image: np.ndarray, mask: np.ndarray, saturation: float | None, tones: Sequence[Tone | None]
) -> EstimatedPSF:
    rows, columns = box = ndimage.find_objects(mask.view("u1"))[0]
    found = estimate(np.where(mask[box], image[box], np.nan), "motion", saturation, tones)
    height, width = mask[box].shape
    where = f"A subject moved, within {columns.start},{rows.start},{width},{height}, and the PSF is for it alone."
    return replace(found, reason=f"{where} {found.reason}", only=mask, advice=found.advice and "only")


def _judged(found: Candidate, judge: Judge, tone: int, model: str | None, from_trail: bool) -> EstimatedPSF:
    """The best single PSF, if it can be trusted."""
    features = confidence.features(judge, found)
    chance = confidence.chance(confidence.HELPS, features)
    slight = found.radius < (0.5 if model == "gaussian" else SLIGHT)
    cause, advice = _trouble(judge, found, features, model)
    if not slight and (chance >= _UNSURE or from_trail or model == "gaussian"):
        found = closer(judge, found)
        kernel = found.psf
        source = "taken from a light's trail" if found.echoes else "estimated as a free form"
        how = f"fitted as {found.spec}" if found.spec else f"{source}, {extent(kernel)} pixels across"
        sure = EstimatedPSF(kernel, found.spec, f"The blur was {how}.", (), "improved", "", chance, _tone=tone)
        if chance >= _IMPROVED and features["worst part"] < _PARTLY:
            return sure
        return replace(sure, warnings=(f"The PSF is doubtful: {cause}.",), outcome="unsure", advice=advice)
    if confidence.chance(confidence.SHARP, features) > 0.5:
        reason = f"No {model + ' ' if model else ''}blur was found across the frame."
        advice = "region" if model else "gaussian"
        return EstimatedPSF(POINT.copy(), None, reason, (), "sharp", advice, chance)
    warning = f"No PSF was found that can be trusted: {cause}."
    return EstimatedPSF(POINT.copy(), None, "The picture looks blurred.", (warning,), "failed", advice, chance)


def propose(
    lit: Views, model: str | None, tones: Sequence[Tone | None], trail: np.ndarray | None
) -> tuple[Candidate, Judge, int]:
    """The best kernel, the judge that chose it, and which of the tones that saw."""
    judge = Judge(lit.without_lights)
    if trail is None:
        found = search(judge, lit, model)
    else:
        kernel = trails.in_box(trail, lit.saturation)
        zoom = max(1.0, extent(kernel) / WIDEST)
        found = judge[zoom].rate(reframe(kernel, 1, max(kernel.shape), 1 / zoom), echoes=12)
        found = best([found, judge.refine(found)])
    if not tones:
        return found, judge, 0
    judges = list(threads.stream(lambda tone: Judge(judge.views.decoded(tone)) if tone else judge, tones))
    for each in judges:
        each.specs = judge.specs
    benches = list(threads.stream(lambda each: each[found.zoom], judges))
    tone = int(np.argmin([bench.misfit(found.kernel) + habit for bench, habit in zip(benches, _HABIT, strict=False)]))
    if judges[tone] is judge:
        return found, judge, tone
    found = benches[tone].rate(found.kernel, found.spec, found.echoes)
    return found if found.spec or found.echoes else best([found, benches[tone].refine(found)]), judges[tone], tone


def _trouble(judge: Judge, found: Candidate, features: dict[str, float], model: str | None) -> tuple[str, str]:
    """The likeliest reason why a kernel is in doubt, and what to try."""
    if features["worst part"] > 0.1 and features["misfit"] < -0.3:
        return "it does not fit the whole frame, as when the subject moves or is only partly in focus", "region"
    if model == "gaussian" and found.radius < SLIGHT:
        return "a softness this slight may be the scene's own", "report"
    if model:
        return f"the blur may be no {model}", "auto"
    if 4 * found.zoom * extent(found.kernel) > min(judge.views.shape):
        return "the blur is very large for so small an image or region", "motion"
    advice = "trail" if found.echoes else "gaussian" if found.radius < SLIGHT else "region"
    return "the blur may differ across the frame, or there is too little texture to confirm it", advice
