"""Fit the estimate of a camera's sharpening:  python -m training.sharpening PHOTOGRAPHS

It writes into deblur/estimate/fitted.json, and takes about a minute of a core. Every fifth shot is held back.
"""

import argparse
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy import special

from deblur.camera import statistics
from deblur.errors import DeblurError
from deblur.estimate import sharpening

from .score import logistic, store
from .simulator import Camera, Photographs, simulate
from .simulator.cameras import ToneCurve
from .simulator.sampling import log_uniform

FREQUENCY = 0.1  # cycles a pixel, at which masks of different widths are compared
BLURS = "shake", "shake", "motion", "disk", "soft-disk", "gaussian"


def example(photographs: Photographs, number: int) -> tuple[dict[str, float], float]:
    """The features, and the amount of a typical mask that has the same effect. Two shots in five met no camera."""
    rng = np.random.default_rng([25, number])
    camera = Camera.draw(rng)
    if rng.random() < 0.4:
        camera = Camera(grey=camera.grey, photon_noise=camera.photon_noise, read_noise=camera.read_noise)
        camera = replace(camera, quality=int(rng.uniform(70, 98))) if rng.random() < 0.4 else camera
    kinds = {"blur": str(rng.choice(BLURS)), "length": log_uniform(rng, 4, 28), "camera": camera}
    shot = simulate(photographs, [25, number], 256, **kinds, caption=False)
    assert shot.psf is not None
    light = ToneCurve().decode(shot.blurred).numpy()
    own, typical = np.expm1(-2 * (np.pi * FREQUENCY * np.array([camera.halo / camera.scale, sharpening.HALO])) ** 2)
    colour_noise = statistics.measure(light[None])[0].colour_noise
    return sharpening.features(light, shot.psf.double().numpy(), colour_noise), camera.sharpening * own / typical


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("--shots", type=int, default=700)
    options, examples = parser.parse_args(), {}
    torch.set_num_threads(1)
    folders = Photographs(options.photographs), Photographs(options.photographs, held_back=True)
    for number in range(options.shots):
        with suppress(DeblurError):
            examples[number] = example(folders[number % 5 == 0], number)
    rows, amounts = zip(*examples.values(), strict=True)
    x, y, held = np.array([[*row.values()] for row in rows]), np.array(amounts), np.array([*examples]) % 5 == 0
    shares = (y[~held] / sharpening.MOST).clip(max=1)
    weights = logistic(x[~held], shares, np.full(len(shares), 10), dict.fromkeys(rows[0], 0))
    store({"sharpening": weights})
    found = sharpening.MOST * special.expit(x[held] @ [*weights.values()])
    found, y = found * (found > sharpening.LEAST), y[held]
    error, unaided = (np.mean(each**2) ** 0.5 for each in (found - y, y))
    none, much = found[y == 0].mean(), found[y > 0.5].mean()
    print(f"Held back: the RMS error is {error:.2f}, against {unaided:.2f} with no estimate.")
    print(f"It finds {none:.2f} where there is none, and {much:.2f} where there is much.")


if __name__ == "__main__":
    main()
