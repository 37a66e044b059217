"""The networks in torch. Training and GPUs run them, and the ONNX graphs are traced from them."""

from functools import cache
from importlib import resources
from typing import Any

import numpy as np
import torch
from torch import nn

from .direct import Direct
from .judge import Judge

MODELS: dict[str, type[nn.Module]] = {"direct": Direct, "judge": Judge}


@cache
def trained(name: str, device: Any = "cpu") -> nn.Module:
    """With the shipped weights, ready to run."""
    model = MODELS[name]()
    with (resources.files("deblur.networks") / "trained" / f"{name}.npz").open("rb") as file, np.load(file) as stored:
        model.load_state_dict({key: torch.asarray(stored[key]) for key in stored.files})
    return model.to(device).requires_grad_(False).eval()
