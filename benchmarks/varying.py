"""Blur that differs across the frame: what a field costs beside one PSF, and what is found with no option.

The pictures are made by turning or mixing sharp ones, and never by the package's own operator.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from common import psnr, seconds, table
from scipy import ndimage
from skimage import data

import deblur
from deblur import psf
from deblur.psf.field import joined

Pair = tuple[np.ndarray, np.ndarray]  # truth and blurred
INNER = np.s_[20:-20, 20:-20]


def rolled(scene: np.ndarray, other: np.ndarray) -> Pair:
    turned = (
        ndimage.shift(ndimage.rotate(scene, 2.5 * t, reshape=False, order=1), (7 * t, 12 * t * t - 1, 0), order=1)
        for t in np.linspace(-0.48, 0.48, 25)
    )
    return scene, sum(turned) / 25


def shaken(scene: np.ndarray, other: np.ndarray) -> Pair:
    return scene, ndimage.convolve(scene, psf.shake(19, 3)[..., None])


def soft_corners(scene: np.ndarray, other: np.ndarray) -> Pair:
    width = 0.5 + np.add.outer(*(np.linspace(-1, 1, n) ** 2 for n in scene.shape[:2]))[..., None]
    layers = (
        (1 - abs(width - w) / 0.25).clip(0) * ndimage.gaussian_filter(scene, (w, w, 0)) for w in np.arange(2, 11) / 4
    )
    return scene, sum(layers)


def _cover(scene: np.ndarray) -> np.ndarray:
    return 1.0 * (np.add.outer(*(np.linspace(-1, 1, n) ** 2 for n in scene.shape[:2])) < 0.3)[..., None]


def moving(scene: np.ndarray, other: np.ndarray) -> Pair:
    cover, line = _cover(scene), psf.motion(14, 20)[..., None]
    blurred = ndimage.convolve(scene * cover, line) + other * (1 - ndimage.convolve(cover, line))
    return scene * cover + other * (1 - cover), blurred


def portrait(scene: np.ndarray, other: np.ndarray) -> Pair:
    meant = np.where(_cover(scene), scene, ndimage.convolve(other, psf.disk(6)[..., None]))
    return meant, meant


def given() -> Iterator[Sequence[object]]:
    scene = ndimage.zoom(data.immunohistochemistry() / 255, (2, 2, 1), order=1)
    field = joined([psf.motion(15, 180 * k / 49) for k in range(49)], (7, 7))
    for method, parameter in ("auto", None), ("tv", 3e-4), ("rl", 30), ("cgls", 30):
        times, peaks = [], []
        for kernel in field.psfs[1, 5], field:
            blurred = deblur.simulate(scene, kernel, sigma=0.004, rng=0)[0]
            job = partial(deblur.restore, blurred, kernel, method=method, parameter=parameter)
            times.append(seconds(job, 1))
            tracemalloc.start()
            job()
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        yield f"`{method}`", f"{times[1] / times[0]:.1f}", f"{peaks[1] / peaks[0]:.1f}"


def blind() -> Iterator[Sequence[object]]:
    pictures = data.immunohistochemistry(), *data.stereo_motorcycle()[:1], data.astronaut()
    scenes, rng = [picture[:500, :512] / 255 for picture in pictures], np.random.default_rng(0)
    kinds: dict[str, Callable[..., Pair]] = {
        "One shake for the whole frame": shaken,
        "A rolling camera": rolled,
        "Soft corners": soft_corners,
        "A moving subject": moving,
        "A sharp subject on a soft ground": portrait,
    }
    for name, make in kinds.items():
        gains, times = [], np.zeros(2)
        for scene, other in zip(scenes, scenes[1:] + scenes[:1], strict=True):
            truth, blurred = (each[INNER] for each in make(scene, other))
            blurred = rng.normal(blurred, 0.004)
            for k, region in enumerate([np.s_[:, :], None] if make is shaken else [None]):  # A region asks for one PSF.
                start = time.process_time()
                image = deblur.restore(blurred, region=region).image
                times[k if make is shaken else 1] += time.process_time() - start
            gains.append(f"{psnr(image[INNER], truth[INNER]) - psnr(blurred[INNER], truth[INNER]):+.1f}")
        if make is shaken:
            uniform = times[0]
        yield name, ", ".join(gains), f"{times[1] / uniform:.2f}"


def main(argv: Sequence[str] | None = None) -> None:
    argparse.ArgumentParser(description=__doc__).parse_args(argv)
    table(("Method", "Time, field over one PSF", "Memory, field over one PSF"), given())
    table(("Blur", "Gain on each of three pictures, dB", "CPU time over a run for one PSF"), blind())


if __name__ == "__main__":
    main()
