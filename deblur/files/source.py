"""An opened file as a restoration sees it: a scene in linear light, with PSFs that fit its pixels."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from ..errors import DeblurError
from ..io import Picture, open_image
from ..io.outputs import PathLike
from ..observation import Axes, Box, Observation, as_image, as_mask
from ..pipeline import Restoration, psfs
from ..pipeline.findings import warned
from ..pipeline.restorer import Restorer
from ..psf import Loaded, load
from ..psf.sampling import Grid
from ..settings import Settings
from . import mosaic
from .light import NEARLY_WHITE, Light, as_gamma


@dataclass(frozen=True)
class Source:
    light: Light
    scene: Observation  # of a Bayer mosaic, its four planes
    psf: Any  # as the user gave it
    loaded: list[Loaded]  # on the file's pixels; none if it is to be estimated
    gamma: str | float  # as it was given, or as an estimate chose it
    asked: tuple[str | float, Any, Any]  # the gamma, mask and truth that were given

    @classmethod
    def of(
        cls,
        picture: Picture,
        psf: Any,
        gamma: str | float,
        mask: Any = None,
        truth: Any = None,
        settings: Settings | None = None,
    ) -> "Source":
        """`mask` and `truth` are arrays or files. `auto` takes the file's optics, unless told where to look."""
        light, grid = Light.of(picture, gamma), Grid.of(picture)
        loaded = _by_band(psfs.given(psf, grid), picture)
        is_steered = settings is not None and (settings.region is not None or settings.trail is not None)
        if not loaded and psfs.model_of(psf) is None and not is_steered:
            loaded = psfs.stated(grid)
        layout = layout_of(light, loaded, psf)
        missing, sharp = as_mask(read_mask(mask), layout), _truth(truth, light)
        scene = Observation(light, layout, missing, sharp, light.ceiling, kind=_kind(picture))
        scene = _in_planes(scene, picture, loaded) if picture.is_mosaic else scene
        return cls(light, scene, psf, loaded, as_gamma(gamma), (gamma, mask, truth))

    def with_psf(self, spec: str, settings: Settings) -> "Source":
        """The same file as it would be taken with this PSF, given or estimated."""
        return self.of(self.light.picture, spec, *self.asked, settings).estimated(settings)

    @property
    def is_mosaic(self) -> bool:
        return self.light.picture.is_mosaic

    @property
    def psfs(self) -> list[Loaded]:
        """On the scene's pixels."""
        return list(map(mosaic.psf_of_planes, self.loaded)) if self.is_mosaic else self.loaded

    def estimated(self, settings: Settings) -> "Source":
        """This source with its PSF estimated and, for a photograph, under the tone curve that fits best.

        The search is made on the stored values, so that a tag cannot decide whether it succeeds.
        """
        if self.loaded or not isinstance(self.psf, str):
            return self
        gammas = ("auto", *self.light.rivals) if self.gamma == "auto" and self.scene.truth is None else ()
        if len(gammas) < 2:
            return replace(self, psf=psfs.estimated(self.scene, self.psf, self._in_scene(settings)))
        lights = [Light.of(self.light.picture, gamma) for gamma in gammas]
        stored = Light(self.light.picture, None)
        scene = replace(self.scene, pixels=stored, ceiling=stored.ceiling and NEARLY_WHITE * stored.white)
        tones = [light.decode if light.curve else None for light in lights]
        found = psfs.estimated(scene, self.psf, replace(settings, only=read_mask(settings.only)), tones)
        light, gamma = lights[found._tone], gammas[found._tone]
        if found._tone:
            found = replace(found, reason=f"{found.reason} It fits best with --gamma {gamma}, so that was used.")
        scene = replace(self.scene, pixels=light, ceiling=light.ceiling)
        return replace(self, light=light, scene=scene, psf=found, gamma=gamma)

    def restorer(self, settings: Settings) -> Restorer:
        return Restorer(self.scene, self.psf, self.psfs, self._in_scene(settings))

    def _in_scene(self, settings: Settings) -> Settings:
        """From settings whose levels are stored values, and whose region is in the file's pixels."""
        for name in "saturation", "offset":
            if isinstance(level := getattr(settings, name), Real) and 0 < float(level) < math.inf:
                with np.errstate(over="ignore"):
                    decoded: Any = float(self.light.decode(np.array(float(level))))
                settings = replace(settings, **{name: decoded})
        settings = replace(settings, only=read_mask(settings.only))
        if self.is_mosaic:
            boxes = {name: mosaic.region_of_planes(getattr(settings, name)) for name in ("region", "trail", "only")}
            settings = replace(settings, **boxes)
        return settings

    def in_file(self, region: Box, block: np.ndarray) -> tuple[Box, np.ndarray]:
        """A restored block of the scene, as the file is laid out."""
        return self.scene.pixels.woven(region, block) if self.is_mosaic else (region, block)

    def completed(self, result: Restoration) -> Restoration:
        """A result with what the file's header added, and a PSF that can be given for it again."""
        result = replace(result, _found=(*warned("file", self.light.picture.metadata.get("notes", ())), *result._found))
        if not self.is_mosaic:
            return result
        kernel = self.loaded[0].kernel if self.loaded and not result._changed_psf else mosaic.psf_of_mosaic(result.psf)
        only = result.only  # A mask that was found is on the planes too.
        if isinstance(only, np.ndarray):
            only = only.repeat(2, 0).repeat(2, 1)[tuple(map(slice, self.light.shape[-2:]))]
        elif only is not None:
            only = tuple(slice(part.start and 2 * part.start, part.stop and 2 * part.stop) for part in only)
        return replace(result, psf=kernel, only=only, reason=f"{mosaic.NOTE} {result.reason}")


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Say which file a refusal is about, unless it names a file already."""
    try:
        yield
    except DeblurError as error:
        named = str(error).startswith(("cannot read ", "cannot write ", f"{path}: "))
        raise error if named else DeblurError(f"{path}: {error}") from None


def _kind(picture: Picture) -> str:
    """Microscopes' own formats are all read with the OME flavour."""
    return "sky" if "fits_header" in picture.metadata else "microscope" if "tiff_flavour" in picture.metadata else ""


