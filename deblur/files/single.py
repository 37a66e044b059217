"""One file, from its source to its target."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import DeblurError
from ..io import create_image, open_image
from ..kernels import threads
from ..progress import Progress, bar
from ..psf import Loaded
from ..restoration import Restoration, psfs
from ..restoration.job import Job, Options, prepare, result_shape
from ..restoration.layout import Layout
from ..restoration.scene import Scene, as_image, as_mask
from .light import Light, Store
from .paths import PathLike, claim


def restore_file(
    source: PathLike,
    target: PathLike,
    psf: Any = "auto",
    *,
    gamma: str = "auto",
    overwrite: bool = False,
    dtype: Any = None,
    report: PathLike | None = None,
    scheduler: Any = None,
    mask: Any = None,
    truth: Any = None,
    progress: bool | Progress = False,
    workers: int | None = None,
    **options: Any,
) -> Restoration:
    """Restore the image in `source` and write it to `target`, which keeps its depth, axes, alpha and metadata.

    `gamma` says how the stored values relate to light: `auto` believes the file, `srgb` and `linear` overrule it.
    `dtype` is the output's type, `report` a PNG, PDF or SVG page to draw, and `scheduler` a Dask scheduler's
    address. `mask` and `truth` are arrays or files. The other options are those of `restore`.

    The result's image is in the source's stored units. For a file too large to hold, it is the target, left on disk.
    """
    inputs = source, psf, mask, truth
    target, loaded, request = claim(target, overwrite, *inputs), psfs.given(psf), Options.of(**options)
    with ExitStack() as stack:
        stack.enter_context(threads.limit(workers))
        light = Light.of(stack.enter_context(open_image(source)), gamma)
        with _naming(source):
            scene = scene_of(light, loaded, mask, truth)
            shape = result_shape(scene.layout, loaded, request.boundary)
            if light.picture.has_alpha and shape != light.shape:
                raise DeblurError("boundary 'full' shrinks the image, which its alpha cannot follow: remove the alpha")
        if report is not None:
            from .report import page

            if Path(report).resolve() == target.resolve():
                raise DeblurError(f"the report and the image would both be {target}: give them different names")
            draw = stack.enter_context(page(report, overwrite, *inputs))
        run: Any = Job.run
        if scheduler is not None:
            from .cluster import connected, run_on

            run = partial(run_on, stack.enter_context(connected(scheduler)))
        history = f"deblur: restored with PSF {', '.join(each.label for each in loaded) or 'estimated'}"
        store = Store(light, dtype, history)
        image = np.empty(shape, light.dtype) if isinstance(light.picture.pixels, np.ndarray) else None
        stored_shape = (*shape[:-1], shape[-1] + light.picture.has_alpha)
        with create_image(target, store.like, stored_shape, store.dtype) as sink, bar(progress) as advance:
            with _naming(source):
                job = prepare(scene, psf, loaded, in_light(request, light))
            for done, (region, block) in enumerate(run(job), 1):
                store.put(sink, region, block)
                if image is not None:
                    image[region] = light.encode(block)
                advance(done / len(job.pieces))
        if image is None:
            image = stack.enter_context(open_image(target)).pixels
        facts = {"source": str(source), "target": str(target), "clipped": store.clipped}
        result = replace(
            job.result,
            image=image,
            _file={**facts, "encoding": light.curve.name if light.curve else "linear"},
            _warnings=(
                *job.result._warnings,
                *_spacing_warnings(light, scene.layout, loaded),
                *store.warnings,
            ),
        )
        if report is not None:
            draw(result, store, scene.layout)
    return result


def scene_of(light: Light, loaded: list[Loaded], mask: Any = None, truth: Any = None) -> Scene:
    ndim = loaded[0].kernel.ndim if loaded else 2
    layout = Layout.of_file(light.shape, light.picture.axes, ndim, len(loaded))
    if isinstance(mask, str | Path):
        with open_image(mask) as picture:
            mask = np.asarray(picture.pixels)
        if picture.has_alpha and not mask[..., -1].all():  # painted on a transparent layer
            mask = mask[..., -1]
        elif "S" in picture.axes:
            mask = mask[..., : picture.samples - picture.has_alpha].any(-1)
    if isinstance(truth, str | Path):
        with open_image(truth) as picture:
            rescale = light.white / float(picture.white or 1) if light.curve or "S" in picture.axes else 1.0
            truth = rescale * np.asarray(picture.pixels)[..., : Light(picture, None).shape[-1]]
    truth = None if truth is None else light.decode(np.asarray(as_image(truth, "the truth")))
    return Scene(light, layout, as_mask(mask, layout), truth, light.ceiling)


def in_light(options: Options, light: Light) -> Options:
    """The options, with a saturation level that was given as a stored value turned into light."""
    level = options.saturation
    if not isinstance(level, Real) or not 0 < float(level) < math.inf:
        return options
    return replace(options, saturation=float(light.decode(np.array(float(level)))))


@contextmanager
def _naming(source: PathLike) -> Iterator[None]:
    try:
        yield
    except DeblurError as error:
        raise error if str(source) in str(error) else DeblurError(f"{source}: {error}") from None


def _spacing_warnings(light: Light, layout: Layout, loaded: list[Loaded]) -> list[str]:
    picture = light.picture
    for psf in loaded:
        for axis, theirs in zip(layout.spatial, psf.spacing or (), strict=False):
            ours = picture.spacing.get(picture.axes[axis], theirs)
            if not math.isclose(ours, theirs, rel_tol=0.02):
                return [
                    f"The PSF has pixels of {theirs:g} µm along {picture.axes[axis]}, and the image of {ours:g} µm. "
                    "It was used as it is: record or compute it at the image's pixel size."
                ]
    return []
