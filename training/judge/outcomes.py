"""How often each outcome is right:  python -m training.judge.outcomes PHOTOGRAPHS

Shots of the photographs that are held back are saved as files, and restored with no option. Each takes some seconds.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import torch

from deblur import DeblurError, read_image, restore_file, write_image
from deblur.estimate.candidate import SLIGHT
from deblur.pipeline.assess import OUTCOMES
from deblur.pipeline.focus import DIAMETER

from ..simulator import Photographs
from .examples import aligned, shot_for

SIDE, HELPED, HARMED = 320, 0.2, -0.5  # pixels; dB


class Trial(NamedTuple):
    outcome: str
    gain: float  # in dB, against the truth
    has_sharp_part: bool

    @property
    def is_right(self) -> bool:
        """`improved` must help and `unsure` do no harm. A picture is `sharp` if a tenth of it is, and else `failed`."""
        right = self.gain > HELPED, self.gain > HARMED, not self.has_sharp_part, self.has_sharp_part
        return right[OUTCOMES.index(self.outcome)]


def trial(photographs: Photographs, seed: list[int], folder: Path) -> Trial | None:
    shot = shot_for(photographs, np.random.default_rng(seed), SIDE, "searched")
    write_image(folder / "in.png", np.rint(255 * shot.blurred.permute(1, 2, 0).squeeze().numpy()).astype("u1"))
    try:
        outcome = restore_file(folder / "in.png", folder / "out.png", overwrite=True, workers=1).verdict.outcome
    except DeblurError:
        return None
    restored = np.moveaxis(np.atleast_3d(read_image(folder / "out.png").pixels), -1, 0) / 255
    before, after = (
        np.mean((each - aligned(shot.truth.numpy(), each)) ** 2) for each in (shot.blurred.numpy(), restored)
    )
    return Trial(outcome, 10 * np.log10(before / after), float(shot.blur_size.quantile(0.1)) < SLIGHT * DIAMETER)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("--shots", type=int, default=80)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--all", action="store_true", help="take every photograph, as none was trained on")
    options = parser.parse_args()
    torch.set_num_threads(1)
    photographs = Photographs(options.photographs, held_back=None if options.all else True)
    with TemporaryDirectory() as folder:
        trials = [
            each for k in range(options.shots) if (each := trial(photographs, [25, options.seed, k], Path(folder)))
        ]
    print("| Outcome | Shots | Right | Mean gain, dB | Least gain, dB |\n|---|---|---|---|---|")
    for outcome in *OUTCOMES, "all":
        if among := [each for each in trials if outcome in (each.outcome, "all")]:
            gains, right = [each.gain for each in among], sum(each.is_right for each in among)
            print(f"| `{outcome}` | {len(among)} | {right} | {np.mean(gains):+.1f} | {min(gains):+.1f} |")


if __name__ == "__main__":
    main()
