"""Make the examples that the prior is trained on:  python training/examples.py PHOTOGRAPHS EXAMPLES

For each simulated camera, `deblur` itself measures the noise and chooses the strength on one shot. The examples are
small periodic patches from the same camera, with the first estimate that the method would start from. So training
sees the same errors of measurement that users get.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from cameras import Camera
from deblur.pipeline.model import Model
from deblur.pipeline.settings import Settings
from deblur.pipeline.survey import Survey
from deblur.pipeline.tuning import Tuning
from numpy.random import Generator
from scenes import SIDE, Scenes

from deblur.backend import fourier, threads
from deblur.driver import Solver
from deblur.likelihoods import Likelihood
from deblur.methods.learned import first_estimate, noise_map
from deblur.operators import Convolution
from deblur.pipeline.arrays import opened
from deblur.priors.stages import Conditions
from deblur.problem import Problem

PATCH, SHOT, PATCHES, CAMERAS = 64, 144, 12, 40  # pixels, pixels, for each camera, in each file
MISSING, KNOWN, CLIPPED = 0, 1, 2


def measured(camera: Camera, light: np.ndarray, rng: Generator) -> tuple[Model, float]:
    """The model and the strength that `deblur` finds for the middle of a shot."""
    inner = slice((SIDE - SHOT) // 2, (SIDE + SHOT) // 2)
    margin = slice(inner.start - 32, inner.stop + 32)
    data = camera.shoot(light[:, margin, margin], rng)[:, 32:-32, 32:-32]
    scene, _ = opened(np.moveaxis(data, 0, -1).squeeze(), camera.given, None, None)
    settings = Settings(saturation=camera.curve and 1.0, outliers=False)
    survey = Survey.of(scene, 0, camera.given, settings, False)
    return survey.model, Tuning.make(survey, Solver.of("learned", "auto", None, False)).choice.parameter


def example(camera: Camera, light: np.ndarray, model: Model, strength: float, rng: Generator) -> dict[str, np.ndarray]:
    traits, shape = model.traits, (PATCH, PATCH)
    observed = model.units.inward(camera.shoot(light, rng))
    state = np.where(observed >= model.white, CLIPPED, KNOWN)
    if rng.random() < 0.25:  # the unseen scene past a frame's edge
        width, start = min(24, camera.given.shape[0] + rng.integers(4)), rng.integers(PATCH)
        gap, beside = (start + np.arange(width)) % PATCH, np.where(np.arange(width) < width / 2, -1, width) + start
        state[:, gap], observed[:, gap] = MISSING, observed[:, beside % PATCH]
    elif rng.random() < 0.07:  # bad pixels
        state[:, rng.random(shape) < rng.uniform(0, 0.03)] = MISSING
    missing, clipped = (mask if (mask := state == each).any() else None for each in (MISSING, CLIPPED))
    likelihood = Likelihood(observed, model.inner_noise, model.sigma, missing, clipped)
    transfer = fourier.transfer(camera.given, shape, "f4")
    problem = Problem(Convolution(camera.given, shape, "periodic"), likelihood, traits, from_zero=False, exact=False)
    # Users ask for more or less than the automatic strength, but mostly take it.
    strength *= float(np.exp(rng.normal(0, 0.05 if rng.random() < 0.8 else 0.25)))
    solver = first_estimate(problem, strength, effort=rng.uniform(0.4, 1.2))
    conditions = Conditions.of(strength, problem, fourier.power(transfer), shape)
    colours = [(0, 3 - len(light)), (0, 0), (0, 0)]
    return {
        "truth": np.pad(model.units.inward(camera.toned(light)), colours),
        "observed": np.pad(observed, colours),
        "state": np.pad(state, colours, "edge").astype("u1"),
        "first": np.pad(solver.system.x, colours),
        "spread": noise_map(problem, solver.system)[0].astype("f2"),
        "psf": np.fft.irfft2(transfer)[None].astype("f4"),
        "palette": np.diag([1, 0, 0]).astype("f4") if traits.palette is None else traits.palette,
        "summary": conditions.summary[0],
        "unit": conditions.unit[0],
        "floor": np.float32(0.002 * strength * traits.scale + 3e-6 * traits.scale**2),
        "white": np.float32(min(model.white, 1e9)),
    }


def examples(scenes: Scenes, rng: Generator) -> Iterator[dict[str, np.ndarray]]:
    for _ in range(CAMERAS):
        camera = Camera.draw(rng)
        while (light := camera.light(scenes.draw(rng)))[:, 88:-88, 88:-88].std((1, 2)).min() < 0.03:
            pass
        model, strength = measured(camera, light, rng)
        for top, left in rng.integers(SIDE - PATCH, size=(PATCHES, 2)):
            yield example(camera, light[:, top : top + PATCH, left : left + PATCH], model, strength, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("examples", type=Path, help="a folder; the files that it already has are kept")
    parser.add_argument("--files", type=int, default=120, help="each holds 480 examples, in 90 MB")
    parser.add_argument("--first", type=int, default=0, help="to share the work among processes")
    options = parser.parse_args()
    scenes = Scenes(options.photographs)
    options.examples.mkdir(exist_ok=True)
    for number in range(options.first, options.files):
        if not (path := options.examples / f"{number}.npz").exists():
            with threads.limit(1):
                made = list(examples(scenes, np.random.default_rng(number)))
            with (part := path.with_suffix(".part")).open("wb") as file:
                np.savez(file, **{name: np.stack([each[name] for each in made]) for name in made[0]})
            part.replace(path)


if __name__ == "__main__":
    main()
