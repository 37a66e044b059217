"""`restore` and `estimate_psf`: the entry points for arrays."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..kernels import threads
from ..noise import Noise, Seed
from ..progress import Progress, bar
from . import psfs
from .job import Options, prepare, require_memory
from .layout import Layout
from .psfs import EstimatedPSF
from .result import Restoration
from .scene import Scene, as_image, as_mask, is_dask


def restore(
    image: Any,
    psf: Any = "auto",
    *,
    method: Any = "auto",
    stop: Any = "auto",
    parameter: Any = None,
    noise: Noise | float | None = None,
    boundary: str = "unknown",
    channel_axis: int | None = None,
    mask: Any = None,
    saturation: float | None = None,
    truth: Any = None,
    step: float | None = None,
    tile: int | str | None = "auto",
    rng: Seed = 0,
    progress: bool | Progress = False,
    workers: int | None = None,
    **options: Any,
) -> Restoration:
    """Restore a blurred image, in linear light, of any real type and units.

    `psf` is an array, a path, a spec such as `disk:4`, a list with one for each channel, or `auto` to estimate it.
    Nothing else needs to be set; docs/reference.md describes the rest. A Dask array gives a lazy result.

    >>> from skimage.data import camera
    >>> from deblur import simulate
    >>> blurred, truth, psf = simulate(camera()[64:192, 160:288] / 255, "disk:3", sigma=0.004)
    >>> result = restore(blurred, psf)
    >>> bool(np.linalg.norm(result.image - truth) < 0.5 * np.linalg.norm(blurred - truth)), result.warnings
    (True, ())
    """
    loaded = psfs.given(psf)
    scene = scene_of_array(image, loaded[0].kernel.ndim if loaded else 2, len(loaded) or 1, channel_axis, mask)
    scene = replace(scene, truth=None if truth is None else as_image(truth, "the truth"))
    choices = {"noise": noise, "boundary": boundary, "saturation": saturation, "tile": tile, "rng": rng}
    request = Options.of(method=method, stop=stop, parameter=parameter, step=step, **choices, **options)
    if not is_dask(scene.pixels):
        require_memory(
            scene.pixels.size * np.result_type(scene.pixels.dtype, "f4").itemsize,
            "use restore_file or a Dask array, which work in pieces",
        )
    with threads.limit(workers), bar(progress) as advance:
        job = prepare(scene, psf, loaded, request)
        if is_dask(scene.pixels):
            from .lazy import as_dask

            return replace(job.result, image=as_dask(job))
        restored = np.empty(job.shape, job.dtype)
        for done, (region, block) in enumerate(job.run(), 1):
            restored[region] = block
            advance(done / len(job.pieces))
    return replace(job.result, image=restored)


def estimate_psf(
    image: Any,
    model: str | None = None,
    *,
    region: tuple[slice, slice] | None = None,
    channel_axis: int | None = None,
    mask: Any = None,
    saturation: float | None = None,
    workers: int | None = None,
) -> EstimatedPSF:
    """Estimate the PSF of one grey or colour picture, in linear light, from the picture alone.

    `model` is `gaussian`, `disk` or `motion`; by default the PSF may take any form. `region` is the rows and
    columns to look at, as `np.s_[100:400, 200:600]`. The result can be given to `restore` as its PSF.
    """
    with threads.limit(workers):
        return psfs.estimated(
            scene_of_array(image, 2, 1, channel_axis, mask), f"auto:{model or ''}", region, saturation
        )


def scene_of_array(image: Any, ndim: int, psf_count: int, channel_axis: int | None, mask: Any) -> Scene:
    pixels = as_image(image)
    layout = Layout.of_array(pixels.shape, ndim, channel_axis, psf_count)
    ceiling = float(np.iinfo(pixels.dtype).max) if pixels.dtype.kind in "iu" else None
    return Scene(pixels, layout, as_mask(mask, layout), ceiling=ceiling)
