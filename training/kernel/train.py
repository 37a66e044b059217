"""Train the kernel network:  python -m training.kernel.train PHOTOGRAPHS CHECKPOINT --hours 0.2 --workers 14

Many searches are under way at once, each at its own level and step. A batch takes one step of some of them, and the
loss is that of the step alone. So the network meets the kernels that it makes itself, right and wrong.
"""

import argparse
import multiprocessing
from collections import deque
from collections.abc import Iterator
from functools import cache, partial
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from deblur.backend import fourier
from deblur.estimate.kernel import ZOOM
from deblur.networks.kernel import SIDE, Step, grid_for, moved, slopes, step
from deblur.networks.layers.kernel import Kernel

from .. import loop
from ..checkpoints import Row
from ..muon import optimisers
from ..simulator import Photographs
from .errors import errors, gain, shifted
from .pyramids import CANVAS, pyramid, turned

RATE, COHORTS = 0.002, 12  # A search takes a step in one batch of so many.
KEPT, HELD_BACK = 20_000, 192  # pyramids


class KernelTask:
    def __init__(self, folder: Path, device: str, batch: int, workers: int = 0, seed: int = 0) -> None:
        self.make, self.numbers = partial(_pyramid, folder, False), count(seed << 32)
        self.pool = multiprocessing.Pool(workers, torch.set_num_threads, (1,)) if workers else None
        held_back = (self.pool.map if self.pool else map)(partial(_pyramid, folder, True), range(HELD_BACK))
        self.orders = deque(self.pool.apply_async(self.make, (next(self.numbers),)) for _ in range(8 * workers))
        self.device, self.rng, self.size = device, np.random.default_rng(seed), batch
        self.held_back, self.kept = list(map(self.sent, held_back)), deque[list[Tensor]](maxlen=KEPT)
        self.model = Kernel().to(device)
        self.optimisers = optimisers(self.model, RATE, weight_decay=0.03)
        self.point = functional.pad(torch.ones(1, 1, 1, device=device), (SIDE // 2, SIDE // 2 - 1) * 2)
        self.kernels = self.point.repeat(COHORTS * batch, 2, 1, 1)
        self.searches = [self.visits() for _ in self.kernels]

    def sent(self, arrays: tuple[np.ndarray, ...]) -> list[Tensor]:
        return [loop.sent(each, self.device) for each in arrays]

    def drawn(self) -> list[Tensor]:
        """A new pyramid if the workers have one, as they do in turn, and otherwise an old one."""
        while self.pool and (self.orders[0].ready() or not self.kept):
            self.kept.append(self.sent(self.orders.popleft().get()))
            self.orders.append(self.pool.apply_async(self.make, (next(self.numbers),)))
        if not self.pool:
            self.kept.append(self.sent(self.make(next(self.numbers))))
        return self.kept[self.rng.integers(len(self.kept))]

    def visits(self) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor, float]]:
        """For each step: the view, the true kernel, the facts, a kernel to start from, and a zoom that is 0 for that."""
        while True:
            (views, kernels, facts), turn = self.drawn(), int(self.rng.integers(8))
            views, kernels = turned(views, turn, False).contiguous(), turned(kernels, turn, True).contiguous()
            steps, zoom = self.rng.integers(2, 5, len(views)), 0.0
            steps[[0, -1]] += self.rng.integers(4, size=2)
            if is_rival := self.rng.random() < 0.35:
                steps = 3 * (np.arange(len(views)) == len(views) - 1 - self.rng.integers(min(2, len(views))))
            for level in np.flatnonzero(steps):
                parts = views[level], kernels[level, :1], facts[level], kernels[level, 1:] if is_rival else self.point
                for _ in range(steps[level]):
                    yield *parts, zoom
                    zoom = 1.0
                zoom = ZOOM

    def batch(self, number: int) -> loop.Batch:
        slots = number % COHORTS * self.size + np.arange(self.size)
        *parts, zooms = zip(*(next(self.searches[slot]) for slot in slots), strict=True)
        return *map(torch.stack, parts), *self.sent((np.array(zooms, "f4").reshape(-1, 1, 1, 1), slots))

    def loss(self, *batch: Tensor) -> Tensor:
        views, truths, facts, starts, zooms, slots = batch
        kernels = moved(torch.where(zooms > 0, self.kernels[slots], starts), zooms.clamp(min=1))
        found = stepped(self.model, views, kernels)
        self.kernels[slots] = torch.where(found.kernels.isfinite(), found.kernels.detach(), self.point)
        before, after = errors(kernels[:, :1], truths), errors(found.kernels[:, :1], truths)
        opinion = torch.stack(found.opinion, 1)
        wanted = torch.stack([gain(kernels[:, :1], truths).clamp(min=-3), before.excess, *facts.T], 1)
        scales = 2, 3, 0.07, 0.4
        misjudged = sum(functional.smooth_l1_loss(opinion[:, k] / s, wanted[:, k] / s) for k, s in enumerate(scales))
        return (after.excess / 2 + 2 * after.divergence).mean() + 6 * _image_error(found, views, before.shift) + misjudged / 2

    def score(self, model: nn.Module) -> Row:
        """After a search from a point: the mean figures of the kernel, and the share of blurs within 3 dB of the truth."""
        kernels = self.point.repeat(HELD_BACK, 2, 1, 1)
        for left in range(max(len(views) for views, *_ in self.held_back), 0, -1):
            rows = [row for row, (views, *_) in enumerate(self.held_back) if len(views) >= left]
            views = torch.stack([self.held_back[row][0][-left] for row in rows])
            for _ in range(4):
                found = stepped(model, views, moved(kernels[rows], 1))
                kernels[rows] = found.kernels
            if left > 1:
                kernels[rows] = moved(kernels[rows], ZOOM)
        truths, facts = (torch.stack([each[k][-1] for each in self.held_back]) for k in (1, 2))
        last, (gains, given) = errors(kernels[:, :1], truths[:, :1]), (gain(k, truths[:, :1]) for k in kernels.split(1, 1))
        figures = {
            "excess_db": last.excess,
            "gain_db": gains.clamp(min=0),
            "ideal": gain(truths[:, :1], truths[:, :1]),
            "found": last.excess < 3,
            "gain_error_db": (found.opinion.gain - given.clamp(min=-3)).abs(),
            "convexity_error": (found.opinion.convexity - facts[:, 0]).abs(),
            "sharpening_error": (found.opinion.sharpening - facts[:, 1]).abs(),
        }
        return {name: values.float().mean().item() for name, values in figures.items()} | {"kept": len(self.kept)}


