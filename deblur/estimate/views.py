"""Small, well-textured views of an image, so that the cost of an estimate hardly grows with its size."""

import copy
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from ..camera.holes import filled
from ..errors import DeblurError
from ..observation import Box

Tone = Callable[[np.ndarray], np.ndarray]  # from stored values to light

MIN_SIDE = 48
CONTRAST = 0.22  # every view has this standard deviation, so that the priors need know nothing of units
_MAP_SIDE = 400


class View(NamedTuple):
    """A part of the image, perhaps reduced, in float32 with mean 0 and standard deviation `CONTRAST`."""

    pixels: np.ndarray  # with the missing ones filled in smoothly
    missing: np.ndarray
    quarters: np.ndarray = np.full((4, 2), 0.5)  # the middle of each, as fractions of the frame
    unit: float = 1.0  # one of its values, in the image's

    @property
    def middle(self) -> np.ndarray:
        return self.quarters.mean(0)

    @property
    def skew(self) -> float:
        """Of the detail: well above 0 for lights in the dark, and well below for dark strokes on paper."""
        detail = self.pixels - ndimage.gaussian_filter(self.pixels, 5)
        return float(np.mean(detail**3) / (np.mean(detail**2) ** 1.5 or 1))


class Views:
    """An image, with NaN where it is missing, and a coarse map of where its usable texture lies.

    Pixels that are clipped at `white` make a part less attractive, but stay in it: most are paper or sky. If the image
    is a part of a larger one, `frame` has the places of that one's first and last pixels.
    """

    def __init__(self, image: np.ndarray, white: float = np.inf, frame: np.ndarray | None = None) -> None:
        if min(image.shape) < MIN_SIDE:
            raise _refusal(f"{image.shape[1]}×{image.shape[0]} pixels are too few (it takes {MIN_SIDE} each way)")
        self.image, self.shape, self.white = image, np.array(image.shape), white
        self.frame = np.array([(0, 0), self.shape - 1]) if frame is None else frame
        self.stride = max(1, min(int(image.size**0.5 / _MAP_SIDE), min(image.shape) // MIN_SIDE))
        sample = image[:: self.stride, :: self.stride].astype(float)
        usable = np.isfinite(sample)
        finite, sound = sample[usable], usable & (sample < white)
        if finite.size and np.ptp(finite) <= 1e-6 * abs(finite).max():
            raise _refusal("the image is flat")
        if sound.mean() < 0.02:
            raise _refusal("nearly all of the image is missing or saturated")
        self.level, self.range = float(finite.mean()), float(np.ptp(finite))
        sample = filled(self._scaled(sample, usable), ~usable)
        y, x = np.gradient(ndimage.gaussian_filter(sample, 1))
        # The structure tensor grows with the gradient and not its square, so that no highlight rules.
        weight = ndimage.uniform_filter(sound.astype(float), 5) ** 2 / (np.hypot(y, x) + 1e-3)
        self.sums = (
            np.pad(np.stack([y * y, x * x, x * y]) * weight, ((0, 0), (1, 0), (1, 0))).cumsum(1, float).cumsum(2)
        )
        if _is_noise(sample) and _is_noise(self.view(1, _MAP_SIDE).pixels):
            raise _refusal("the image shows only noise")

    def view(self, zoom: float, side: int, within: Box = np.s_[:, :], gamma: float = 1) -> View:
        """The best-textured square of up to `side` pixels, after shrinking the image `zoom` times.

        Its values are first raised to the power `gamma`, with the darkest as zero.
        """
        part = self.image[box := self._best(side * zoom, within)[0]]
        usable = np.isfinite(part)
        pixels = self._scaled(part, usable)
        if gamma != 1:
            pixels = (usable * (pixels - pixels.min(where=usable, initial=1))) ** gamma
        pixels = reduced(pixels, zoom)
        known = np.ones_like(pixels) if usable.all() else reduced(usable, zoom)
        pixels = filled(pixels / np.maximum(known, 1e-6), known < 0.5)
        unit = max(float(pixels.std()), 1e-9) / CONTRAST
        places = list(product(*(np.interp([0.25, 0.75], [0, 1], [span.start, span.stop]) for span in box)))
        quarters = (places - self.frame[0]) / np.ptp(self.frame, axis=0)
        return View((pixels - pixels.mean()) / unit, known < 0.5, quarters, unit * self.range)

    def best(self, side: float) -> Box:
        """The best-textured square of up to `side` pixels."""
        return self._best(side, np.s_[:, :])[0]

    def cells(self, count: int, overlap: float = 1) -> list[Box]:
        """Of `count` by `count` parts of the image, each `overlap` times its share across, those with some texture."""
        sides = np.minimum(self.shape, overlap * self.shape / max(count, 1)).astype(int)
        if count < 2 or sides.min() < MIN_SIDE:
            return []
        corners = product(*np.linspace((0, 0), self.shape - sides, count).astype(int).T)
        cells: list[Box] = [tuple(map(slice, corner, corner + sides)) for corner in corners]
        textures = [self._best(sides.min(), cell)[1] for cell in cells]
        return [cell for cell, texture in zip(cells, textures, strict=True) if texture > 0.1 * max(textures)]

    def whole(self, zoom: float) -> np.ndarray:
        return reduced(np.where(np.isfinite(self.image), self.image, self.level), zoom)

    def without(self, mask: np.ndarray) -> "Views":
        """The same with these pixels left out, unless they are all that there is to see."""
        try:
            return Views(np.where(mask, np.nan, self.image), self.white, self.frame) if mask.any() else self
        except DeblurError:
            return self

    def within(self, mask: np.ndarray) -> "Views":
        """These pixels alone."""
        (box,) = ndimage.find_objects(mask.view("u1"))
        return Views(np.where(mask[box], self.image[box], np.nan), self.white)

    def decoded(self, tone: Tone) -> "Views":
        """The same views of the image under a tone curve."""
        views = copy.copy(self)
        views.image, views.white, views.level, views.range = (
            tone(self.image),
            np.inf,
            float(tone(np.array(self.level))),
            1,
        )
        return views

    def _scaled(self, part: np.ndarray, usable: np.ndarray) -> np.ndarray:
        return np.where(usable, (part - self.level) / self.range, 0).astype(np.float32)

    def _best(self, side: float, within: Box) -> tuple[Box, float]:
        """The best square of up to `side` pixels, and its texture, on a scale that only compares parts."""
        first, last = np.array([part.indices(n)[:2] for part, n in zip(within, self.shape, strict=True)]).T
        size = np.minimum(int(side), last - first)
        top, left = -(-first // self.stride)
        height, width = np.maximum(size // self.stride, 1)
        sums = self.sums[:, top : 1 - (-last[0] // self.stride), left : 1 - (-last[1] // self.stride)]
        sums = sums[:, height:] - sums[:, :-height]
        yy, xx, xy = (sums[..., width:] - sums[..., :-width]) / (height * width)
        # An edge tells nothing of blur along itself, so what counts is the weakest direction.
        weakest = (yy + xx) / 2 - np.hypot((yy - xx) / 2, xy)
        corner = np.add(np.unravel_index(weakest.argmax(), weakest.shape), (top, left)) * self.stride
        corner = np.minimum(corner, last - size)
        return tuple(map(slice, corner, corner + size)), float(weakest.max())


def _refusal(cause: str) -> DeblurError:
    return DeblurError(f"cannot estimate the blur, as {cause}: give a PSF, such as 'gaussian:2' or a file")


def _is_noise(sample: np.ndarray) -> bool:
    """Whether neighbouring pixels are unrelated."""
    sample = sample - sample.mean()
    related = (sample[1:] * sample[:-1]).mean() + (sample[:, 1:] * sample[:, :-1]).mean()
    return bool(related / 2 <= sample.var() * (0.03 + 4 / sample.size**0.5))


def reduced(pixels: np.ndarray, zoom: float) -> np.ndarray:
    """Shrink with a filter that does not ring: overshoot at edges would hide blur."""
    pixels = pixels.astype(np.float32, copy=False)
    if zoom == 1:
        return pixels
    height, width = (int(n / zoom) for n in pixels.shape)
    box = 0, 0, width * zoom, height * zoom
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR, box, 3))
