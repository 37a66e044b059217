"""The trained prior on Set12 under the published protocol, and its lead over total variation on colour photographs."""

import argparse
import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from common import captures, psnr, table
from PIL import Image
from scipy import ndimage
from skimage import data as samples

import deblur


def set12(folder: Path) -> Iterator[Sequence[object]]:
    """Each whole image under each of Levin's eight PSFs, with real borders, and scored on every pixel."""
    images = [np.asarray(Image.open(path).convert("L")) / 255 for path in sorted(folder.glob("set12/*.png"))]
    kernels = [kernel for _, _, kernel in captures(folder)[:8]]
    for sigma in 2.55, 7.65:
        shots = (deblur.simulate(image, kernel, sigma=sigma / 255) for image in images for kernel in kernels)
        scores = [psnr(deblur.restore(data, kernel).image, truth) for data, truth, kernel in shots]
        yield f"{sigma}/255", len(images), f"{np.mean(scores):.2f}"


def leads() -> Iterator[Sequence[object]]:
    rng = np.random.default_rng(0)

    def white(sigma: float) -> Callable[[np.ndarray], np.ndarray]:
        return lambda clean: clean + sigma * rng.standard_normal(clean.shape)

    def phone(clean: np.ndarray) -> np.ndarray:
        noise = ndimage.gaussian_filter(rng.standard_normal(clean.shape), (0.6, 0.6, 0)) * np.sqrt(clean.clip(0.01))
        pixels = np.rint(255 * (clean + 0.025 * noise).clip(0, 1)).astype("u1")
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=88)
        return np.asarray(Image.open(file)) / 255

    pictures = samples.astronaut(), samples.coffee(), samples.chelsea(), samples.stereo_motorcycle()[0]
    scenes = [each[30:286, 120:376] / 255 for each in pictures]
    cases = ("Noise 1%", white(0.01)), ("Noise 4%", white(0.04)), ("Phone JPEG", phone), ("Estimated PSF", white(0.005))
    for name, spoil in cases:
        rows = []
        for seed, scene in enumerate(scenes):
            clean, truth, kernel = deblur.simulate(scene, f"shake:17,{seed}")
            data = spoil(clean)
            if name == "Estimated PSF":
                kernel = deblur.estimate_psf(data).psf
                truth = aligned(truth, deblur.restore(data, kernel, method="tv").image)
            tries = [deblur.restore(data, kernel, method="tv", parameter=w).image for w in np.geomspace(1e-4, 1e-2, 7)]
            pair = (
                max(tries, key=lambda image: psnr(image, truth)),
                deblur.restore(data, kernel, method="learned").image,
            )
            rows.append([*(psnr(each, truth) for each in pair), *(texture(each) / texture(truth) for each in pair)])
        yield name, *(f"{value:.2f}" for value in np.mean(rows, 0))


def aligned(truth: np.ndarray, image: np.ndarray) -> np.ndarray:
    """An estimated PSF does not say where its centre is."""
    from skimage.registration import phase_cross_correlation

    shift = phase_cross_correlation(image.mean(2), truth.mean(2), upsample_factor=20)[0]
    return ndimage.shift(truth, (*shift, 0), mode="nearest")


def texture(image: np.ndarray) -> float:
    return float(np.median(abs(ndimage.laplace(image.mean(2)))))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with set12/*.png and levin09.npz")
    if folder := parser.parse_args(argv).data:
        table(["Noise", "Images", "`deblur`, dB"], set12(folder))
    table(["Colour photographs", "Best `tv`, dB", "`learned`, dB", "Texture, `tv`", "Texture, `learned`"], leads())


if __name__ == "__main__":
    main()
