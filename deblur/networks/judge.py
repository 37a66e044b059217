"""How much of a change to a photograph to accept, place by place and octave by octave, and what that gains."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from . import graphs
from .encoding import Encoding
from .scale import Scale

RANGE = -0.3, 1.4  # of the encoded values that the networks see
FLOOR = 1e-5  # a mean square error that nobody would see
RADIUS = 7  # pixels; the RMS radius of the widest blur that is judged at its own scale
REACH = 48  # pixels at that scale, past which a place has little say
MOSTLY = 0.8  # the accepted share from which a PSF is said to fit
_EVEN, _POOLING = 0.45, 8  # the share at which a picture's odds are even, and the slope of their logarithm
_FLUX, _MOST_LOST = 48, 0.03  # pixels at that scale over which light is kept, and the share that a mix can lose
_FADE = 0.35  # the span of log size over which the direct network's change fades out


class Judgement(NamedTuple):
    image: np.ndarray
    share: np.ndarray  # of the deconvolution's finest detail that is in it
    sums: np.ndarray  # the expected square errors before and after, then the weighted shares, and their weights


@dataclass(frozen=True)
class Judge:
    """It sees a picture reduced `zoom` times, since a wide blur leaves no detail at full size."""

    encoding: Encoding
    zoom: int = 1
    sizes: tuple[float, float] | None = None  # of the blurs that the direct network mends. None leaves it out
    is_hedged: bool = False  # the first candidate is then the mean of the deconvolution and the direct network
    depth: tuple[float, float] | None = None  # the sizes of the blurs that the PSF is for, unless it is for all
    odds: float = 1.0  # for the deconvolution, from the evidence of the whole picture
    white: float = np.inf  # the light at which the picture clips. What a result has past that is no error to see.
    device: Any = None  # torch's; None is ONNX Runtime

    @property
    def reach(self) -> int:
        return REACH * self.zoom

    @property
    def part(self) -> float:
        """The most that is accepted of the deconvolution."""
        return 0.5 if self.is_hedged else 1

    def __call__(self, before: np.ndarray, after: np.ndarray | None, corner: tuple[int, ...]) -> Judgement:
        """For planes of light and their deconvolution, if there is one, at this place in their frame."""
        scale, planes, values = Scale(self.zoom, before.shape[1:], corner), len(before), self.encoding.encode(before)
        restored = values if after is None else self.encoding.encode(after)
        picture, part = scale.reduced(values.clip(*RANGE)), self.part
        direct, has_psf = self._direct(picture)
        if (gate := None if has_psf is None else scale.enlarged(has_psf, 1).clip(0, 1)) is not None:
            restored = values + gate * (restored - values)
        top = np.maximum(values, self.encoding.encode(np.array(self.white)))
        change = scale.reduced(np.minimum(restored, top).clip(*RANGE)) - picture
        accepted, share, errors = graphs.judge(
            picture, part * change + (1 - part) * direct, direct, self.odds, self.device
        )
        # What is finer or brighter than the judge can see goes with the finest octave that it does.
        rest = scale.enlarged(accepted - part * share * change, planes)
        large = part * scale.enlarged(share, planes).clip(0, 1)
        image = before + self.encoding.difference(values, large * (restored - values) + rest, before.dtype)
        image += self._lost_light(values, restored.clip(*RANGE) - values.clip(*RANGE), large, rest, before.dtype)
        errors, share = errors[scale.inside(4)], share[..., 2::4, 2::4][scale.inside(4)]
        # A window's rim rings even under the right PSF, as the scene past it is unknown.
        weights = errors[:, :1] * np.outer(*(np.hanning(n + 2)[1:-1] for n in errors.shape[2:]))
        sums = *(errors + FLOOR).sum((0, 2, 3), dtype=float), np.sum(weights * share), weights.sum()
        return Judgement(image, large if gate is None else large * gate, np.array(sums))

    def pooled(self, judgements: Iterable[Judgement]) -> "Judge":
        """A PSF that fits most places is likelier to fit the doubtful ones too, and likewise one that does not."""
        return replace(self, odds=math.exp(_POOLING * (min(expected(judgements)[1], MOSTLY) - _EVEN)))

    def error(self, image: np.ndarray, truth: np.ndarray) -> float:
        """The square error that can be seen in planes of light, on the scale of a judgement's sums."""
        ours, true = (self.encoding.encode(np.minimum(each, self.white)) for each in (image, truth))
        return float(np.sum((ours - true) ** 2, dtype=float)) / len(image) / (4 * self.zoom) ** 2

    def _lost_light(
        self, values: np.ndarray, change: np.ndarray, share: np.ndarray, rest: np.ndarray, dtype: np.dtype
    ) -> np.ndarray:
        """What a mix under a curve has less than one in light, spread over the places nearby by their brightness."""
        mixed, difference = share * change + rest, partial(self.encoding.difference, values, dtype=dtype)
        lost, weight = share * difference(change) - difference(mixed), self.encoding.brightness(values + mixed)
        lost, total = (ndimage.uniform_filter(each, _FLUX * self.zoom + 1, axes=(1, 2)) for each in (lost, weight))
        most = _MOST_LOST * (self.encoding.white - self.encoding.black)
        return weight * (lost / total).clip(-most, most)

    def _direct(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Its change, and how far each place is at the PSF's depth."""
        if self.sizes is None:
            return np.zeros_like(picture), None
        change, log_size = graphs.direct(picture, self.device)
        log_size = ndimage.uniform_filter(log_size, 17, axes=(2, 3))

        def within(sizes: tuple[float, float]) -> np.ndarray:
            least, most = np.log1p(np.divide(sizes, self.zoom)).tolist()
            return (1 + np.minimum(log_size - least, most - log_size) / _FADE).clip(0, 1)

        return change * within(self.sizes), self.depth and within(self.depth)


def zoom_for(radius: float) -> int:
    return max(1, math.ceil(radius / RADIUS))


def expected(judgements: Iterable[Judgement]) -> tuple[float, float]:
    """The gain in dB, and the share of the deconvolution that is accepted where there is an error to mend."""
    before, after, accepted, weight = np.sum([each.sums for each in judgements], 0)
    return 10 * math.log10(before / after), float(accepted / weight)
