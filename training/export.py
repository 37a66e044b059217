"""Put a network into the package:  python -m training.export NAME CHECKPOINT

With no checkpoint, the graph is traced again from the weights that are there.
"""

import argparse
from pathlib import Path

import torch

from deblur.networks import layers
from deblur.networks.graphs import INPUTS
from deblur.networks.scale import CELL

from .checkpoints import export

TRAINED = Path(__file__).parents[1] / "deblur/networks/trained"
_SHAPES = {"odds": (1, 1, 1, 1), "planes": (1, 6, 32, 32)}  # of the inputs that are no pictures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=layers.MODELS)
    parser.add_argument("checkpoint", type=Path, nargs="?")
    options = parser.parse_args()
    if options.checkpoint:
        export(options.checkpoint, TRAINED / f"{options.name}.npz")
    inputs = INPUTS[options.name]
    torch.onnx.export(
        layers.trained(options.name),
        tuple(torch.ones(_SHAPES.get(each, (1, 3, 2 * CELL, 2 * CELL))) for each in inputs),
        TRAINED / f"{options.name}.onnx",
        input_names=inputs,
        dynamic_axes={each: {0: "pictures", 2: "rows", 3: "columns"} for each in inputs if each != "odds"},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
