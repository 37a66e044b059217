"""Export a checkpoint's averaged weights and its log:  python -m training.direct.export CHECKPOINT"""

import argparse
from pathlib import Path

import torch

from ..checkpoints import export, read_weights
from .model import CELL, Direct

WEIGHTS = Path(__file__).parents[1] / "weights" / "direct.npz"


def load(weights: Path = WEIGHTS) -> Direct:
    """The network with exported weights, ready to run."""
    model = Direct().requires_grad_(False)
    model.load_state_dict(read_weights(weights))
    return model


def to_onnx(model: Direct, graph: Path) -> None:
    """Write a graph from `picture` to `restored` and `log_size`, for any sides that are multiples of `CELL`."""
    torch.onnx.export(
        model,
        (torch.zeros(1, 3, 2 * CELL, 2 * CELL),),
        graph,
        input_names=["picture"],
        output_names=["restored", "log_size"],
        dynamic_axes={name: {0: "pictures", 2: "rows", 3: "columns"} for name in ("picture", "restored", "log_size")},
        opset_version=17,
        dynamo=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--onnx", type=Path, help="also write a graph for ONNX Runtime")
    options = parser.parse_args()
    export(options.checkpoint, options.out)
    if options.onnx:
        to_onnx(load(options.out), options.onnx)


if __name__ == "__main__":
    main()
