"""The denoiser's examples: the kernels that the search passes through on a simulated shot, each with the true one."""

import math
from contextlib import suppress

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal

from deblur import DeblurError
from deblur.estimate import grey, posterior, shapes
from deblur.estimate.kernel import WIDEST, ZOOM, extent, reframe
from deblur.estimate.proposers.shake import STYLES, Sketch
from deblur.estimate.spectrum import Spectrum
from deblur.observation import Axes, Observation, as_box
from deblur.settings import Settings

from ..simulator import Camera, Photographs, Shot, simulate
from ..simulator.sampling import choose, log_uniform

SCENES = {"photograph": 62, "print": 14, "drawing": 3, "pattern": 2, "night": 7, "floodlit": 8, "spotlit": 4}
BLURS = {"shake": 80, "motion": 7, "disk": 3, "soft-disk": 3, "gaussian": 3, "none": 4}
REFINED = 256  # pixels a side in the view of a refinement


def shot_for(photographs: Photographs, rng: Generator) -> Shot:
    """Half are linear light with white noise, as arrays are, and as a large photograph nearly is once reduced."""
    side, blur, camera = int(rng.uniform(200, 420)), choose(rng, BLURS), None
    if rng.random() < 0.55:
        camera = Camera.plain(rng, 0.001, 0.015, curved=0.25, grey=True)
    length = side * (rng.triangular(0.015, 0.11, 0.18) if blur == "shake" else log_uniform(rng, 0.012, 0.1))
    kinds = {"scene": choose(rng, SCENES), "blur": blur, "length": length, "camera": camera}
    return simulate(photographs, rng.integers(2**62), side, **kinds, caption=False)


def examples(shot: Shot, rng: Generator, denoiser: shapes.Denoiser) -> list[np.ndarray]:
    """Each is `shapes.planes` and then the target, in the network's frame."""
    made, seen, truth = list[np.ndarray](), list[np.ndarray](), shot.psf.numpy()

    def watched(planes: np.ndarray) -> np.ndarray:
        seen.append(planes)
        return denoiser(planes)

    def label(zoom: float, softness: float) -> None:
        made.extend(shapes.framed(np.concatenate([each, [target(truth, each[0], zoom, softness)]])) for each in seen)
        seen.clear()

    pixels, settings = np.moveaxis(shot.blurred.numpy(), 0, -1).squeeze(), Settings(saturation=0.99, outliers=False)
    observation = Observation(pixels, Axes.of_array(pixels.shape, 2, None, 1))
    with suppress(DeblurError):  # It may be flat.
        views = grey.read(observation, as_box(None, pixels.shape[:2], ""), settings).views
        sketch, finest = Sketch.first(views, STYLES[rng.integers(len(STYLES))], watched), rng.integers(3)
        while seen:
            label(ZOOM**sketch.level, 0.5)
            sketch = sketch.down(views, max(sketch.level - 1, finest))
        kernel, zoom = reframe(sketch.kernel, 4), ZOOM**sketch.level
        if rng.random() < 0.3:  # as when another proposer has found it
            zoom = ZOOM ** max(0, math.ceil(math.log(extent(truth) / WIDEST, ZOOM)))
            kernel = reframe(ndimage.gaussian_filter(np.pad(truth, 3), rng.uniform(0.3, 1.2) * zoom), 4, zoom=1 / zoom)
        view = views.view(zoom, REFINED)
        posterior.refine(view, kernel, Spectrum(view).middle_noise(kernel), denoiser=watched)
        label(zoom, 0)
        made += made[-4:] * 2
    return made


def target(truth: np.ndarray, kernel: np.ndarray, zoom: float, softness: float) -> np.ndarray:
    """The true kernel of the reduced picture, moved to where this one lies, since no estimate can tell that."""

    def sampled(shape: tuple[int, ...], centre: np.ndarray) -> np.ndarray:
        axes = zip(shape, centre, truth.shape, strict=True)
        rows, columns = (np.sinc(np.arange(m)[:, None] - at - (np.arange(n) - n // 2) / zoom) for m, at, n in axes)
        return rows @ truth @ columns.T

    radius = int(len(truth) / zoom / 2) + 3
    small = ndimage.gaussian_filter(sampled((2 * radius + 1,) * 2, np.full(2, radius)), 1)
    likeness = np.pad(signal.fftconvolve(kernel, small[::-1, ::-1], "same").clip(0), 1, "edge")
    peak = np.add(np.unravel_index(likeness[1:-1, 1:-1].argmax(), kernel.shape), 1)
    left, right = (likeness[*(peak[:, None] + step * np.eye(2, dtype=int))] for step in (-1, 1))
    centre = peak - 1 + (right - left) / (2 * (2 * likeness[*peak] - left - right) + 1e-12)
    found = ndimage.gaussian_filter(sampled(kernel.shape, centre), softness)
    found *= found > 0.01 * found.max()
    return (found / found.sum()).astype("f4")
