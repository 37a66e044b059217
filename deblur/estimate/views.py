"""Small, well-textured views of an image, so that the cost of an estimate hardly grows with its size."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np
from PIL import Image
from scipy import ndimage

from ..camera.holes import filled
from ..errors import DeblurError

MIN_SIDE = 48
CONTRAST = 0.22  # every view has this standard deviation, so that the priors need know nothing of units
_MAP_SIDE = 400
_SUBJECT = 0.02  # the share of the frame from which a bright region is too large for a light


@dataclass(frozen=True)
class View:
    """A part of the image, perhaps reduced, in float32 with mean 0 and standard deviation `CONTRAST`."""

    pixels: np.ndarray  # with the missing ones filled in smoothly
    missing: np.ndarray  # not finite
    middle: np.ndarray = field(default_factory=lambda: np.zeros(2))  # where it lies in the image
    unit: float = 1.0  # one of its values, in the image's

    @property
    def skew(self) -> float:
        """Of the detail: well above 0 for lights in the dark, and well below for dark strokes on paper."""
        detail = self.pixels - ndimage.gaussian_filter(self.pixels, 5)
        return float(np.mean(detail**3) / (np.mean(detail**2) ** 1.5 or 1))


class Views:
    """An image with a coarse map of where its usable texture lies.

    Clipped pixels make a part less attractive, but stay in it: most are paper or sky, a little past white.
    """

    def __init__(self, image: np.ndarray, saturation: float | None) -> None:
        if min(image.shape) < MIN_SIDE:
            raise _refusal(f"{image.shape[1]}×{image.shape[0]} pixels are too few (it takes {MIN_SIDE} each way)")
        self.image, self.shape = image, np.array(image.shape)
        self.saturation = np.inf if saturation is None else saturation
        self.stride = max(1, min(int(image.size**0.5 / _MAP_SIDE), min(image.shape) // MIN_SIDE))
        sample = image[:: self.stride, :: self.stride].astype(float)
        usable = np.isfinite(sample)
        finite, sound = sample[usable], usable & (sample < self.saturation)
        if finite.size and np.ptp(finite) <= 1e-6 * abs(finite).max():
            raise _refusal("the image is flat")
        if sound.mean() < 0.02:
            raise _refusal("nearly all of the image is missing or saturated")
        self.level, self.range = float(sample[usable].mean()), float(np.ptp(finite))
        sample = filled(self._scaled(sample, usable), ~usable)
        self.structure = _structure(sample) * ndimage.uniform_filter(sound.astype(float), 5) ** 2
        if _is_noise(sample) and _is_noise(self.view(1, _MAP_SIDE).pixels):
            raise _refusal("the image shows only noise")

    def view(self, reduction: float, side: int, within: tuple[slice, slice] = np.s_[:, :]) -> View:
        """The best-textured square of up to `side` pixels, after shrinking the image `reduction` times."""
        part = self.image[box := self._best(side * reduction, within)[0]]
        usable = np.isfinite(part)
        pixels = _reduced(self._scaled(part, usable), reduction)
        known = np.ones_like(pixels) if usable.all() else _reduced(usable, reduction)
        pixels = filled(pixels / np.maximum(known, 1e-6), known < 0.5)
        unit, middle = max(float(pixels.std()), 1e-9) / CONTRAST, np.array([(s.start + s.stop) / 2 for s in box])
        return View((pixels - pixels.mean()) / unit, known < 0.5, middle, unit * self.range)

    def cells(self, count: int, overlap: float) -> list[tuple[slice, slice]]:
        """Of `count` by `count` parts of the frame, each `overlap` times its share across, those with some texture."""
        sides = np.minimum(self.shape, overlap * self.shape / max(count, 1)).astype(int)
        if count < 2 or sides.min() < MIN_SIDE:
            return []
        rows, columns = (
            [slice(start, start + side) for start in np.linspace(0, n - side, count).astype(int)]
            for n, side in zip(self.shape, sides, strict=True)
        )
        cells = list(product(rows, columns))
        textures = [self.texture(sides.min(), cell) for cell in cells]
        return [cell for cell, texture in zip(cells, textures, strict=True) if texture > 0.1 * max(textures)]

    def whole(self, reduction: float) -> tuple[np.ndarray, float]:
        """All of the image, clipped parts included, and the level at which they clip."""
        return _reduced(
            np.nan_to_num(self.image, nan=self.level, posinf=self.level, neginf=self.level), reduction
        ), self.saturation

    @cached_property
    def without_lights(self) -> "Views":
        """The same with lights left out, unless there is nothing else.

        A light is clipped, or else small and far brighter than the rest. What is bright, large and unclipped is the
        subject, and may hold all of the evidence.
        """
        sample = self.image[:: self.stride, :: self.stride]
        low, high = np.percentile(sample[np.isfinite(sample)], [16, 84])
        clipped = self.image > self.saturation * 0.999
        bright = clipped | (self.image > high + 1.5 * (high - low))
        regions, count = ndimage.label(ndimage.maximum_filter(bright, 9 + 2 * (self.stride // 3)))
        are_lights = np.bincount(regions[bright], minlength=count + 1) < _SUBJECT * regions.size
        are_lights[regions[clipped]], are_lights[0] = True, False
        lights = are_lights[regions]
        if 0.002 < lights.mean() < 0.3:
            with suppress(DeblurError):
                return Views(np.where(lights, np.nan, self.image), self.saturation)
        return self

    def decoded(self, tone: Callable[[np.ndarray], np.ndarray]) -> "Views":
        """The same views of the image under a tone curve."""
        views = copy.copy(self)
        views.image = tone(self.image)
        views.saturation, views.level, views.range = np.inf, float(tone(np.array(self.level))), 1.0
        return views

    def texture(self, side: float, within: tuple[slice, slice] = np.s_[:, :]) -> float:
        """The texture of the best square of up to `side` pixels, on a scale that only compares parts."""
        return self._best(side, within)[1]

    def _scaled(self, part: np.ndarray, usable: np.ndarray) -> np.ndarray:
        return np.where(usable, (part - self.level) / self.range, 0).astype(np.float32)

    def _best(self, side: float, within: tuple[slice, slice]) -> tuple[tuple[slice, ...], float]:
        first, last = np.array([part.indices(n)[:2] for part, n in zip(within, self.shape, strict=True)]).T
        size = np.minimum(int(side), last - first)
        top, left = -(-first // self.stride)
        height, width = np.maximum(size // self.stride, 1)
        area = self.structure[:, top : -(-last[0] // self.stride), left : -(-last[1] // self.stride)]
        sums = np.pad(area, ((0, 0), (1, 0), (1, 0))).cumsum(1).cumsum(2)
        sums = sums[:, height:] - sums[:, :-height]
        yy, xx, xy = (sums[..., width:] - sums[..., :-width]) / (height * width)
        # An edge tells nothing of blur along itself, so what counts is the weakest direction.
        weakest = (yy + xx) / 2 - np.hypot((yy - xx) / 2, xy)
        corner = np.add(np.unravel_index(weakest.argmax(), weakest.shape), (top, left)) * self.stride
        corner = np.minimum(corner, last - size)
        return tuple(map(slice, corner, corner + size)), float(weakest.max())


def colour_weights(planes: np.ndarray, white: float | None) -> list[float]:
    """How to mix colours into grey. One that clips where the others do not, as under floodlights, counts less."""
    clipped = planes[:, ::4, ::4] >= (np.inf if white is None else white)
    weights = 1 / (0.02 + (clipped & ~clipped.all(0)).mean((1, 2)))
    return (weights / weights.sum()).tolist()


def _refusal(cause: str) -> DeblurError:
    return DeblurError(f"cannot estimate the blur, as {cause}: give a PSF, such as 'gaussian:2' or a file")


def _structure(sample: np.ndarray) -> np.ndarray:
    """The structure tensor, growing with the gradient and not its square, so that no highlight rules."""
    y, x = np.gradient(ndimage.gaussian_filter(sample, 1))
    return np.stack([y * y, x * x, x * y]) / (np.hypot(y, x) + 1e-3)


def _is_noise(sample: np.ndarray) -> bool:
    """Whether neighbouring pixels are unrelated."""
    sample = sample - sample.mean()
    related = (sample[1:] * sample[:-1]).mean() + (sample[:, 1:] * sample[:, :-1]).mean()
    return bool(related / 2 <= sample.var() * (0.03 + 4 / sample.size**0.5))


def _reduced(pixels: np.ndarray, reduction: float) -> np.ndarray:
    """Shrink with a filter that does not ring: overshoot at edges would hide blur."""
    pixels = pixels.astype(np.float32, copy=False)
    if reduction == 1:
        return pixels
    height, width = (int(n / reduction) for n in pixels.shape)
    box = 0, 0, width * reduction, height * reduction
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR, box, 3))
