"""`restore` and `estimate_psf`: the entry points for arrays."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..backend import threads
from ..backend.arrays import is_tensor, like
from ..noise import Noise, Seed
from ..observation import Axes, Observation, as_image, as_mask, is_dask
from ..progress import Progress, bar
from ..psf import Loaded
from ..settings import Settings
from . import psfs
from .psfs import EstimatedPSF
from .restorer import Restorer, require_memory
from .result import Restoration


def restore(
    image: Any,
    psf: Any = "auto",
    *,
    amount: float = 1.0,
    grain: float = 0.0,
    method: Any = "auto",
    stop: Any = "auto",
    parameter: Any = None,
    noise: Noise | float | None = None,
    boundary: str = "unknown",
    channel_axis: int | None = None,
    mask: Any = None,
    saturation: float | None = None,
    outliers: bool = True,
    offset: float | str = "auto",
    truth: Any = None,
    step: float | None = None,
    tile: int | str | None = "auto",
    rng: Seed = 0,
    progress: bool | Progress = False,
    workers: int | None = None,
    device: Any = None,
    **options: Any,
) -> Restoration:
    """Restore a blurred image, in linear light, of any real type and units.

    `psf` is an array, a path, a spec such as `disk:4`, a list with one for each channel, or `auto` to estimate it.
    Nothing else needs to be set. `amount` (0 to 2) and `grain` (0 to 1) are for taste, and docs/reference.md describes
    the rest. A Dask array gives a lazy result, and a torch tensor is restored on its own device.

    >>> from skimage.data import camera
    >>> from deblur import simulate
    >>> blurred, truth, psf = simulate(camera()[64:192, 160:288] / 255, "disk:3", sigma=0.004)
    >>> result = restore(blurred, psf)
    >>> bool(np.linalg.norm(result.image - truth) < 0.5 * np.linalg.norm(blurred - truth)), result.warnings
    (True, ())
    """
    scene, loaded = opened(image, psf, channel_axis, mask, truth)
    given = {"method": method, "stop": stop, "parameter": parameter, "noise": noise, "boundary": boundary, "rng": rng}
    given |= {
        "amount": amount,
        "grain": grain,
        "device": image.device if is_tensor(image) and device is None else device,
    }
    settings = Settings.of(
        **given, saturation=saturation, outliers=outliers, offset=offset, tile=tile, step=step, **options
    )
    if not is_dask(scene.pixels):
        require_memory(
            scene.pixels.size * np.result_type(scene.pixels.dtype, "f4").itemsize,
            "use restore_file or a Dask array, which work in pieces",
        )
    with threads.limit(workers), bar(progress) as advance:
        restorer = Restorer(scene, psf, loaded, settings)
        if not is_dask(scene.pixels):
            result = restorer.restore(advance)
            return replace(result, image=like(image, result.image)) if is_tensor(image) else result
        from .lazy import as_dask

        return restorer.result(as_dask(restorer))


def estimate_psf(
    image: Any,
    model: str | None = None,
    *,
    region: tuple[slice, slice] | None = None,
    trail: tuple[slice, slice] | None = None,
    varying: bool = False,
    channel_axis: int | None = None,
    mask: Any = None,
    saturation: float | None = None,
    workers: int | None = None,
) -> EstimatedPSF:
    """Estimate the PSF of a picture, a star field or a stack, in linear light, from the image alone.

    `model` is `gaussian`, `disk`, `motion` or `stars`; by default the PSF may take any form. `region` is the rows and
    columns to look at, as `np.s_[100:400, 200:600]`. `trail` is those around the trail of one light.
    With `varying`, it may find a `Field` or a moving subject, as `restore` does.
    The result can be given to `restore` as its PSF.
    """
    with threads.limit(workers):
        scene, _ = opened(image, spec := f"auto:{model or ''}", channel_axis, mask)
        region = np.s_[:, :] if region is None and not varying else region
        return psfs.estimated(scene, spec, Settings(region=region, trail=trail, saturation=saturation))


def opened(
    image: Any, psf: Any, channel_axis: int | None, mask: Any, truth: Any = None
) -> tuple[Observation, list[Loaded]]:
    """A user's arrays as a scene, and the PSFs that were given for it."""
    loaded, pixels = psfs.given(psf), as_image(image)
    has_depth = pixels.ndim - (channel_axis is not None) > 2 and (channel_axis is not None or pixels.shape[-1] > 4)
    layout = Axes.of_array(pixels.shape, psfs.axes_of(psf, loaded, has_depth), channel_axis, len(loaded) or 1)
    ceiling = float(np.iinfo(pixels.dtype).max) if pixels.dtype.kind in "iu" else None
    mask, truth = as_mask(mask, layout), None if truth is None else as_image(truth, "the truth")
    return Observation(pixels, layout, mask, truth, ceiling), loaded
