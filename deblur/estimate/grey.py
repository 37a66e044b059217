"""A picture as the one plane in which its blur is sought."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from .. import noise
from ..camera import faults_in
from ..camera.saturation import saturation_level
from ..errors import DeblurError
from ..observation import Box, Observation, middle_of
from ..settings import Settings
from .views import Views

WIDEST = 4096  # the side of the middle part of a huge picture that is read
_SUBJECT = 0.02  # the share of the frame from which a bright region is too large for a light


class Grey(NamedTuple):
    """A box of a picture, in units of its peak."""

    box: Box
    peak: float
    lit: Views  # without faults, since one that is sharp would argue that there is no blur
    views: Views  # and without lights, whose trails look like sharp lines


def read(observation: Observation, box: Box, settings: Settings) -> Grey:
    """Of several frames, the middle one stands for all."""
    axes, box = observation.axes, tuple(middle_of(span, WIDEST) for span in box)
    if len(box) != 2 or axes.channels > 1:
        raise DeblurError(
            "this kind of PSF can be estimated only from one picture: give the PSF of this stack, or auto"
        )
    planes = observation.read(axes.region(0, axes.frames // 2, box))
    peak, white = levels(planes, observation, settings)
    planes = np.divide(planes, peak, dtype=np.result_type(planes, "f4")).astype("f4", copy=False)
    image = np.tensordot(colour_weights(planes, white / peak), planes, 1)
    frame = np.array([(-span.start, n - 1 - span.start) for span, n in zip(box, axes.size, strict=True)]).T
    lit = Views(image, white / peak, frame)
    lit = lit.without(faults_in(image)) if settings.outliers else lit
    return Grey(box, peak, lit, without_lights(lit))


def levels(planes: np.ndarray, observation: Observation, settings: Settings) -> Sequence[float]:
    """The largest value, and the level from which values are clipped."""
    finite, white = np.isfinite(planes), settings.saturation
    if white is None and finite.any():
        white = saturation_level(planes, observation.ceiling)
    return float(np.max(abs(planes), where=finite, initial=0)) or 1.0, np.inf if white is None else white


def colour_weights(planes: np.ndarray, white: float) -> np.ndarray:
    """Maximal-ratio combining: each colour counts by its share of the common detail, over its noise's variance.

    One that clips where the others do not, as under floodlights, counts less. None counts against the others, so that
    the mix clips where they do.
    """
    sample = np.nan_to_num(planes[:, ::3, ::3], posinf=0, neginf=0)
    if len(planes) == 1 or min(sample.shape[1:]) < 4:
        return np.full(len(planes), 1 / len(planes), "f4")
    sigmas = np.hypot([noise.estimate(plane[:: 1 + plane.size // 2**20]).sigma for plane in planes], 0.004)
    detail = np.diff(ndimage.uniform_filter(sample, (1, 3, 3))).reshape(len(planes), -1) / sigmas[:, None]
    common = np.linalg.eigh(detail @ detail.T)[1][:, -1]
    clipped = sample >= white
    weights = (common * np.sign(common[abs(common).argmax()])).clip(0) / sigmas
    weights /= 0.02 + (clipped & ~clipped.all(0)).mean((1, 2))
    return (weights / weights.sum()).astype("f4")


def without_lights(views: Views) -> Views:
    """Less what is clipped, or else small and far brighter than the rest. What is bright and large is the subject."""
    sample = views.image[:: views.stride, :: views.stride]
    low, high = np.percentile(sample[np.isfinite(sample)], [16, 84])
    clipped = views.image > views.white * 0.999
    bright = clipped | (views.image > high + 1.5 * (high - low))
    regions, count = ndimage.label(ndimage.maximum_filter(bright, 9 + 2 * (views.stride // 3)))
    are_lights = np.bincount(regions[bright], minlength=count + 1) < _SUBJECT * regions.size
    are_lights[regions[clipped]], are_lights[0] = True, False
    return views.without(lights) if 0.002 < (lights := are_lights[regions]).mean() < 0.3 else views
