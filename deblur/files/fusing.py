"""`fuse`: from frames to one picture, which is then restored as any other is."""

from collections import Counter
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from ..backend import threads
from ..errors import DeblurError
from ..estimate import find_blur
from ..fusion import combine, survey
from ..io import Outputs, Picture
from ..io.faults import writing
from ..io.formats import by_suffix
from ..io.outputs import PathLike
from ..pipeline import Plan, Restoration
from ..pipeline.execute import execute
from ..pipeline.findings import Finding
from ..progress import Progress, bar
from ..settings import Settings
from . import record
from .frames import Frames, planes_of
from .fused import Fusion
from .light import as_gamma
from .source import Source
from .store import as_dtype
from .target import Target

_MOST_NAMED = 10


def fuse(
    frames: Any,
    reference: int | None = None,
    *,
    target: PathLike | None = None,
    kind: str = "auto",
    amount: float = 1.0,
    gamma: str | float = "auto",
    dtype: Any = None,
    overwrite: bool = False,
    progress: bool | Progress = False,
    workers: int | None = None,
) -> Fusion:
    """Make one sharp picture from a burst, a focus bracket or a video through the air.

    Parameters
    ----------
    frames : path, array, or sequence of them
        Images of one size and depth, a folder of them, a stack, or a video. Arrays are in linear light.
    reference : int, optional
        The index of the frame whose view and moment are kept. By default the sharpest.
    target : path, optional
        A file to write, with the reference's metadata, and in 16 bits if its format allows.
    amount : float
        How much of the blur that is left after the fusion to remove, from 0 to 2.
    kind, gamma, dtype, overwrite, progress, workers
        As in `restore_file`.

    Returns
    -------
    Fusion
        Its image is in the frames' own units.

    Examples
    --------
    >>> from scipy.ndimage import gaussian_filter
    >>> from skimage.data import camera
    >>> scene = camera()[100:228, 180:308] / 255
    >>> soft, is_left = gaussian_filter(scene, 3), np.arange(128) < 64
    >>> result = fuse([np.where(is_left, scene, soft), np.where(is_left, soft, scene)])
    >>> result.frames["cause"], bool(abs(result.image - scene).mean() < 0.01)
    ('focus', True)
    """
    if reference is not None and (not isinstance(reference, Integral) or isinstance(reference, bool)):
        raise DeblurError(f"the reference is {reference!r}: give the index of a frame, counted from 0")
    settings = Settings().updated(kind=kind, amount=amount, gamma=as_gamma(gamma), dtype=dtype and as_dtype(dtype).name)
    settings.check(1, False)
    path = None if target is None else Path(target)
    given = Frames(frames, settings.gamma)
    with Outputs(overwrite, *given.paths) as outputs, threads.limit(workers), bar(progress) as advance:
        if path:
            outputs.check(path)
        with writing(path or Path()):
            types = by_suffix(path).dtypes if path else ()
        seen = survey(given, reference, lambda share: advance(0.25 * share), given.has_depth)
        ((_, own),) = given.pictures({seen.reference})
        opened, factor = _opened(own, settings, types)
        output = path and Target.reserve(outputs, path, opened)
        fused = combine(given, seen, opened.observation.kind, lambda share: advance(0.25 + 0.55 * share))
        opened, restored = _planned(_holding(opened, np.multiply(fused.planes, factor, out=fused.planes)), fused.cause)

        strays, counts = [k for k in range(len(seen.sharpness)) if k not in seen.motions], Counter[str]()
        facts = {"count": len(seen.sharpness), "reference": int(seen.reference), "set_aside": strays}
        facts |= {"cause": fused.cause, "used": fused.used, "effective": round(fused.effective, 1)}
        result = Fusion(
            None, restored._plan, restored._samples, None, restored._of_file + _named(strays, given), {}, facts
        )
        blocks = execute(
            opened.plan, opened.observation, result._samples, lambda share: advance(0.8 + 0.2 * share), None, counts
        )
        if not output:
            image = np.empty(opened.light.shape, opened.light.dtype)
            for place, values in blocks:
                image[place] = opened.light.encode(values)
            return result._with(image=image / factor, _set_aside=counts)
        image = output.write(None, opened, record.stored(result, opened.light), blocks)
    about = {"source": given.name(seen.reference), "target": str(path), "clipped": output.store.clipped}
    about, found = record.about(opened.plan, opened.light) | about, (*result._of_file, *output.store.findings)
    return result._with(image=image / factor, _set_aside=counts, _file=about, _of_file=found)


def _opened(own: Picture, settings: Settings, types: tuple[str, ...]) -> tuple[Source, float]:
    """The reference as the source of a restoration, for an output that holds these types, and its values' factor."""
    settings = replace(settings, kind=Source.of(own, Plan(settings)).observation.kind)
    picture, factor = _deepened(own, settings.dtype == "uint16" or (not settings.dtype and "uint16" in types))
    if types and not settings.dtype and picture.pixels.dtype.name not in types:
        settings = replace(settings, dtype=types[-1])
    if not settings.amount:  # Nothing is to be removed, so no blur is sought.
        settings = replace(settings, psf=np.ones((1, 1)), method="none")
    return Source.of(picture, Plan(settings)), factor


def _planned(opened: Source, cause: str) -> tuple[Source, Restoration]:
    """What shaken frames share is defocus. The faint rings of their deconvolution would pass for any other blur."""
    blur = opened.plan.blur or find_blur(opened.observation, "disk" if cause == "shake" else None, opened.plan.settings)
    blur = replace(blur, finalists=None) if cause == "shake" and not blur.blurred else blur
    return replace(opened, plan=opened.plan.with_blur(blur)).completed()


def _deepened(own: Picture, may_deepen: bool) -> tuple[Picture, float]:
    """A copy of the reference that can hold the mean of many frames, and the factor on its values."""
    if not (may_deepen and own.pixels.dtype.name in ("bool", "uint8") and own.white):
        return Picture(own.pixels.copy(), own.axes, own.metadata), 1.0
    factor, metadata = 65535 // own.white, {key: value for key, value in own.metadata.items() if key != "bits"}
    metadata |= {} if own.nodata is None else {"nodata": own.nodata * factor}
    return Picture(own.pixels * np.uint16(factor), own.axes, metadata), factor


def _holding(opened: Source, planes: np.ndarray) -> Source:
    """With this light, unrounded, in place of its picture's. Alpha stays, and so does "no data"."""
    picture, values = opened.light.picture, opened.light.encode(planes)
    if picture.white:
        least = np.iinfo(picture.pixels.dtype).min if picture.pixels.dtype.kind == "i" else 0
        values.clip(least, picture.white, values)
    for stored, plane in zip(planes_of(picture.pixels, picture.axes), values, strict=False):
        np.copyto(stored, np.nan_to_num(plane.round() if picture.white else plane), "unsafe", np.isfinite(plane))
    pixels = np.moveaxis(planes, 0, -1) if picture.axes.endswith("S") else planes.reshape(opened.light.shape)
    return replace(opened, observation=replace(opened.observation, pixels=pixels))


def _named(strays: list[int], frames: Frames) -> tuple[Finding, ...]:
    names = ", ".join(map(frames.name, strays[:_MOST_NAMED])) + " and more" * (len(strays) > _MOST_NAMED)
    return (Finding("file", len(strays), f"Set aside what does not match the reference: {names}."),) * bool(strays)
