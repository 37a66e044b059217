"""Files of the prior's examples, the batches that are drawn from them, and an estimate's error on those."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from ..loop import sent

PATCHES = 24  # from each capture
HELD_BACK = 2  # The first files are made from the photographs that are held back.
MISSING, KNOWN, CLIPPED = 0, 1, 2
Batch = dict[str, Tensor]


class Examples:
    """They are all kept on the device."""

    def __init__(self, paths: list[Path], device: str) -> None:
        files = [{name: torch.from_numpy(array).to(device) for name, array in np.load(path).items()} for path in paths]
        for file in files:
            # A picture's error is ruled by its busiest patches, so the loss counts each beside others of its picture.
            file["floor"] += 0.5 * squares(file["first"], file).view(-1, PATCHES).mean(1).repeat_interleave(PATCHES)
        self.arrays = {name: torch.cat([file.pop(name) for file in files]) for name in list(files[0])}
        self.count, self.device = len(self.arrays["truth"]), device

    def batch(self, rows: np.ndarray) -> Batch:
        index = sent(rows, self.device)
        return {name: array[index] for name, array in self.arrays.items()}

    def draw(self, rng: Generator, size: int) -> Batch:
        """Turned, mirrored and moved at random, and with any signs on the palette."""
        batch = self.batch(rng.integers(self.count, size=size))
        axes, turn, shift = [a for a in (-1, -2) if rng.random() < 0.5], rng.random() < 0.5, rng.integers(4, size=2)
        for name in "truth", "observed", "state", "first", "noise_map", "psf":
            planes = batch[name].flip(axes)
            planes = planes.roll((1, 1), (-1, -2)) if name == "psf" and len(axes) == 2 else planes
            planes = planes.roll(1, axes[0]) if name == "psf" and len(axes) == 1 else planes
            planes = planes if name == "psf" else planes.roll(shift.tolist(), (-1, -2))
            batch[name] = planes.mT.contiguous() if turn else planes
        signs = rng.choice([-1, 1], (size, 3, 1)).astype("f4")
        signs[:, 0] = 1
        return batch | {"palette": batch["palette"] * sent(signs, self.device)}


def squares(x: Tensor, batch: Batch) -> Tensor:
    white = batch["white"][:, None, None, None]
    error = torch.where(batch["truth"] >= white, (white - x).relu(), x - batch["truth"])
    weights = (0.02 + (batch["state"] != MISSING)) / batch["noise_map"].float()
    return (weights * error**2).sum((1, 2, 3)) / weights[:, 0].sum((1, 2)) / batch["palette"].square().sum((1, 2))
