"""Fit what tells the kinds of picture apart, and depth from time:  python -m training.kinds PHOTOGRAPHS

It writes deblur/camera/fitted.json, and takes about forty minutes of a core. Every fifth example is held back.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import nn

from deblur.camera import depth, kind

from .simulator import SCENES, Camera, Photographs, simulate
from .simulator.instruments import SUBJECTS, measure, series
from .simulator.sampling import choose, log_uniform
from .simulator.specimens import STRUCTURES

MEMBERS, HIDDEN, STEPS, BATCH = 4, 32, 8000, 512
JITTER = 0.35  # of each feature's deviation: noise that is added in training, as real pictures are not simulated ones
# How many times the usual number of examples a subject has.
MORE = {"photograph": 7, "sun": 2, "deep_sky": 1.5, "print": 1.5, "pattern": 1.5}
MORE |= dict.fromkeys(("drawing", "wall", "galaxy"), 0.5)
LONG = 0.2  # the share of shots with a long shake
LARGE, FIRST_LARGE = (
    0.15,
    50_000,
)  # so many more are large enough to be binned, as real ones are; the first one's number
Rows = list[dict[str, float]]


def shot(photographs: Path, scene: str, number: int) -> np.ndarray:
    """A third are grey, and some are linear light with white noise, as arrays and raw files are.

    Some are shaken across much of the frame, which leaves streaks that are much like a planet's belts.
    """
    rng = np.random.default_rng([28, number])
    camera = Camera.plain(rng, 0.001, 0.03, curved=0.5) if rng.random() < 0.4 else None
    pictures = Photographs(photographs, held_back=number % 5 == 0)
    side = _side(rng, number)
    long = {"blur": choose(rng, {"shake": 2, "motion": 1}), "length": side * rng.uniform(0.05, 0.22)}
    blur = long if rng.random() < LONG else {}
    planes = simulate(pictures, [28, number], side, scene=scene, camera=camera, **blur).blurred.numpy()
    return planes.mean(0, keepdims=True) if rng.random() < 0.35 else planes


def counted(planes: np.ndarray, number: int) -> np.ndarray:
    """Some photographs are counted in photons, as by a machine's camera, and some are then resampled, as a stack is."""
    rng = np.random.default_rng([28, number, 1])
    if (chance := rng.random()) > 0.4:
        return planes
    counts = rng.poisson(log_uniform(rng, 20, 5000) * planes ** rng.uniform(1, 2.2)).astype(float)
    return (
        counts if chance < 0.15 else ndimage.gaussian_filter(counts.mean(0)[None], rng.uniform(0.4, 1.2), axes=(1, 2))
    )


def measurement(subject: str, number: int) -> np.ndarray:
    """As people keep them: perhaps with several dyes, clipped, stretched or in 8 bits."""
    rng = np.random.default_rng([28, number])
    size = (_side(rng, number),) * 2
    others = rng.choice(list(STRUCTURES), 2) if subject in STRUCTURES and rng.random() < 0.2 else []
    planes = np.concatenate([measure(each, [28, number, k], size).data for k, each in enumerate([subject, *others])])
    if subject not in STRUCTURES and rng.random() < 0.6:  # Stacking resamples every frame, and many are sharpened.
        planes = ndimage.gaussian_filter(planes, rng.uniform(0.4, 1.2), axes=(1, 2))
        planes += rng.choice([0, 2]) * rng.random() * (planes - ndimage.gaussian_filter(planes, 2, axes=(1, 2)))
    black, white = np.percentile(planes, [rng.choice([0, 1]), rng.choice([100, 99.99, 99.9, 99.5, 99])])
    planes = ((planes - black) / (white - black)).clip(0, 1)
    if rng.random() < (0.4 if subject == "deep_sky" else 0.15):
        stretch = rng.uniform(1, 6 if subject == "deep_sky" else 2.5)
        planes = np.arcsinh(np.sinh(stretch) * planes) / stretch
    return np.rint(255 * planes) if rng.random() < 0.35 else planes


def stack(is_depth: bool, number: int) -> np.ndarray:
    rng = np.random.default_rng([28, is_depth, number])
    size = round(log_uniform(rng, 8 if is_depth else 5, 40)), 64, 64
    return (
        measure(str(rng.choice(list(STRUCTURES))), [28, number], size).data[0]
        if is_depth
        else series([28, number], size)
    )


