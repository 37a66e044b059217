"""Make the examples that the prior is trained on:  python -m training.prior.examples PHOTOGRAPHS EXAMPLES

For each simulated capture, `deblur` itself measures the noise and chooses the strength on one shot. The examples are
small periodic patches from the same capture, with the first estimate that the method would start from. So training
sees the same errors of measurement that users get.
"""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from skimage.registration import phase_cross_correlation
from torch import Tensor

from deblur import DeblurError, estimate_psf, restore
from deblur.backend import fourier, threads
from deblur.camera import Camera, fit_camera
from deblur.likelihoods import Likelihood
from deblur.methods.learned import first_estimate, noise_map
from deblur.observation import Axes, Observation
from deblur.operators import Convolution, explaining
from deblur.priors.stages import Conditions
from deblur.problem import Problem
from deblur.psf.geometry import trim
from deblur.settings import Settings

from ..simulator import Photographs
from ..simulator.filters import centre, gaussian
from ..simulator.psf_errors import wiener_gain
from ..simulator.sampling import choose
from ..simulator.scenes import Scenes
from .batches import CLIPPED, HELD_BACK, KNOWN, MISSING, PATCHES
from .captures import WHITE, Capture

SIDE, SHOT, PATCH, CAPTURES = 320, 144, 64, 40  # pixels, pixels, pixels, in each file
SOFT = 0.3  # the share of scenes that are as soft as a lens leaves them at a camera's full size
SEARCHED, SEARCHED_SIDE = 0.15, 240  # the share of captures whose PSF is sought, and in how many pixels
SCENES = {"photograph": 0.85, "print": 0.06, "drawing": 0.05, "pattern": 0.01, "floodlit": 0.03}


