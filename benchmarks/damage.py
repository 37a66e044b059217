"""What faults in the data cost, with and without the search for them."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from common import psnr, scenes, table

import deblur

Case = tuple[np.ndarray, np.ndarray, np.ndarray, object]  # truth, data to compare with, damaged data, where to score
PSF = deblur.psf.disk(3.5)


def clean(scene: np.ndarray, rng: np.random.Generator) -> Case:
    data, truth, _ = deblur.simulate(scene, PSF, sigma=0.004, rng=rng)
    return truth, data, data.copy(), ...


def bad_pixels(scene: np.ndarray, rng: np.random.Generator) -> Case:
    truth, data, damaged, _ = clean(scene, rng)
    damaged[tuple(rng.integers(0, len(data), (2, 60)))] = rng.choice([0, 1, 20], 60)
    return truth, data, damaged, ...


def cosmic_rays(scene: np.ndarray, rng: np.random.Generator) -> Case:
    truth, data, damaged, _ = clean(scene, rng)
    for start, angle in zip(rng.integers(20, len(data) - 20, (5, 2)), rng.uniform(0, np.pi, 5), strict=True):
        track = np.rint(start + np.outer(range(12), [np.sin(angle), np.cos(angle)])).astype(int)
        damaged[tuple(track.T)] += rng.uniform(2, 4, 12)
    return truth, data, damaged, ...


def filler(scene: np.ndarray, rng: np.random.Generator) -> Case:
    truth, data, damaged, _ = clean(scene, rng)
    y, x = np.indices(data.shape)
    damaged[x + 0.3 * y < 60] = 0
    return truth, data, damaged, x + 0.3 * y > 63


def lamps(scene: np.ndarray, rng: np.random.Generator) -> Case:
    """In linear light, scored after a tone curve."""
    light = 0.15 * scene**2.2
    for y, x in rng.integers(20, len(scene) - 20, (8, 2)):
        light[y : y + 3, x : x + 3] = rng.uniform(10, 200)
    data, truth, _ = deblur.simulate(light, PSF, gain=1e-4, rng=rng)
    return truth, data.clip(0, 1), data.clip(0, 1), ...


def rows(folder: Path | None) -> Iterator[Sequence[object]]:
    kinds: dict[str, Callable[..., Case]] = {
        "None": clean,
        "60 hot and dead pixels": bad_pixels,
        "5 cosmic rays": cosmic_rays,
        "A wedge of zeros": filler,
        "8 lamps, 10 to 200 times white": lamps,
    }
    for name, make in kinds.items():
        gains, power, white = [], *((1 / 2.2, 1) if make is lamps else (1, None))
        for seed, scene in enumerate(scenes(folder)):
            truth, data, damaged, where = make(scene, np.random.default_rng(seed))
            images = [deblur.restore(damaged, PSF, saturation=white, outliers=on).image for on in (False, True)]
            before, *after = (
                psnr(x.clip(0)[where] ** power, truth.clip(0, 1)[where] ** power) for x in (data, *images)
            )
            gains.append(np.subtract(after, before))
        yield name, *(f"{gain:+.1f}" for gain in np.mean(gains, 0))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with set12/*.png")
    table(["Damage", "`outliers=False`", "Default"], rows(parser.parse_args(argv).data))


if __name__ == "__main__":
    main()
