"""Put a checkpoint into the package:  python -m training.prior.export CHECKPOINT"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from deblur.priors import layers

from ..checkpoints import write_log
from .model import INPUTS, LEVELS, Prior

NAMES = "inputs", "spread", "gain", "bias", "memory"


class Graph(nn.Module):
    """One stage. The first takes no memory, and the last gives none."""

    def __init__(self, weights: dict[str, Tensor], is_last: bool) -> None:
        super().__init__()
        self.weights, self.is_last = weights, is_last

    def forward(self, *arguments: Tensor) -> tuple[Tensor, ...]:
        return layers.stage(self.weights, *arguments)[: 2 - self.is_last]


def rounded(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Hidden layers lose nothing in 16 bits. The first must go on summing to zero."""
    return {name: (w.half() if w.ndim == 4 and name != "first" else w).detach() for name, w in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[2] / "deblur/priors/trained")
    options = parser.parse_args()
    stored, model = torch.load(options.checkpoint, "cpu"), Prior()
    model.load_state_dict(stored["average"])
    weights, width = [rounded(each) for each in model.weights()], LEVELS[0][0]
    options.out.mkdir(exist_ok=True)
    arrays = {f"{index}.{name}": w.numpy() for index, each in enumerate(weights) for name, w in each.items()}
    np.savez(options.out / "weights.npz", **arrays)
    write_log(stored["log"], options.out / "weights.npz")
    sizes = (INPUTS, 34, 34), (1, 32, 32), (width, 1, 1), (width, 1, 1), (width, 16, 16)
    for index, each in enumerate(weights):
        names, is_last = NAMES[: 4 + (index > 0)], index == len(weights) - 1
        torch.onnx.export(
            Graph({name: w.float() for name, w in each.items()}, is_last),
            tuple(torch.ones(1, *size) for size in sizes[: len(names)]),
            options.out / f"stage{index}.onnx",
            input_names=list(names),
            output_names=["change", "features"][: 2 - is_last],
            dynamic_axes={
                name: {0: "pictures", 2: f"{name} rows", 3: f"{name} columns"}
                for name in ("inputs", "spread", "memory")
                if name in names
            },
            opset_version=17,
            dynamo=False,
        )


if __name__ == "__main__":
    main()