def searched(capture: Capture, light: Tensor, rng: Generator) -> Capture:
    """With the PSF that the search finds, moved to where the true one lies, unless that gains under half as much."""
    data, true = torch.asarray(capture.data(centre(light, (SEARCHED_SIDE,) * 2), rng).mean(0)), capture.actual[0]
    found = estimate_psf((capture.assumed.encode(data) if capture.assumed else data).numpy(), kind="photo").psf
    if wiener_gain(found, true) < wiener_gain(true, true) / 2:
        return capture
    side = max(*found.shape, len(true)) + 8 | 1
    true, found = (np.pad(each, [((side - n) // 2,) * 2 for n in each.shape]) for each in (true, found))
    found = ndimage.shift(found, phase_cross_correlation(true, found, upsample_factor=10, normalization=None)[0])
    found = trim(found * (found > 0.003 * found.max()))
    return replace(capture, given=found / found.sum())


def measured(capture: Capture, light: Tensor, rng: Generator) -> tuple[Camera, float]:
    """The camera and the strength that `deblur` finds for the middle of a shot."""
    data = capture.data(centre(light, (SHOT + 64,) * 2), rng)[:, 32:-32, 32:-32]
    pixels, options = np.moveaxis(data, 0, -1).squeeze(), {"saturation": capture.assumed and WHITE, "outliers": False}
    observation = Observation(pixels, Axes(pixels.shape, (0, 1), None if capture.camera.grey else 2))
    camera, _ = fit_camera(observation, 0, explaining((SHOT, SHOT), capture.given, "unknown"), Settings(**options))
    return camera, restore(pixels, capture.given, method="learned", workers=1, **options).parameter / camera.units.unit


def example(capture: Capture, light: Tensor, camera: Camera, strength: float, rng: Generator) -> dict[str, np.ndarray]:
    statistics, shape = camera.statistics, (PATCH, PATCH)
    observed = camera.units.inward(capture.data(light, rng))
    state = np.where(observed >= camera.white, CLIPPED, KNOWN)
    if rng.random() < 0.25:  # the unseen scene past a frame's edge
        width, start = min(24, capture.given.shape[0] + rng.integers(4)), rng.integers(PATCH)
        gap, beside = (start + np.arange(width)) % PATCH, np.where(np.arange(width) < width / 2, -1, width) + start
        state[:, gap], observed[:, gap] = MISSING, observed[:, beside % PATCH]
    elif rng.random() < 0.07:  # bad pixels
        state[:, rng.random(shape) < rng.uniform(0, 0.03)] = MISSING
    missing, clipped = (mask if (mask := state == each).any() else None for each in (MISSING, CLIPPED))
    likelihood = Likelihood(observed, camera.noise, camera.sigma, missing, clipped)
    transfer = fourier.transfer(capture.given, shape, "f4")
    problem = Problem(
        Convolution(capture.given, shape, "periodic"), likelihood, statistics, from_zero=False, exact=False
    )
    # Users ask for more or less than the automatic strength, but mostly take it.
    strength *= float(np.exp(rng.normal(0, 0.05 if rng.random() < 0.8 else 0.25)))
    solver = first_estimate(problem, strength, effort=rng.uniform(0.25, 1.1))
    conditions = Conditions.of(strength, problem, fourier.power(transfer), shape)
    colours = [(0, 3 - len(observed)), (0, 0), (0, 0)]
    return {
        "truth": np.pad(camera.units.inward(capture.truth(light)), colours),
        "observed": np.pad(observed, colours),
        "state": np.pad(state, colours, "edge").astype("u1"),
        "first": np.pad(solver.system.x, colours),
        "noise_map": noise_map(problem, solver.system)[0].astype("f2"),
        "psf": np.fft.irfft2(transfer)[None].astype("f4"),
        "palette": np.diag([1, 0, 0]).astype("f4") if statistics.palette is None else statistics.palette,
        "summary": conditions.summary[0],
        "unit": conditions.unit[0],
        "floor": np.float32(0.002 * strength * statistics.scale + 3e-6 * statistics.scale**2),
        "white": np.float32(min(camera.white, 1e9)),
    }


def write(path: Path, photographs: Photographs, seed: int, captures: int = CAPTURES) -> None:
    """One file of examples, `PATCHES` from each capture."""
    with threads.limit(1):
        made = list(_examples(photographs, np.random.default_rng(seed), captures))
    with (part := path.with_suffix(".part")).open("wb") as file:
        np.savez(file, **{name: np.stack([each[name] for each in made]) for name in made[0]})
    part.replace(path)


def _examples(photographs: Photographs, rng: Generator, captures: int) -> Iterator[dict[str, np.ndarray]]:
    for _ in range(captures):
        capture = Capture.draw(rng)
        scenes = Scenes(choose(rng, SCENES), photographs, capture.camera.curve.decode, rng, torch.device("cpu"))
        while capture.truth(centre(light := scenes((SIDE, SIDE)), (SHOT, SHOT))).std((1, 2)).min() < 0.03:
            pass
        light = light.clamp(max=1.8)  # `restore` takes lamps out before the prior sees them.
        if rng.random() < SOFT:
            light = gaussian(light, rng.uniform(0.4, 1))
        with suppress(DeblurError):  # The search may find it too plain.
            capture = searched(capture, light, rng) if rng.random() < SEARCHED else capture
        camera, strength = measured(capture, light, rng)
        for top, left in rng.integers(SIDE - PATCH, size=(PATCHES, 2)):
            yield example(capture, light[:, top : top + PATCH, left : left + PATCH], camera, strength, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("examples", type=Path, help="a folder; the files that it already has are kept")
    parser.add_argument("--files", type=int, default=60, help="each holds 960 examples, in 180 MB")
    parser.add_argument("--first", type=int, default=0, help="to share the work among processes")
    options = parser.parse_args()
    torch.set_num_threads(1)
    training, held_back = Photographs(options.photographs), Photographs(options.photographs, held_back=True)
    options.examples.mkdir(exist_ok=True)
    for number in range(options.first, options.files):
        if not (path := options.examples / f"{number}.npz").exists():
            write(path, held_back if number < HELD_BACK else training, number)


if __name__ == "__main__":
    main()
