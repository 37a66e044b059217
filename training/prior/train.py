"""Train the prior:  python -m training.prior.train EXAMPLES CHECKPOINT --hours 6"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, fft
from torch.nn import functional

from deblur.priors.layers import Network
from deblur.priors.stages import Conditions, DataTerm, refine

from .. import loop
from ..checkpoints import Row
from ..muon import optimisers
from .batches import CLIPPED, HELD_BACK, KNOWN, MISSING, PATCHES, Batch, Examples, squares
from .model import Prior


class PriorTask:
    def __init__(
        self, folder: Path, device: str, rate: float, size: int = 12, precision: torch.dtype = torch.float32
    ) -> None:
        paths = sorted(folder.glob("*.npz"), key=lambda path: int(path.stem))
        self.held_back, self.examples = Examples(paths[:HELD_BACK], device), Examples(paths[HELD_BACK:], device)
        self.model, self.size, self.precision = Prior().to(device), size, precision
        self.optimisers = optimisers(zip(self.model.names, self.model.values, strict=True), rate, weight_decay=0.02)

    def batch(self, step: int) -> loop.Batch:
        return list(self.examples.draw(np.random.default_rng(step), self.size).values())

    def loss(self, *arrays: Tensor) -> Tensor:
        batch = dict(zip(self.examples.arrays, arrays, strict=True))
        _, *middle, last = estimates(batch, Network(self.model.weights(), self.precision))
        return decibels(last, batch).mean() + 0.03 * sum(decibels(x, batch).mean() for x in middle)

    def score(self, model: Prior) -> Row:
        """The mean gain in dB over the first estimate, that of grey pictures, and the share of texture that is kept."""
        rows = []
        for index in np.arange(self.held_back.count).reshape(-1, PATCHES):
            batch = self.held_back.batch(index)
            first, *_, last = estimates(batch, Network(model.weights()))
            gain = 10 * (squares(first, batch).mean() / squares(last, batch).mean()).log10()
            kept = (texture(last, batch) / texture(batch["truth"], batch)).log().mean().exp()
            rows.append(torch.stack([gain, gain.where(~batch["palette"][0, 2].any(), torch.nan), kept]))
        return dict(zip(("gain_db", "grey_db", "texture"), torch.stack(rows).nanmean(0).tolist(), strict=True))


def mixed(matrix: Tensor, planes: Tensor) -> Tensor:
    return (matrix @ planes.flatten(2)).view(planes.shape)


def estimates(batch: Batch, network: Network) -> list[Tensor]:
    """The first estimate and each stage's, in red, green and blue."""
    palette, state = upright(batch["palette"]), batch["state"]
    transfer, known, clipped = fft.rfft2(batch["psf"]), state == KNOWN, state == CLIPPED
    power, seen = transfer.abs() ** 2, (state != MISSING).float().mean(1, keepdim=True)

    def fit(x: Tensor) -> DataTerm:
        residual = batch["observed"] - mixed(palette.mT, fft.irfft2(fft.rfft2(x) * transfer))
        back = fft.rfft2(mixed(palette, residual * (known | (clipped & (residual > 0))))) * transfer.conj()
        return DataTerm(lambda damping: fft.irfft2(back * (power + damping).reciprocal()), seen)

    present = palette.abs().sum(2)[..., None, None].sign()  # A grey picture has only its first plane.

    class Masked:
        weights = network.weights

        def run(self, *arguments: object) -> tuple[Tensor, Tensor]:
            change, memory = network.run(*arguments)
            return change * present, memory

    conditions = Conditions(batch["summary"], batch["unit"])
    stages = refine(mixed(palette, batch["first"]), fit, conditions, batch["noise_map"].float(), Masked())
    return [batch["first"], *(mixed(palette.mT, x) for x in stages)]


def upright(palette: Tensor) -> Tensor:
    """With the brightness counted upwards."""
    return torch.cat([palette[:, :1] * palette[:, :1].sum(2, keepdim=True).sign(), palette[:, 1:]], 1)


def decibels(x: Tensor, batch: Batch) -> Tensor:
    """Each example's error. A floor keeps nearly flat patches, where large ratios are easy, from ruling the loss."""
    return 10 * torch.log10(squares(x, batch) + batch["floor"])


def texture(planes: Tensor, batch: Batch) -> Tensor:
    """The RMS of the fine detail in brightness, in blocks of 8×8 pixels."""
    grey = torch.minimum(planes, batch["white"][:, None, None, None]).sum(1, keepdim=True)
    detail = grey[..., 1:-1, 1:-1] - functional.avg_pool2d(grey, 3, 1)
    return (functional.avg_pool2d(detail**2, 8, 6) + 0.01 * batch["floor"][:, None, None, None]).sqrt()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("--rate", type=float, default=0.004)
    parser.add_argument("--batch", type=int, default=12)
    parser.add_argument("--bfloat16", action="store_true", help="faster where the processor has it")
    options, schedule = loop.parse(parser)
    precision = torch.bfloat16 if options.bfloat16 else torch.float32
    task = PriorTask(options.examples, options.device, options.rate, options.batch, precision)
    loop.train(task, options.checkpoint, schedule, options.start)


if __name__ == "__main__":
    main()
