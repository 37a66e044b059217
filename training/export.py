"""Put the direct network, the judge or the kernel network into the package:  python -m training.export NAME CHECKPOINT

With no checkpoint, the graphs are traced again from the weights that are there.
"""

import argparse
from pathlib import Path

import torch

from deblur.networks import layers
from deblur.networks.graphs import INPUTS
from deblur.networks.kernel import SIDE
from deblur.networks.layers.kernel import SUMMARY

from .checkpoints import export

TRAINED = Path(__file__).parents[1] / "deblur/networks/trained"
_FREE = {"picture": 3, "deconvolved": 3, "direct": 3, "planes": 9}  # the planes of the inputs of any size
_FIXED = {"odds": (1, 1, 1), "kernels": (2, SIDE, SIDE), "raw": (6, SIDE, SIDE), "summary": (SUMMARY,)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=layers.MODELS)
    parser.add_argument("checkpoint", type=Path, nargs="?")
    options = parser.parse_args()
    if options.checkpoint:
        export(options.checkpoint, TRAINED / f"{options.name}.npz")
    for graph, inputs in INPUTS.items():
        name, _, part = graph.partition(".")
        if name == options.name:
            torch.onnx.export(
                layers.trained(name).get_submodule(part),
                tuple(torch.ones(1, *_FIXED.get(each) or (_FREE[each], 32, 32)) for each in inputs),
                TRAINED / f"{graph}.onnx",
                input_names=inputs,
                dynamic_axes={each: {0: "pictures", 2: "rows", 3: "columns"} for each in inputs if each in _FREE},
                opset_version=17,
                dynamo=False,
            )


if __name__ == "__main__":
    main()
