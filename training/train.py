"""Train the prior:  python training/train.py EXAMPLES CHECKPOINT --minutes 100

It carries on from the checkpoint if there is one, and uses a GPU if there is one. The first two files of examples are
kept back, to compare shapes and checkpoints on.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from model import SHAPES, Stage, cost
from muon import Muon
from numpy.random import Generator
from torch import Tensor, fft, nn
from torch.nn import functional

from deblur.priors.layers import Network
from deblur.priors.stages import Conditions, DataTerm, refine
from examples import CLIPPED, KNOWN, MISSING, PATCHES

BATCH, KEPT_BACK = 12, 2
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
        for name in "truth", "observed", "state", "first", "spread", "psf":
            planes = batch[name].flip(axes)
            planes = planes.roll((1, 1), (-1, -2)) if name == "psf" and len(axes) == 2 else planes
            planes = planes.roll(1, axes[0]) if name == "psf" and len(axes) == 1 else planes
            planes = planes if name == "psf" else planes.roll(shift.tolist(), (-1, -2))
            batch[name] = planes.mT.contiguous() if turn else planes
        signs = rng.choice([-1, 1], (BATCH, 3, 1)).astype("f4")
        signs[:, 0] = 1
        return batch | {"palette": batch["palette"] * torch.from_numpy(signs).to(self.device)}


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
    stages = refine(mixed(palette, batch["first"]), fit, conditions, batch["spread"].float(), Masked())
    return [batch["first"], *(mixed(palette.mT, x) for x in stages)]


def upright(palette: Tensor) -> Tensor:
    """With the brightness counted upwards."""
    return torch.cat([palette[:, :1] * palette[:, :1].sum(2, keepdim=True).sign(), palette[:, 1:]], 1)


def decibels(x: Tensor, batch: Batch) -> Tensor:
    """Each example's error. A floor keeps nearly flat patches, where large ratios are easy, from ruling the loss."""
    return 10 * torch.log10(squares(x, batch) + batch["floor"])


def squares(x: Tensor, batch: Batch) -> Tensor:
    white = batch["white"][:, None, None, None]
    error = torch.where(batch["truth"] > white, (white - x).relu(), x - batch["truth"])
    weights = (0.02 + (batch["state"] != MISSING)) / batch["spread"].float()
    return (weights * error**2).sum((1, 2, 3)) / weights[:, 0].sum((1, 2)) / batch["palette"].square().sum((1, 2))


def texture(planes: Tensor, batch: Batch) -> Tensor:
    """The RMS of the fine detail in brightness, in blocks of 8×8 pixels."""
    grey = torch.minimum(planes, batch["white"][:, None, None, None]).sum(1, keepdim=True)
    detail = grey[..., 1:-1, 1:-1] - functional.avg_pool2d(grey, 3, 1)
    return (functional.avg_pool2d(detail**2, 8, 6) + 0.01 * batch["floor"][:, None, None, None]).sqrt()


def score(examples: Examples, network: Network) -> str:
    leads, kept = [], []
    with torch.no_grad():
        for rows in np.arange(len(examples.places)).reshape(-1, 2 * PATCHES):
            batch = examples.batch(rows)
            first, *_, last = estimates(batch, network)
            before, after = (squares(x, batch).view(-1, PATCHES).mean(1) for x in (first, last))
            leads.append(10 * (before / after).log10().mean().item())
            kept.append((texture(last, batch) / texture(batch["truth"], batch)).log().mean().exp().item())
    return f"{np.mean(leads):+.3f} dB over the first estimate, {np.mean(kept):.2f} of the texture"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--shape", choices=SHAPES, default="two-level")
    parser.add_argument("--minutes", type=float, default=100, help="in all, over which the rate falls to zero")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rate", type=float, default=0.008)
    parser.add_argument("--bfloat16", action="store_true", help="faster where the processor has it")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    device, shape = "cuda" if torch.cuda.is_available() else "cpu", SHAPES[options.shape]
    paths = sorted(options.examples.glob("*.npz"), key=lambda path: int(path.stem))
    kept_back, examples = Examples(paths[:KEPT_BACK], device), Examples(paths[KEPT_BACK:], device)

    stages = [Stage(shape).to(device) for _ in range(shape.stages)]
    model, matrices = nn.ModuleList(stages), [matrix for stage in stages for matrix in stage.matrices()]
    others = [value for value in model.parameters() if all(value is not matrix for matrix in matrices)]
    optimisers = Muon(matrices, weight_decay=0.02), torch.optim.Adam(others, fused=True)
    parts, step, spent = {"model": model, "muon": optimisers[0], "adam": optimisers[1]}, 0, 0.0
    if options.checkpoint.exists():
        stored = torch.load(options.checkpoint, device)
        step, spent = stored["step"], stored["minutes"]
        for name, part in parts.items():
            part.load_state_dict(stored[name])

    def network() -> Network:
        return Network([stage.weights() for stage in stages], torch.bfloat16 if options.bfloat16 else torch.float32)

    print(f"{cost(stages):.0f} multiplications a pixel, {sum(p.numel() for p in model.parameters())} weights")
    rng, before, due = np.random.default_rng(step), spent - time.process_time() / 60 / options.threads, spent + 4
    while spent < options.minutes:
        share = min((step + 1) / 60, 1, 1.25 * (1 - spent / options.minutes))
        for optimiser, rate in zip(optimisers, (options.rate, options.rate / 5), strict=True):
            optimiser.param_groups[0]["lr"] = share * rate
        batch = examples.draw(rng)
        _, *middle, last = estimates(batch, network())
        loss = decibels(last, batch).mean() + 0.03 * sum(decibels(x, batch).mean() for x in middle)
        loss.backward()
        if nn.utils.clip_grad_norm_(model.parameters(), 5.0).isfinite():
            for optimiser in optimisers:
                optimiser.step()
        model.zero_grad()
        step, spent = step + 1, before + time.process_time() / 60 / options.threads
        if spent >= min(due, options.minutes):
            state = {name: part.state_dict() for name, part in parts.items()}
            torch.save(
                {**state, "shape": options.shape, "step": step, "minutes": spent}, part := f"{options.checkpoint}~"
            )
            Path(part).replace(options.checkpoint)
            print(f"step {step}, {spent:.1f} min: {score(kept_back, network())}", flush=True)
            due += 4


if __name__ == "__main__":
    main()