def _by_band(loaded: list[Loaded], picture: Picture) -> list[Loaded]:
    """The sky has no depth, so a cube of PSFs that matches a cube of the sky holds one for each plane."""
    if len(loaded) != 1 or "pixel_scale" not in picture.metadata or not isinstance(loaded[0].kernel, np.ndarray):
        return loaded
    if picture.axes not in ("QYX", "CYX") or loaded[0].kernel.shape[:-2] != picture.pixels.shape[:-2]:
        return loaded
    return [replace(load(plane), label=loaded[0].label) for plane in loaded[0].kernel]


def layout_of(light: Light, loaded: list[Loaded], psf: Any = None) -> Axes:
    """Three planes that a file does not name are colours, unless the PSF has depth."""
    axes = light.picture.axes
    has_depth = any(letter in "ZQ" and n > 1 for letter, n in zip(axes, light.shape, strict=True))
    ndim = psfs.axes_of(psf, loaded, has_depth and "S" not in axes and _kind(light.picture) != "sky")
    if light.picture.has_colour_planes:
        axes = "SYX" if ndim == 2 else "QYX"
    elif axes == "QYX" and ndim == 2 and len(loaded) > 1:
        axes = "CYX"
    return Axes.of_file(light.shape, axes, ndim, len(loaded))


def read_mask(mask: Any) -> Any:
    if not isinstance(mask, str | os.PathLike):
        return mask
    with open_image(mask) as picture:
        pixels = np.asarray(picture.pixels)
    if picture.has_alpha and not pixels[..., -1].all():  # painted on a transparent layer
        return pixels[..., -1]
    return pixels[..., : picture.samples - picture.has_alpha].any(-1) if "S" in picture.axes else pixels


def _truth(truth: Any, light: Light) -> np.ndarray | None:
    if isinstance(truth, str | os.PathLike):
        with open_image(truth) as picture:
            rescale = light.white / float(picture.white or 1) if light.curve or "S" in picture.axes else 1.0
            truth = rescale * np.asarray(picture.pixels)[..., : Light(picture, None).shape[-1]]
    return None if truth is None else light.decode(np.asarray(as_image(truth, "the truth")))


def _in_planes(scene: Observation, picture: Picture, loaded: list[Loaded]) -> Observation:
    if len(loaded) > 1:
        raise mosaic.refusal("which takes one PSF for all its colours")
    planes = mosaic.Planes(scene.pixels)
    layout = replace(scene.axes, shape=planes.shape, colour=len(picture.axes))
    mask = None if scene.mask is None else mosaic.Planes(scene.mask, beyond=1)
    truth = None if scene.truth is None else mosaic.Planes(scene.truth, beyond=0)[(slice(None),) * len(planes.shape)]
    return Observation(planes, layout, mask, truth, scene.ceiling, kind=scene.kind)
