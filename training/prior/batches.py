"""Files of the prior's examples, the batches that are drawn from them, and an estimate's error on those."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

BATCH, PATCHES = 12, 12  # examples in a step, and from each capture
HELD_BACK = 2  # The first files are made from the photographs that are held back.
MISSING, KNOWN, CLIPPED = 0, 1, 2
Batch = dict[str, Tensor]


class Examples:
    def __init__(self, paths: list[Path], device: str) -> None:
        self.files, self.device = [dict(np.load(path)) for path in paths], device
        for file in self.files:
            # A picture's error is ruled by its busiest patches, so the loss counts each beside others of its picture.
            errors = squares(torch.from_numpy(file["first"]), {name: torch.from_numpy(file[name]) for name in file})
            file["floor"] = file["floor"] + 0.5 * errors.view(-1, PATCHES).mean(1).repeat_interleave(PATCHES).numpy()
        self.places = [(file, row) for file in self.files for row in range(len(file["truth"]))]

    def batch(self, rows: np.ndarray) -> Batch:
        places = [self.places[row] for row in rows]
        arrays = {name: np.stack([file[name][row] for file, row in places]) for name in self.files[0]}
        return {name: torch.from_numpy(array).to(self.device) for name, array in arrays.items()}

    def draw(self, rng: Generator) -> Batch:
        """Turned, mirrored and moved at random, and with any signs on the palette."""
        batch = self.batch(rng.integers(len(self.places), size=BATCH))
        axes, turn, shift = [a for a in (-1, -2) if rng.random() < 0.5], rng.random() < 0.5, rng.integers(4, size=2)
        for name in "truth", "observed", "state", "first", "noise_map", "psf":
            planes = batch[name].flip(axes)
            planes = planes.roll((1, 1), (-1, -2)) if name == "psf" and len(axes) == 2 else planes
            planes = planes.roll(1, axes[0]) if name == "psf" and len(axes) == 1 else planes
            planes = planes if name == "psf" else planes.roll(shift.tolist(), (-1, -2))
            batch[name] = planes.mT.contiguous() if turn else planes
        signs = rng.choice([-1, 1], (BATCH, 3, 1)).astype("f4")
        signs[:, 0] = 1
        return batch | {"palette": batch["palette"] * torch.from_numpy(signs).to(self.device)}


def squares(x: Tensor, batch: Batch) -> Tensor:
    white = batch["white"][:, None, None, None]
    error = torch.where(batch["truth"] >= white, (white - x).relu(), x - batch["truth"])
    weights = (0.02 + (batch["state"] != MISSING)) / batch["noise_map"].float()
    return (weights * error**2).sum((1, 2, 3)) / weights[:, 0].sum((1, 2)) / batch["palette"].square().sum((1, 2))
