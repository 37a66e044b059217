"""Train the direct network:  python -m training.direct.train PHOTOGRAPHS CHECKPOINT --hours 6"""

import argparse
from pathlib import Path

import torch
from torch import Tensor, nn

from deblur.networks.layers.direct import Direct

from .. import loop
from ..checkpoints import Row
from ..muon import optimisers
from ..simulator import Photographs
from .examples import PLANES, Batches, example

RATE = 0.002  # At twice this, most units of the coarse levels stop firing.
KNEE = 0.03  # Charbonnier's loss is linear past this error, so detail that is lost for good does not rule the gradient.
#: The held-back shots: for each group, its kinds of blur, which are taken in turn.
GROUPS = {
    "defocus": ("disk", "soft-disk", "polygon", "gaussian"),
    "depth": ("depth", "ramp"),
    "motion": ("shake", "motion", "subject"),
    "sharp": ("none",),
}
SHOTS, SIDE = 24, 224  # in each group; pixels


class DirectTask:
    """Fidelity alone: no term of the loss rewards detail that merely looks real."""

    def __init__(self, folder: Path, device: str, rate: float = RATE) -> None:
        self.model = Direct().to(device)
        self.optimisers = optimisers(self.model.named_parameters(), rate, weight_decay=0.03)
        self.batch, photographs = Batches(Photographs(folder), device), Photographs(folder, held_back=True)
        self.held_back = {
            group: [
                example(photographs, 2**40 + row * SHOTS + k, SIDE, device, kinds[k % len(kinds)]) for k in range(SHOTS)
            ]
            for row, (group, kinds) in enumerate(GROUPS.items())
        }

    def loss(self, *batch: Tensor) -> Tensor:
        blurred, target, size, trust = batch
        with loop.mixed_precision(blurred):
            restored, log_size = self.model(blurred)
        error = restored - target
        decibels = 20 * ((error / KNEE).square() + 1).sqrt().mean((1, 2, 3)).log10().mean()
        # An absolute error goes on pressing small changes to zero, where there is nothing to mend.
        return decibels + 15 * (error.abs() * (size < 1)).mean() + _size_error(log_size, size, trust)

    def score(self, model: nn.Module) -> Row:
        """The mean gain in dB for each group of blurs, and the mean change to sharp shots in levels of 255."""
        row, size_errors = {}, []
        for group, examples in self.held_back.items():
            figures = []
            for blurred, target, size, trust in (each[None].split(PLANES, 1) for each in examples):
                restored, log_size = model(blurred)
                before, after = ((each.clamp(0, 1) - target).square().mean() for each in (blurred, restored))
                figures.append(
                    255 * after.sqrt() if group == "sharp" else 10 * ((before + 1e-5) / (after + 1e-5)).log10()
                )
                size_errors.append(_size_error(log_size, size, trust))
            row[f"{group}_rms" if group == "sharp" else f"{group}_db"] = torch.stack(figures).mean().item()
        return row | {"log_size_error": torch.stack(size_errors).mean().item()}


def _size_error(log_size: Tensor, size: Tensor, trust: Tensor) -> Tensor:
    return (trust * (log_size - size.log1p()).abs()).sum() / trust.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    options, schedule = loop.parse(parser)
    loop.train(DirectTask(options.photographs, options.device), options.checkpoint, schedule, options.start)


if __name__ == "__main__":
    main()
