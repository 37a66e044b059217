"""Train the judge:  python -m training.judge.train FOLDER CHECKPOINT --hours 1 --decay 0.3"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from deblur.networks.judge import FLOOR, RANGE
from deblur.networks.layers import Judge, trained

from .. import loop
from ..checkpoints import Row
from ..muon import optimisers
from .examples import HELD_BACK, PLANES

RATE, CROP = 0.002, 128
KNEE = 2e-4  # the mean square error below which the loss stops being one in decibels
WITH_DIRECT, DIRECT_ALONE = 0.38, 0.09  # shares of the examples


class JudgeTask:
    def __init__(self, folder: Path, device: str, size: int) -> None:
        self.model, self.direct, self.device = Judge().to(device), trained("direct", device), device
        self.optimisers, self.size = optimisers(self.model.named_parameters(), RATE, weight_decay=0.1), size
        self.held_back, self.used = list[Tensor](), list[Tensor]()
        for path in sorted(folder.glob("*.npy")):
            (self.used if int(path.stem) % HELD_BACK else self.held_back).extend(map(self.example, np.load(path)))
        weights = np.array([each.shape[-1] ** 2 for each in self.used])
        self.chances = weights / weights.sum()

    def example(self, stored: np.ndarray) -> Tensor:
        """As `PLANES`, with the two changes in place of the result."""
        *pictures, error = torch.asarray(stored, device=self.device).float().split(PLANES)
        picture, result, target = (each.clamp(*RANGE) for each in pictures)
        return torch.cat([picture, result - picture, self.direct(picture[None])[0][0] - picture, target, error]).half()

    def batch(self, step: int) -> loop.Batch:
        """Crops with their colours in any order, turned and dimmed, and with either change or with both."""
        rng, crops = np.random.default_rng([step, 3]), []
        for index in rng.choice(len(self.used), self.size, p=self.chances):
            top, left = rng.integers(self.used[index].shape[1] - CROP + 1, size=2)
            crops.append(self.used[index][:, top : top + CROP, left : left + CROP])
        order, kinds = np.append(np.arange(0, 12, 3)[:, None] + rng.permutation(3), 12), rng.random((self.size, 1))
        batch = torch.stack(crops)[:, loop.sent(order, self.device)].flip([a for a in (2, 3) if rng.random() < 0.5])
        factors = np.repeat(rng.uniform(0.75, 1.1, (self.size, 1)).astype("f4"), 13, 1)
        factors[:, 3:6] *= kinds > DIRECT_ALONE
        factors[:, 6:9] *= (kinds < WITH_DIRECT) * rng.uniform(0, 6, kinds.shape).clip(
            max=1
        )  # A focus may fade it out.
        batch = (batch.mT if rng.random() < 0.5 else batch) * loop.sent(factors, self.device)[..., None, None]
        return batch.contiguous().split([3, 3, 3, 3, 1], 1)

    def loss(self, *batch: Tensor) -> Tensor:
        """Decibels, over the crop and over its parts, where harm counts thrice; and the misfit of the errors."""
        *inputs, target, error = batch
        change, _, predicted = self.model(*inputs)
        after = (inputs[0] + change - target).square().mean(1, keepdim=True)
        errors = torch.cat([error**2, after], 1)
        gains = [_gain(functional.avg_pool2d(errors, side), KNEE) for side in (CROP, CROP // 4)]
        harm = sum((2 * each.neg().relu() - each).mean() for each in gains) / 2
        actual, expected = functional.avg_pool2d(errors.detach(), 16), functional.avg_pool2d(predicted, 4)
        ratio = (actual + 4 * FLOOR) / (expected + 4 * FLOOR)
        deviance = (ratio.clamp(max=20) - 1 - ratio.log() + 20 * (ratio / 20).log().relu()).mean()  # of a gamma model
        wholes = (_gain(each.mean((2, 3)), FLOOR) for each in (expected, actual))
        return harm + 0.3 * deviance + 0.3 * functional.smooth_l1_loss(*wholes, beta=0.3)

    def score(self, model: nn.Module) -> Row:
        """Gains in dB with no direct network: of results as they are, and as accepted; then with it."""
        rows = []
        for example in self.held_back:
            picture, change, direct, target, error = example[None].float().split([3, 3, 3, 3, 1], 1)
            (accepted, _, predicted), both = (
                model.eval()(picture, change, 0 * direct),
                model(picture, change, direct)[0],
            )
            afters = [(picture + each - target).square().mean() for each in (change, accepted, both)]
            pairs = [*([error.square().mean(), after] for after in afters), predicted.mean((0, 2, 3)).tolist()]
            rows.append(_gain(torch.tensor(pairs), 10 * FLOOR))
        raw, accepted, both, predicted = torch.stack(rows).T
        figures = {
            "raw_db": raw.mean(),
            "accepted_db": accepted.mean(),
            "with_direct_db": both.mean(),
            "cost_db": (raw - accepted)[raw > 4].mean(),
            "harmed": (accepted < -0.5).float().mean(),
            "gain_error_db": (predicted - accepted).abs().mean(),
        }
        return {name: value.item() for name, value in figures.items()}


def _gain(errors: Tensor, floor: float) -> Tensor:
    return 10 * ((errors[:, 0] + floor) / (errors[:, 1] + floor)).log10()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--batch", type=int, default=8)
    options, schedule = loop.parse(parser)
    loop.train(
        JudgeTask(options.folder, options.device, options.batch),
        options.checkpoint,
        schedule,
        options.start,
    )


if __name__ == "__main__":
    main()
