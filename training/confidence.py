"""Fit the weights of deblur/calibrate/blind/confidence.py on simulated shots, and print them.

    python training/confidence.py --photos FOLDER --cache shots.jsonl

A shot takes about ten CPU seconds. The cache keeps each one's features and gain, so a run can be resumed;
delete it when the estimator has changed.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage, optimize, signal, special
from shots import SHARP, WHOLE, shot

import deblur
from deblur.backend import threads
from deblur.estimate import colour_weights, confidence
from deblur.estimate.estimator import propose
from deblur.estimate.views import Views

HELPED = 0.7  # dB
MIDDLE = np.s_[90:-90, 120:-120]  # One colour of the middle stands for a whole picture.
BORDER = 40
RIDGE = 0.02


def trial(photos: Path, number: int) -> dict[str, Any]:
    """Estimate one shot's PSF, and restore with it whether or not it deserves that."""
    case = shot(number, photos)
    planes, gammas = np.moveaxis(case.stored, -1, 0).astype("f4") / 255, (2.2, 1.5, 1)
    grey = np.average(planes, 0, colour_weights(planes, 0.99)).astype("f4")
    middle = MIDDLE if number < WHOLE else np.s_[:, :]
    green, truth = planes[1][middle], case.truth[..., 1][middle] / 255
    with threads.limit(1):
        found, judge, tone = propose(Views(grey, 0.99), None, [lambda v, g=g: v**g for g in gammas], None)
        features = confidence.features(judge, found)
        white = 0.99 ** gammas[tone]
        light = deblur.restore(green ** gammas[tone], found.psf, method="learned", saturation=white, workers=1).image
    gain = psnr(light.clip(0, 1) ** (1 / gammas[tone]), truth) - psnr(green, truth)
    return {"number": number, "kind": case.kind, "gain": gain, "features": features}


def psnr(image: np.ndarray, truth: np.ndarray) -> float:
    """After the best shift, to half a pixel, since no estimate can tell where its PSF lies."""
    inner = np.s_[BORDER:-BORDER, BORDER:-BORDER]
    match = signal.correlate(image - image.mean(), truth[inner] - truth[inner].mean(), "valid", "fft")
    shift = BORDER - np.array(np.unravel_index(match.argmax(), match.shape))
    moved = (ndimage.shift(image, shift + (np.array(step) - 1) / 2, order=1) for step in np.ndindex(3, 3))
    return -10 * np.log10(min(np.mean((each - truth)[inner] ** 2) for each in moved) + 1e-9)


def logistic(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    def cost(weights: np.ndarray) -> float:
        return np.logaddexp(0, -(2 * y - 1) * (x @ weights)).sum() + RIDGE * weights[1:] @ weights[1:]

    return optimize.minimize(cost, np.zeros(x.shape[1])).x


def fit(name: str, rows: list[dict[str, Any]], labels: list[bool]) -> None:
    """Print the weights, and how well they predict each shot when it is left out."""
    names = list(getattr(confidence, name))
    x, y = np.array([[row["features"][key] for key in names] for row in rows]), np.array(labels)
    print(name, "=", {key: round(float(weight), 2) for key, weight in zip(names, logistic(x, y), strict=True)})
    chances = special.expit([x[k] @ logistic(np.delete(x, k, 0), np.delete(y, k)) for k in range(len(y))])
    for low, high in (0, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1):
        among = y[(low < chances) & (chances <= high)]
        print(f"  a chance of {low} to {high}: true of {among.sum()} in {among.size}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--shots", type=int, default=300)
    arguments = parser.parse_args()
    with arguments.cache.open("a+") as cache, ProcessPoolExecutor() as pool:
        cache.seek(0)
        rows = [json.loads(line) for line in cache]
        for row in pool.map(partial(trial, arguments.photos), range(len(rows), arguments.shots)):
            print(json.dumps(row), file=cache, flush=True)
            rows.append(row)
    for kind in sorted({row["kind"] for row in rows}):
        print(kind, np.round([row["gain"] for row in rows if row["kind"] == kind], 1))
    fit("HELPS", rows, [row["gain"] > HELPED for row in rows])
    # Sharpness is asked about only where nothing helps. Two of the kinds are sharp and blurred at once.
    clear = [row for row in rows if row["gain"] <= HELPED and row["kind"] not in ("subject", "depth")]
    fit("SHARP", clear, [row["kind"] in SHARP for row in clear])


if __name__ == "__main__":
    main()
