"""Blind restoration beside restoration with the true PSF: how good it is, and what it costs."""

import argparse
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage, signal
from skimage import color, data

import deblur
from deblur import psf

PICTURES = data.camera, data.astronaut, data.coffee, data.cat, data.coins, data.immunohistochemistry
Case = tuple[np.ndarray, np.ndarray, np.ndarray]  # the truth, the data and the PSF


def scenes(side: int) -> list[np.ndarray]:
    pictures = (picture() / 255 for picture in PICTURES)
    greys = (color.rgb2gray(picture) if picture.ndim == 3 else picture for picture in pictures)
    return [grey[tuple(slice((n - side) // 2, (n + side) // 2) for n in grey.shape)] for grey in greys]


def observe(scene: np.ndarray, kernel: np.ndarray, sigma: float) -> Case:
    blurred = deblur.noise.gaussian(signal.oaconvolve(scene, kernel, "valid"), sigma)
    frame = tuple(slice(k // 2, k // 2 + n) for k, n in zip(kernel.shape, blurred.shape, strict=True))
    return scene[frame], blurred, kernel


def captures(folder: Path) -> Iterator[Case]:
    """The photographed camera shake of Levin, Weiss, Durand and Freeman (2009)."""
    stored = np.load(folder / "levin09.npz")
    for sharp, blurred in zip(stored["sharp"], stored["blurred"], strict=True):
        yield from ((sharp[i], blurred[i], stored[f"psf{i + 1}"]) for i in range(len(sharp)))


def score(image: np.ndarray, truth: np.ndarray) -> float:
    """PSNR inside a 15-pixel border, at the best quarter-pixel shift: a blind result's position is free."""
    image = image.clip(0, 1)

    def error(shift: np.ndarray) -> float:
        moved = ndimage.shift(image, shift, order=1) if (shift % 1).any() else np.roll(image, shift.astype(int), (0, 1))
        return float(np.mean((moved - truth)[15:-15, 15:-15] ** 2))

    best = np.zeros(2)
    for steps in np.arange(-8, 9), np.arange(-3, 4) / 4:
        best = min(best + np.array(list(itertools.product(steps, steps))), key=error)
    return -10 * np.log10(error(best))


def quality(small: bool, folder: Path | None) -> None:
    pictures = list(enumerate(scenes(96)[:1] if small else scenes(300)))
    groups = [
        ("shake", "auto", [observe(x, psf.shake(9 + 3 * i, i), 0.01) for i, x in pictures]),
        ("disk", "auto:disk", [observe(x, psf.disk(2.5 + i), 0.005) for i, x in pictures]),
        ("motion", "auto:motion", [observe(x, psf.motion(8 + 3 * i, 35 * i), 0.005) for i, x in pictures]),
        ("Gaussian", "auto:gaussian", [observe(x, psf.gaussian(1.2 + 0.4 * i), 0.005) for i, x in pictures]),
    ]
    if folder:
        groups.insert(0, ("Levin's captures", "auto", list(captures(folder))))
    print("| Blur | PSF | Images | Input, dB | Blind, dB | True PSF, dB | Least gain, dB |\n" + "|---" * 7 + "|")
    for name, spec, cases in groups:
        before, blind, known = np.array(
            [
                [score(x, truth) for x in (b, deblur.restore(b, spec).image, deblur.restore(b, kernel).image)]
                for truth, b, kernel in cases
            ]
        ).T
        means = " | ".join(f"{scores.mean():.2f}" for scores in (before, blind, known))
        print(f"| {name} | `{spec}` | {len(cases)} | {means} | {(blind - before).min():+.1f} |", flush=True)
    kept = sum(not deblur.estimate_psf(x).blurred for _, x in pictures)
    print(f"\nSharp pictures left unchanged: {kept} of {len(pictures)}.\n")


def speed(small: bool) -> None:
    def seconds(image: np.ndarray, kernel: np.ndarray | str) -> float:
        start = time.perf_counter()
        restored = deblur.restore(image, kernel).psf.size > 1
        return time.perf_counter() - start if restored else np.nan  # finding no blur would be unfairly quick

    kernel = psf.shake(17, 6)
    print("| Image | True PSF, s | Blind, s | Ratio |\n|---|---|---|---|")
    for shape in [(80, 80)] if small else [(255, 255), (3000, 4000)]:
        margins = np.add(shape, kernel.shape) - 1
        scene = np.pad(scenes(300)[1], [(0, n) for n in margins], "symmetric")[: margins[0], : margins[1]]
        blurred = observe(scene, kernel, 0.005)[1].astype("f4")
        seconds(blurred[:80, :80], "auto")  # loads the compiled loops
        known, blind = seconds(blurred, kernel), seconds(blurred, "auto")
        print(f"| {shape[1]} × {shape[0]} | {known:.2f} | {blind:.2f} | {blind / known:.1f} |", flush=True)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="a folder that holds levin09.npz")
    parser.add_argument("--small", action="store_true", help="a quick run on one small picture")
    parser.add_argument("--only", choices=["quality", "speed"], help="print just this table")
    args = parser.parse_args(argv)
    if args.data and not (args.data / "levin09.npz").is_file():
        parser.error(f"{args.data} holds no levin09.npz")
    if args.only != "speed":
        quality(args.small, args.data)
    if args.only != "quality":
        speed(args.small)


if __name__ == "__main__":
    main()
