"""The networks in torch. Training and GPUs run them, and the ONNX graphs are traced from them."""

from functools import cache
from importlib import resources
from typing import Any

import torch
from torch import nn

from ...backend.graphs import read_weights
from .direct import Direct
from .judge import Judge
from .shapes import Shapes

MODELS: dict[str, type[nn.Module]] = {"direct": Direct, "judge": Judge, "shapes": Shapes}


@cache
def trained(name: str, device: Any = "cpu") -> nn.Module:
    """With the shipped weights, ready to run."""
    model = MODELS[name]()
    weights = read_weights(resources.files("deblur.networks") / "trained" / f"{name}.npz")
    model.load_state_dict({key: torch.asarray(values) for key, values in weights.items()})
    return model.to(device).requires_grad_(False).eval()