def _side(rng: Generator, number: int) -> int:
    return int(log_uniform(rng, *(64, 400) if number % 10**5 < FIRST_LARGE else (400, 800)))


def fitted(classes: dict[str, Rows], hidden: int) -> tuple[dict[str, list[float]], list[list[float]]]:
    """The first layer's weights by feature, and the last's by class, from all but every fifth of each class's rows.

    With no hidden units, it is a logistic regression. Every row counts alike, so the fit is best where a common class
    meets a rare one, as in use. The classes' shares are taken out, which leaves likelihoods.
    """
    used = [[row for k, row in enumerate(rows) if k % 5 and row] for rows in classes.values()]
    x = torch.tensor([[*row.values()][1:] for rows in used for row in rows])
    counts, mean, spread = torch.tensor([len(rows) for rows in used]), x.mean(0), x.std(0)
    x, labels = (x - mean) / spread, torch.repeat_interleave(counts)
    first, last = nn.Linear(x.shape[1], hidden or len(used)), nn.Linear(hidden or 1, len(used))
    model = nn.Sequential(first, nn.Tanh(), last) if hidden else first
    optimiser = torch.optim.AdamW(model.parameters(), 0.01, weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, STEPS)
    for _ in range(STEPS):
        some = torch.randint(len(x), [BATCH])
        logits = model(x[some] + JITTER * torch.randn_like(x[some])) + counts.log()
        nn.functional.cross_entropy(logits, labels[some]).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    weights = first.weight / spread
    inward, outward = (
        torch.vstack([first.bias - weights @ mean, weights.T]),
        torch.column_stack([last.weight, last.bias]),
    )
    inward, outward = (each.detach().double().round(decimals=3).tolist() for each in (inward, outward))
    return dict(zip(used[0][0], inward, strict=True)), outward


def ensemble(classes: dict[str, Rows]) -> tuple[dict[str, list[float]], list[list[float]]]:
    """One perceptron whose logits are the mean of several fits', which differ most on what is unlike the examples."""
    inward, outward = zip(*(fitted(classes, HIDDEN) for _ in range(MEMBERS)), strict=True)
    shares = np.divide(outward, MEMBERS)
    rows = np.column_stack([*shares[..., :-1], shares[..., -1].sum(0)])
    return {name: [value for each in inward for value in each[name]] for name in inward[0]}, rows.round(3).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("--examples", type=int, default=400, help="of each subject")
    options, kinds = parser.parse_args(), dict[str, Rows]()
    torch.manual_seed(0)
    for k, subject in enumerate([*SCENES, *SUBJECTS]):
        count = int(options.examples * MORE.get(subject, 1))
        numbers = [10**5 * k + n for n in (*range(count), *range(FIRST_LARGE, FIRST_LARGE + int(LARGE * count)))]
        name = SUBJECTS.get(subject, "print" if subject == "print" else "photo")
        examples = (
            counted(shot(options.photographs, subject, n), n) if subject in SCENES else measurement(subject, n)
            for n in numbers
        )
        kinds.setdefault(name, []).extend(map(kind.features, examples))
    axes = {
        name: [depth.features(stack(name == "depth", n)) for n in range(options.examples)] for name in ("depth", "time")
    }
    inward, outward = ensemble(kinds)
    odds = {name: round(deep - flat, 3) for name, (deep, flat) in fitted(axes, 0)[0].items()}
    weights: dict[str, Any] = {"depth": odds, "hidden": inward, "kinds": dict(zip(kinds, outward, strict=True))}
    Path(kind.__file__).with_name("fitted.json").write_text(json.dumps(weights).replace("], ", "],\n") + "\n")
    for name, rows in kinds.items():
        chances = [kind.likelihoods(row, weights) for row in rows[::5] if row]
        print(f"{name}, held back, at even odds:", dict(Counter(max(each, key=each.__getitem__) for each in chances)))
    for name, rows in axes.items():
        deep = [np.dot(list(odds.values()), list(row.values())) > depth.ODDS for row in rows[::5] if row]
        print(f"{name}, held back: {sum(deep)} of {len(deep)} are taken for depth")


if __name__ == "__main__":
    main()
