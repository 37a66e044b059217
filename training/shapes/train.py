"""Train the denoiser of kernels:  python -m training.shapes.train PHOTOGRAPHS CHECKPOINT --hours 1 --decay 0.3

Searches run between its steps, with the weights of the moment. So it meets the kernels that it makes itself. The
searches take half the time and need no GPU, so it trains on the processor.
"""

import argparse
from collections import defaultdict, deque
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, fft, nn

from deblur.backend import fourier, threads
from deblur.estimate import shapes
from deblur.networks.layers.shapes import Shapes

from .. import loop
from ..checkpoints import Row
from ..muon import optimisers
from ..simulator import Photographs
from .examples import examples, shot_for

RATE, BATCH, STEPS = 0.003, 16, 4  # the last for each new shot
KEPT, WIDEST, HELD_BACK = 6000, 64, 24  # examples of each shape; pixels; shots
SCALES = 0.3, 1, 3  # pixels, by which a kernel's error is smoothed


class ShapesTask:
    def __init__(self, folder: Path) -> None:
        self.model, self.photographs = Shapes(), Photographs(folder)
        self.optimisers = optimisers(self.model.named_parameters(), RATE, weight_decay=0.03)
        self.kept = defaultdict[tuple[int, ...], deque[np.ndarray]](partial(deque, maxlen=KEPT))
        self.counts = defaultdict[tuple[int, ...], int](int)
        rng, photographs = np.random.default_rng(0), Photographs(folder, held_back=True)
        self.held_back = [shot_for(photographs, rng) for _ in range(HELD_BACK)]

    def batch(self, step: int) -> loop.Batch:
        """Examples of one shape, mirrored and turned at random."""
        rng = np.random.default_rng([26, step])
        for _ in range((step % STEPS == 0) if self.kept else 60):
            denoiser = partial(denoised, self.model, rng.choice([0.3, 1]), rng)
            for each in examples(shot_for(self.photographs, rng), rng, denoiser):
                if max((each := each if each.shape[1] <= each.shape[2] else each.mT).shape) <= WIDEST:
                    self.kept[each.shape].append(each)
                    self.counts[each.shape] += 1
        pools, counts = list(self.kept.values()), np.array(list(self.counts.values()))
        pool = pools[rng.choice(len(pools), p=counts / counts.sum())]
        batch = torch.asarray(np.array([pool[k] for k in rng.integers(len(pool), size=BATCH)]))
        batch = batch.flip([axis for axis in (2, 3) if rng.random() < 0.5])
        return (batch.mT if rng.random() < 0.5 else batch).contiguous().split([6, 1], 1)

    def loss(self, *batch: Tensor) -> Tensor:
        planes, target = batch
        found = self.model(planes)
        found = found.where(target > 0, found.relu())  # What is wrongly below zero can come back.
        return decibels(found / (found.relu().sum((2, 3), keepdim=True) + 1e-6), target).mean()

    def score(self, model: nn.Module) -> Row:
        """The error of the last sketch and of the refined kernel, in whole searches."""
        rows = []
        for number, shot in enumerate(self.held_back):
            rng = np.random.default_rng(number)
            if made := examples(shot, rng, partial(denoised, model, 1, rng)):
                lasts = [each for each in made if each[5].any()][-1], made[-1]
                pairs = (torch.asarray(each[None]).split([6, 1], 1) for each in lasts)
                kernels = ((model(planes).relu() + 1e-12, target) for planes, target in pairs)
                rows.append([decibels(kernel / kernel.sum(), target).item() for kernel, target in kernels])
        return dict(zip(("sketch_db", "refined_db"), np.mean(rows, 0).tolist(), strict=True))


@torch.no_grad()
def denoised(model: nn.Module, chance: float, rng: np.random.Generator, planes: np.ndarray) -> np.ndarray:
    """As `shapes.denoised`, but with this model, and only by chance."""
    if rng.random() > chance:
        return planes[0]
    return shapes.denoised(planes, lambda batch: model(torch.asarray(batch)).numpy())


def decibels(kernels: Tensor, targets: Tensor) -> Tensor:
    """Of the relative square error, as a mean over `SCALES`. A logarithm spends little on the hopeless ones."""
    filters = np.exp(-(np.multiply.outer(SCALES, 2 * np.pi * fourier.radius(kernels.shape[2:])) ** 2))
    errors, wholes = (
        (torch.asarray(filters, dtype=torch.float32) * fourier.power(fft.rfft2(each))).sum((2, 3))
        for each in (kernels - targets, targets)
    )
    return 10 * ((errors / wholes).mean(1) + 0.015).log10()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photographs", type=Path)
    options, schedule = loop.parse(parser)
    with threads.limit(1):
        loop.train(ShapesTask(options.photographs), options.checkpoint, schedule, options.start)


if __name__ == "__main__":
    main()
