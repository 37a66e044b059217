"""PSFs that a telescope's or a microscope's image gives away more surely than a photograph does."""

import math
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from .. import psf as models
from ..camera.holes import filled
from ..camera.saturation import saturation_level
from ..errors import DeblurError
from ..observation import Box, Observation
from ..psf.field import middle
from ..settings import Settings
from . import fluorescence, stars
from .estimator import EstimatedPSF, Tone

_PATCH, _PATCHES = 512, 4  # A large frame's stars are sought in this many squares each way.
_FEWEST = 5  # stars, unless the user says where to look
_BLOCK = 48, 256, 256  # the most of a stack that a model is fitted to
_LEAST_SIDE, _LEAST_DEPTH = 32, 5
_LEAD = 0.4  # the least by which a model must explain the spectrum better than no blur does


def from_stars(scene: Observation, box: Box, settings: Settings, asked: bool, tone: Tone | None) -> EstimatedPSF | None:
    """None if the scene is no star field. Of several frames, the middle one stands for all."""
    layout, found = scene.axes, []
    spans = [_spans(part) for part in box]
    lines = [np.r_[*each] / max(1, n - 1) for each, n in zip(spans, layout.size, strict=True)]
    for channel in range(layout.channels):
        planes = np.block(
            [[scene.read(layout.region(channel, layout.frames // 2, (y, x))) for x in spans[1]] for y in spans[0]]
        )
        white = settings.saturation
        if white is None and np.isfinite(planes).any():
            white = saturation_level(planes, scene.ceiling)
        clipped = np.max(planes >= (white or np.inf), 0)
        planes = tone(planes) if tone else planes
        peak = float(np.max(abs(planes), where=np.isfinite(planes), initial=0)) or 1.0
        grey = np.mean(planes / peak, 0).astype("f4")
        found.append(stars.measure(grey, clipped, lines if settings.may_vary else None, asked or scene.kind == "sky"))
        each, fewest = found[-1], 1 if asked and settings.region is not None else _FEWEST
        if asked and each.count < fewest:
            cure = "give --psf moffat:FWHM, or --region X,Y,W,H around one good star"
            raise DeblurError(
                f"too few stars are whole, alone and not saturated: {each.count}, where a PSF takes {fewest}: {cure}"
            )
        if not asked and not (each.is_field and each.count >= fewest):
            return None
    labels = [f"from {each.count} star{'s' * (each.count > 1)} (FWHM {each.fwhm:.2f} pixels)" for each in found]
    varies = any(isinstance(each.psf, models.Field) for each in found)
    reason = f"The PSF was measured {' and '.join(labels)}." + " It differs across the frame." * varies
    labels = [
        label + ", across the frame" * isinstance(each.psf, models.Field)
        for label, each in zip(labels, found, strict=True)
    ]
    estimate = EstimatedPSF(_one([each.psf for each in found]), None, reason, (), _labels=tuple(labels), _of_stars=True)
    if all(each.is_field for each in found):
        return estimate
    warning = "The PSF is doubtful: the stars differ much in shape, as galaxies or the trails of a moving sky do."
    return replace(estimate, warnings=(warning,), outcome="unsure", advice="region")


def fitted(scene: Observation, box: Box) -> EstimatedPSF:
    """A model for each channel of a fluorescence image or stack, from the brightest part of its first frame."""
    layout, fits = scene.axes, []
    sides = [part.stop - part.start for part in box]
    if min(sides[-2:]) < _LEAST_SIDE or sides[0] < _LEAST_DEPTH:
        raise DeblurError(
            f"cannot estimate the blur from {' × '.join(map(str, sides))} pixels (it takes {_LEAST_SIDE} each way, and "
            f"{_LEAST_DEPTH} planes): give a PSF, such as widefield:NA,WAVELENGTH,INDEX,PIXEL,STEP or a file"
        )
    for channel in range(layout.channels):
        block = _busiest(scene, channel, box)
        block = filled(block, ~np.isfinite(block))
        usual = median_filter(block, 3, axes=(-2, -1))  # Hot pixels would pass for sharp detail.
        hot = block - usual > 5 * np.percentile(abs(block - usual), 99.9)
        fits.append(fluorescence.fit(np.where(hot, usual, block)) if np.ptp(block) else fluorescence.Fitted("", 0))
    if max(fit.lead for fit in fits) < _LEAD:
        warning = "No PSF was found that can be trusted: noise hides the blur. Give the optics, or a measured bead."
        point = np.ones((1,) * len(box))
        return EstimatedPSF(point, None, "No model of a microscope fits.", (warning,), "failed", "optics", 0.0)
    # A channel that is too dim to tell has much the same blur as the clearest.
    specs = [fit.spec if fit.lead >= _LEAD else max(fits, key=lambda each: each.lead).spec for fit in fits]
    reason = f"The blur was fitted as {' and '.join(specs)}. The true optics, or a bead, would be surer."
    kernels = [middle(models.load(spec).kernel) for spec in specs]
    return EstimatedPSF(_one(kernels), specs[0] if len(specs) == 1 else None, reason, (), _labels=tuple(specs))


def _one(kernels: list) -> object:
    return kernels[0] if len(kernels) == 1 else kernels


def _spans(part: slice) -> list[slice]:
    if part.stop - part.start <= _PATCH * _PATCHES:
        return [part]
    return [slice(at, at + _PATCH) for at in np.linspace(part.start, part.stop - _PATCH, _PATCHES).astype(int)]


def _busiest(scene: Observation, channel: int, box: Box) -> np.ndarray:
    """Of a few blocks spread over a box, the one whose values vary most."""
    sides = [min(part.stop - part.start, most) for part, most in zip(box, _BLOCK[-len(box) :], strict=True)]
    starts = [
        np.linspace(part.start, part.stop - side, min(3, math.ceil((part.stop - part.start) / side))).astype(int)
        for part, side in zip(box, sides, strict=True)
    ]
    corners = np.stack(np.meshgrid(*starts), -1).reshape(-1, len(box)).tolist()
    boxes = ([slice(at, at + side) for at, side in zip(corner, sides, strict=True)] for corner in corners)
    blocks = (scene.read(scene.axes.region(channel, 0, each))[0].astype(float) for each in boxes)
    return max(blocks, key=lambda block: np.ma.masked_invalid(block[..., ::3, ::3]).var() or 0)
