"""A look at a channel before it is restored: its traits, and a few crops that stand in for it."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from scipy.ndimage import uniform_filter

from ..backend import devices
from ..calibrate.outliers import Screen
from ..calibrate.saturation import saturation_level
from ..errors import DeblurError
from ..noise import Noise, as_noise, estimate_planes, typical_sigma
from ..operators import Convolution, explaining
from ..problem import Statistics
from ..psf.field import Kernel
from .layout import Box, as_box
from .model import Model, Units, Window
from .scene import Scene, planes_of
from .settings import Settings

_SMALL = 130_000  # pixels; a frame up to this size is its own sample
_CROP = 20_000  # pixels in a crop, unless the PSF needs more
_SAMPLE = 90_000  # pixels in all the crops
_MOSTLY = 0.6  # If a crop is this share of the work of its frame, the frame, whose solve is needed anyway, is cheaper.
_CANDIDATES = 36
_ROUNDS = 3


@dataclass(frozen=True)
class Survey:
    model: Model
    planes: np.ndarray  # the crops, one after another, in the image's units
    boxes: list[Box]  # where in its frame each lies
    frame: int  # that of the first, which is the best textured
    truth: np.ndarray | None
    sparse: bool  # nearly all of it is dark background, as in a star field or fluorescence
    offset: float  # the value of no light
    set_aside: Counter[str]  # the pixels that are not data, in all the crops that were looked at

    @classmethod
    def of(cls, scene: Scene, channel: int, psf: Kernel, settings: Settings, whole: bool) -> "Survey":
        """With `whole`, the parameter is to be chosen on whole frames, and only the traits come from crops."""
        layout, blur = scene.layout, explaining(scene.layout.size, psf, settings.boundary)
        frame = scene.part.box if scene.part else as_box(None, layout.size, "frame")
        within = frame if settings.region is None else as_box(settings.region, layout.size, "region")
        size = _crop_size(tuple(part.stop - part.start for part in within), blur.reach)
        places = _places(within, size, layout.frames)
        crops = np.stack([scene.read(layout.region(channel, *place)) for place in places])
        # Faults and lamps would set the noise and the contrast, by which in turn they are found.
        sound, counts, ceiling = crops, Counter[str](), scene.ceiling
        for _ in range(_ROUNDS):
            model, values, sparse, offset = _measured(sound, blur, settings, ceiling)
            planes = np.concatenate(sound)
            observed, faults = model.inspect(planes)
            counts += (found := faults.counts((slice(None),) * psf.ndim))
            aside = [each for each in (faults.missing if found else None, model.glare(observed)) if each is not None]
            if not aside or (where := np.any(aside, 0) | ~np.isfinite(planes)).all():
                break
            sound, ceiling = np.where(where.reshape(crops.shape), np.nan, sound), model.saturation or ceiling
        chosen = _textured(values, max(1, _SAMPLE // math.prod(layout.size if whole else size)))
        planes, boxes, truth = np.concatenate(crops[chosen]), [places[k][1] for k in chosen], None
        if whole:
            boxes = [frame] * len(chosen)
            frames = [layout.region(channel, places[k][0], boxes[0]) for k in chosen]
            planes = np.concatenate([scene.read(each) for each in frames])
            if scene.truth is not None:
                truth = np.concatenate([planes_of(layout, scene.truth[each], None) for each in frames])
        return cls(model, planes, boxes, places[chosen[0]][0], truth, sparse, offset, counts)

    def pose(self) -> Window:
        return self.model.pose(self.planes, *self.boxes, truth=self.truth)


def _measured(
    crops: np.ndarray, blur: Convolution, settings: Settings, ceiling: float | None
) -> tuple[Model, np.ndarray, bool, float]:
    """The model of (crops, colours, ...), their values with NaN for what is missing, their sparseness and offset."""
    finite = np.isfinite(crops)
    if not finite.any():
        raise DeblurError("every pixel that was looked at is masked, NaN or infinite: crop to the part with data")
    low, high = (float(extreme(crops[finite])) for extreme in (np.min, np.max))
    vast = 0 < 1e3 * (high - low) < abs(low) and blur.boundary not in ("zero", "full")
    peak = max(abs(low), abs(high)) if not vast else high - low
    units = Units(1.0 if 2**-16 < peak < 2**24 else 2.0 ** math.floor(math.log2(peak or 1)), low * vast)
    saturation, noise = settings.saturation, None if settings.noise is None else as_noise(settings.noise)
    if saturation is None:
        saturation = saturation_level(np.concatenate(crops), ceiling)
    elif saturation > 1e30 * units.unit:  # Nothing comes near it, and float32 cannot hold it.
        saturation = None
    if noise and max(noise.sigma, noise.gain) > 1e3 * peak > 0:
        raise DeblurError(
            f"the noise is over 1,000 times the image's largest value, {high:g}: give it in the image's units"
        )
    values = units.inward(crops)
    values[~finite] = np.nan
    if noise is None:
        usable = values if saturation is None else np.where(crops < saturation, values, np.nan)
        noise = estimate_planes(np.concatenate(usable)) * units.unit
        noise = replace(noise, offset=noise.offset + units.pedestal)
    offset = _offset(settings, noise, low, peak)
    if offset and not vast:
        units = units._replace(pedestal=offset)
        values -= offset / units.unit
    noise = replace(noise, offset=noise.offset - units.pedestal) * (1 / units.unit)
    traits, sigma, sparse = _traits(values, noise)
    sample = values.ravel()[:: 1 + values.size // 5000]
    white = (0.95 * (saturation or ceiling or math.inf) - units.pedestal) / units.unit  # Compression blurs the level.
    sample = np.nan_to_num(sample, nan=traits.floor)
    screen = Screen.of(blur.sharpest, noise, sample, white) if settings.outliers else None
    return (
        Model(blur, units, traits, noise, sigma, saturation, screen, device=devices.named(settings.device)),
        values,
        sparse,
        offset,
    )


def _offset(settings: Settings, noise: Noise, darkest: float, peak: float) -> float:
    """The value of no light. Unless it is given, it is where the variance of photon noise would fall to zero.

    Read noise puts that a little too low, which is the safe side.
    """
    if isinstance(settings.offset, Real):
        if abs(float(settings.offset)) > 1e3 * max(peak, abs(darkest)) > 0:
            raise DeblurError("the offset is over 1,000 times the image's largest value: give it in the image's units")
        return float(settings.offset)
    if not noise.gain:
        return 0.0
    if settings.noise:
        return noise.offset
    offset = min(noise.offset - noise.sigma**2 / noise.gain, darkest)
    return offset if offset > noise.sigma else 0.0


def _crop_size(size: tuple[int, ...], psf: tuple[int, ...]) -> tuple[int, ...]:
    if math.prod(size) <= _SMALL:
        return size
    side, widths = _CROP ** (1 / len(size)), 5 if len(size) < 3 else 2
    crop = tuple(min(n, round(max(side, widths * k, 48))) for n, k in zip(size, psf, strict=True))
    return size if np.prod(np.add(crop, psf) / np.add(size, psf)) > _MOSTLY else crop


def _places(within: Box, crop: tuple[int, ...], frames: int) -> list[tuple[int, Box]]:
    """Boxes spread evenly over the frames. Large boxes are fewer, so that a survey reads little."""
    size = [part.stop - part.start for part in within]
    most = int(np.clip(8e6 // math.prod(crop), 1, _CANDIDATES))
    counts = [frames, *(math.ceil(n / c) for n, c in zip(size, crop, strict=True))]
    while math.prod(counts) > most:
        longest = int(np.argmax(counts))
        counts[longest] = min(most, counts[longest] - 1)
    starts = [
        np.linspace(0, room, count).astype(int) if count > 1 else [room // 2]
        for room, count in zip((frames - 1, *np.subtract(size, crop)), counts, strict=True)
    ]
    starts[1:] = [np.add(line, part.start) for line, part in zip(starts[1:], within, strict=True)]
    corners = ([int(line[i]) for line, i in zip(starts, index, strict=True)] for index in np.ndindex(*counts))
    return [(frame, tuple(slice(a, a + n) for a, n in zip(at, crop, strict=True))) for frame, *at in corners]


def _traits(values: np.ndarray, noise: Noise) -> tuple[Statistics, float, bool]:
    """The traits of (crops, colours, ...) with NaN for missing pixels, their noise, and if they are sparse."""
    colours = values.shape[1]
    pixels = np.moveaxis(values, 1, 0).reshape(colours, -1)
    pixels = pixels[:, :: 1 + pixels.shape[1] // 200_000]
    known = pixels[np.isfinite(pixels)]
    known = known if known.size else values[np.isfinite(values)]
    traits = replace(Statistics.of(known), colours=colours)
    sky = _sky(values, traits)
    traits = replace(traits, palette=_palette(values) if colours > 1 else None, sky=sky or 0.0)
    return replace(traits, colour_noise=_colour_noise(values, traits)), typical_sigma(noise, known), sky is not None


def _colour_noise(values: np.ndarray, traits: Statistics) -> float:
    if traits.colours == 1 or min(values.shape[2:]) < 3:
        return 1.0
    some = values[:: 1 + values.size // 400_000]
    planes = traits.mixed(np.concatenate(some)).reshape(some.shape)
    finest = np.nan_to_num(abs(np.diff(np.diff(planes, 2, -1), 2, -2)))
    return float(finest[:, 1:].mean() / (finest[:, 0].mean() or 1))


def _sky(values: np.ndarray, traits: Statistics) -> float | None:
    """The level of the background, if nearly everything is close to it and a little stands far above."""
    filled = np.where(np.isfinite(values), values, traits.floor)
    smooth = uniform_filter(filled, 3, axes=range(2, values.ndim))[np.isfinite(values)]
    if smooth.size < 100:
        return None
    sky, low, middle, high = np.percentile(smooth[:: 1 + smooth.size // 50_000], [2, 5, 50, 75])
    light = max(np.mean(np.maximum(smooth - middle, 0) ** 2) ** 0.5, (smooth.max() - middle) / 5 - (high - low) * 2)
    return float(sky) if light > 2 * (high - low) else None


def _palette(values: np.ndarray) -> np.ndarray:
    """The principal directions of the changes in colour from pixel to pixel, at a few pixels' distance.

    Each points to the brighter side.
    """
    step = min(4, values.shape[-1] - 1) or 1
    changes = np.nan_to_num(np.moveaxis(values[..., step:] - values[..., :-step], 1, 0)).reshape(values.shape[1], -1)
    directions = np.linalg.eigh(np.einsum("an,bn->ab", changes, changes, dtype=float))[1].T[::-1]
    return np.copysign(1, directions.sum(1, keepdims=True)).astype("f4") * directions.astype("f4")


def _textured(values: np.ndarray, count: int) -> np.ndarray:
    """Which crops to keep: from the most textured down to the median, as flat ones say nothing about a parameter."""
    if len(values) == 1:
        return np.arange(1)
    texture = np.zeros(len(values))
    for axis in range(2, values.ndim):
        lines = np.moveaxis(values, axis, -1)
        texture += np.nansum(np.square(lines[..., 4::2] - lines[..., :-4:2]).reshape(len(values), -1), 1)
    count = min(count, len(values))
    ranks = np.linspace(0, max(count - 1, len(values) / 2), count).round().astype(int)
    return np.argsort(-texture, kind="stable")[ranks]