def stepped(model: nn.Module, views: Tensor, kernels: Tensor) -> Step:
    values = views[:, :1].float()
    return step(values.relu(), (values > -0.5).float(), kernels, model.image, model.kernel)


def _image_error(found: Step, views: Tensor, shift: Tensor) -> Tensor:
    """Of the sharp picture's gradients, in units of the contrast, with the truth moved against its kernel."""
    grid, known = grid_for(shift, (CANVAS, CANVAS)), (views[:, :1] > -0.5).float()
    inside = -functional.max_pool2d(-functional.avg_pool2d(known, 4), 3, 1, 1) > 0.99
    inside = functional.interpolate(inside.float(), scale_factor=4)
    truth = grid.inverse(shifted(fourier.forward(inside * slopes(views[:, 1:].float()), 2), -shift, grid))
    error = ((slopes(found.sharp) - truth) / found.contrast).square().sum(1, keepdim=True)
    return ((inside * (error + 0.1).sqrt()).mean((1, 2, 3)) / (inside.mean((1, 2, 3)) + 1e-3) + 0.01).log().mean()


def _pyramid(folder: Path, held_back: bool, number: int) -> tuple[np.ndarray, ...]:
    return pyramid(_photographs(folder, held_back), number)


_photographs = cache(Photographs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("--batch", type=int, default=40)
    parser.add_argument("--workers", type=int, default=0, help="processes that simulate shots")
    parser.add_argument("--seed", type=int, default=1, help="another for each run, so that it meets new shots")
    options, schedule = loop.parse(parser)
    task = KernelTask(options.photographs, options.device, options.batch, options.workers, options.seed)
    loop.train(task, options.checkpoint, schedule, options.start)


if __name__ == "__main__":
    main()
