"""Quality beside scikit-image, by content, and how often a harmful result goes without a warning."""

import argparse
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from common import aligned_psnr, captures, psnr, scenes, table
from PIL import Image
from scipy import ndimage
from skimage import data as samples
from skimage.restoration import richardson_lucy, wiener

import deblur
from deblur import psf

Case = tuple[np.ndarray, np.ndarray, np.ndarray]  # truth, data, PSF


def simulated(scene: np.ndarray, kernel: np.ndarray, sigma: float, quality: int = 0) -> Case:
    data, truth, _ = deblur.simulate(scene, kernel, sigma=sigma)
    if quality:
        Image.fromarray(np.round(255 * data.clip(0, 1)).astype("u1")).save(
            file := io.BytesIO(), "JPEG", quality=quality
        )
        data = np.asarray(Image.open(file)) / 255
    return truth, data, kernel


def photographs(folder: Path | None) -> Iterator[Sequence[object]]:
    images = scenes(folder)
    shakes = [k for _, _, k in captures(folder)[:8]] if folder else [psf.shake(19, seed) for seed in range(8)]
    groups = {
        f"Shake, noise {sigma}/255": [simulated(x, shakes[k], sigma / 255) for k, x in enumerate(images)]
        for sigma in (2.55, 7.65)
    }
    groups["Disk 4, noise 1/255"] = [simulated(x, psf.disk(4), 1 / 255) for x in images]
    groups["Gaussian 1.6, noise 5/255"] = [simulated(x, psf.gaussian(1.6), 5 / 255) for x in images]
    groups["Disk 4, JPEG 75"] = [simulated(x, psf.disk(4), 1 / 255, 75) for x in images]
    if folder:
        groups["Real camera shake"] = captures(folder)
    for name, cases in groups.items():
        scores = np.mean([scored(*case, aligned_psnr if name.startswith("Real") else psnr) for case in cases], 0)
        yield f"{name} ({len(cases)})", *(f"{score:.2f}" for score in scores[:-1]), f"**{scores[-1]:.2f}**"


def scored(truth: np.ndarray, data: np.ndarray, kernel: np.ndarray, score) -> list[float]:
    """The tuned peer gets mirrored padding, and whichever of its two methods and parameters the truth prefers."""
    padded = np.pad(data, 30, "symmetric")
    tries = [wiener(padded, kernel, balance) for balance in np.geomspace(1e-3, 3, 9)]
    tries += [richardson_lucy(padded.clip(0), kernel, steps) for steps in (5, 10, 20, 40)]
    tuned = max(score(image[30:-30, 30:-30], truth) for image in tries)
    ours = (deblur.restore(data, kernel, method=method).image for method in ("tv", "auto"))
    return [
        score(data, truth),
        score(richardson_lucy(data.clip(0), kernel), truth),
        tuned,
        *(score(x, truth) for x in ours),
    ]


def contents() -> Iterator[Sequence[object]]:
    """The error that is left, as a share of the input's."""
    rng = np.random.default_rng(0)
    stars, spots = np.full((200, 200), 100.0), np.ones((32, 72, 72))
    stars[tuple(rng.integers(0, 200, (2, 60)))] += 10 ** rng.uniform(3, 5, 60)
    spots[tuple(rng.integers(0, spots.shape, (90, 3)).T)] = 800
    bodies = 2 + 20.0 * (ndimage.gaussian_filter(rng.random(spots.shape), 2) > 0.53)
    planet = 20 + 8.0 * samples.moon()[100:300, 100:300] * (np.hypot(*(np.indices((200, 200)) - 100)) < 45)
    deep = psf.gaussian((1.5, 1.2, 1.2))
    for name, (data, truth, kernel) in {
        "Photograph": deblur.simulate(scenes(None)[-1], "disk:4", sigma=0.005),
        "Print": deblur.simulate(samples.page() / 255, "disk:3", sigma=0.005),
        "Photograph, 20 photons at white": deblur.simulate(20 * scenes(None)[-1] ** 2, "gaussian:1.5", gain=1),
        "Star field": deblur.simulate(stars, "moffat:3.5,3", gain=1, sigma=5),
        "Planet": deblur.simulate(planet, "moffat:3.5,3", gain=1, sigma=5),
        "Stack of spots, 1 to 30 photons": deblur.simulate(spots, deep, gain=1),
        "Stack of bodies, 2 to 22 photons": deblur.simulate(bodies, deep, gain=1),
    }.items():
        images = {
            m: deblur.restore(data, kernel, method=m).image for m in ("learned", "tv", "rl-fast")[data.ndim - 2 :]
        }
        errors = {m: f"{np.linalg.norm(x - truth) / np.linalg.norm(data - truth):.2f}" for m, x in images.items()}
        chosen = deblur.restore(data, kernel)
        flux = f"{chosen.image.sum() / truth.sum() - 1:+.2%}"
        yield name, errors.get("learned", ""), errors["tv"], errors["rl-fast"], f"`{chosen.method}`", flux


def warnings(folder: Path | None) -> Iterator[Sequence[object]]:
    gaussian, disk, motion, shake = psf.gaussian, psf.disk, psf.motion, psf.shake
    pairs = {
        "The right PSF": [(k, k) for k in (gaussian(2), disk(3), motion(13, 20), shake(19, 1))],
        "Far too wide": [(gaussian(1.5), gaussian(3)), (disk(3), disk(5))],
        "A quarter too wide": [(gaussian(2), gaussian(2.5)), (disk(4), disk(5))],
        "Too narrow": [(gaussian(2.5), gaussian(1.5)), (disk(5), disk(3.5))],
        "Another shape": [
            (shake(19, 1), shake(23, 2)),
            (motion(13, 20), motion(13, 50)),
            (gaussian(2), disk(4)),
        ],
        "Turned by 180°": [(shake(19, 1), shake(19, 1)[::-1, ::-1])],
        "The image was sharp": [(np.ones((1, 1)), gaussian(1.5))],
    }
    for name, kernels in pairs.items():
        outcomes = []
        for number, scene in enumerate(scenes(folder)):
            for true, used in kernels:
                truth, data, _ = simulated(scene, true, (0.004, 0.015)[number % 2])
                result = deblur.restore(data, used)
                outcomes.append((bool(result.warnings), psnr(result.image, truth) < psnr(data, truth)))
        warned, harmed = np.transpose(outcomes)
        yield name, len(outcomes), warned.sum(), harmed.sum(), (harmed & ~warned).sum()


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with set12/*.png and levin09.npz")
    folder = parser.parse_args(argv).data
    table(
        ["PSNR, dB (images)", "Input", "scikit-image", "scikit-image, tuned", "`tv`", "default"],
        photographs(folder),
    )
    table(["Error left", "`learned`", "`tv`", "`rl-fast`", "`auto` takes", "Its flux"], contents())
    table(["PSF given", "Runs", "Warned", "Worse than the input", "Worse, with no warning"], warnings(folder))


if __name__ == "__main__":
    main()
