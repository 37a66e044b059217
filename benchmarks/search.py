"""The blind search on simulated shake, by kind of scene and length:  python -m benchmarks.search PHOTOGRAPHS

A PSF is right if a Wiener filter with it gains at least half as many dB as one with the true PSF. A search that fails
has either never proposed a right PSF, or has proposed one and lost it.
"""

import argparse
import time
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from deblur import DeblurError
from deblur.backend import threads
from deblur.estimate import find
from deblur.estimate.search import Search
from deblur.observation import Axes, Observation
from deblur.psf.field import middle
from deblur.settings import Settings
from training.simulator import Photographs, simulate
from training.simulator.psf_errors import wiener_gain as gain

#: The simulator's kind of scene, and the photographs that are held back which show it. They are model-labelled.
SCENES = {
    "buildings": ("photograph", "cid22-019 cid22-115 cid22-119 cid22-121 cid22-218 cid22-232 cid22-238"),
    "text": ("print", "cid22-164"),
    "faces": ("photograph", "cid22-151 cid22-197 cid22-205 clic-23 clic-25"),
    "foliage": ("photograph", "cid22-012 cid22-091 cid22-150 clic-02 gb82-sumac"),
    "night": ("photograph", "cid22-013 cid22-051 cid22-084 gb82-rain"),
    "lamps": ("night", "cid22-019 cid22-115 cid22-121 cid22-205 cid22-238"),
}
LENGTHS = (8, 20), (20, 45), (45, 90)  # pixels
SIDE = 512


class Trial(NamedTuple):
    scene: str
    lengths: tuple[int, int]
    is_proposed: bool
    is_chosen: bool
    gain: float  # in dB, of the chosen PSF; 0 if it would do harm
    ideal: float  # of the true one
    seconds: float


def trial(folder: Path, scene: str, lengths: tuple[int, int], seed: list[int]) -> Trial:
    (kind, names), photographs = SCENES[scene], Photographs(folder, held_back=True)
    photographs.paths = [path for path in photographs.paths if path.stem in names.split()] or photographs.paths
    length = np.random.default_rng(seed).uniform(*lengths)
    shot = simulate(photographs, seed, SIDE, scene=kind, blur="shake", length=length)
    pixels, truth = np.moveaxis(shot.blurred.numpy(), 0, -1).squeeze(), shot.psf.numpy()
    start, ideal = time.process_time(), gain(truth, truth)
    search = Search(Observation(pixels, Axes.of_array(pixels.shape, 2, None, 1)), None, Settings(saturation=0.99), ())
    try:
        find.run(search)
    except DeblurError:  # It is flat.
        return Trial(scene, lengths, False, False, 0, ideal, time.process_time() - start)
    seconds, chosen = time.process_time() - start, gain(middle(search.leader.psf), truth)
    best = max([chosen, *(gain(middle(each.psf), truth) for each in search.evidence)])
    return Trial(scene, lengths, best > ideal / 2, chosen > ideal / 2, max(chosen, 0), ideal, seconds)


def row(title: str, trials: list[Trial]) -> str:
    _, _, proposed, chosen, ours, ideals, seconds = map(np.array, zip(*trials, strict=True))
    counts = len(trials), chosen.sum(), (proposed & ~chosen).sum(), (~proposed).sum()
    figures = f"{ours.mean():.1f}", f"{ideals.mean():.1f}", f"{np.median(seconds):.1f}"
    return "| " + " | ".join(map(str, (title, *counts, *figures))) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=12, help="shots of each scene and length")
    options = parser.parse_args()
    torch.set_num_threads(1)
    with threads.limit(1):
        trials = [
            trial(options.photographs, *case, [26, options.seed, repeat, number])
            for repeat, (number, case) in product(range(options.repeats), enumerate(product(SCENES, LENGTHS)))
        ]
    print(
        "| | Shots | Right | Lost | Never proposed | Gain, dB | With the true PSF, dB | Median time, s |\n"
        + "|---" * 8
        + "|"
    )
    for scene in SCENES:
        print(row(scene, [each for each in trials if each.scene == scene]))
    for lengths in LENGTHS:
        print(row("{} to {} pixels".format(*lengths), [each for each in trials if each.lengths == lengths]))
    print(row("all", trials))


if __name__ == "__main__":
    main()
