"""The prior's weights, as training holds them."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from deblur.priors.stages import COLOURS

STAGES, SUMMARY, HIDDEN, INPUTS = 3, 11, 16, 3 * COLOURS + 1
#: For cells of 2×2 pixels and then of 4×4: the width, and the residual blocks before and after the next level.
LEVELS = (32, 1, 1), (64, 2, 0)


class Prior(nn.Module):
    """Its state has the names of the shipped weights, so that training can start from those."""

    def __init__(self) -> None:
        super().__init__()
        start = {f"{stage}.{name}": value for stage in range(STAGES) for name, value in _initial().items()}
        self.names, self.values = list(start), nn.ParameterList(start.values())

    def state_dict(self) -> dict[str, Tensor]:
        return {name: value.detach() for name, value in zip(self.names, self.values, strict=True)}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> Any:
        return self.values.load_state_dict({str(index): state[name] for index, name in enumerate(self.names)})

    def weights(self) -> list[dict[str, Tensor]]:
        """Each stage's, as the layers take them. The first layer is made blind to the estimate's brightness."""
        stages: list[dict[str, Tensor]] = [{} for _ in range(STAGES)]
        for key, value in zip(self.names, self.values, strict=True):
            stage, name = key.split(".", 1)
            if name == "first":
                estimate, rest = value[:, :COLOURS], value[:, COLOURS:]
                value = torch.cat([estimate - estimate.mean((2, 3), keepdim=True), rest], 1)
            stages[int(stage)][name] = value
        return stages


def _initial() -> dict[str, Tensor]:
    """One stage's weights before training."""
    width, embedding = LEVELS[0][0], SUMMARY + HIDDEN
    start = {"first": _filters(width, INPUTS, 4, 0.5), "last": _filters(4 * COLOURS, width, 3, 0.02)}
    for depth, (wide, *blocks) in enumerate(LEVELS, 1):
        for side, count in zip(("before", "after"), blocks, strict=True):
            for name in (f"{depth}.{side}{block}" for block in range(count)):
                start[f"{name}.inner"], start[f"{name}.outer"] = (_filters(wide, wide, 3, g) for g in (1.4, 0.3))
                start[f"{name}.inner.bias"] = torch.zeros(wide)
        if depth < len(LEVELS):
            wider = LEVELS[depth][0]
            start |= {f"{depth}.down": _filters(wider, wide, 2, 1), f"{depth}.up": _filters(wide, wider, 1, 0.3)}
    damping = torch.zeros(embedding, 2, 3, COLOURS)  # two filters, each a parabola in log frequency for each colour
    damping[0, :, 0] = torch.tensor([[0.08, 0.3, 0.3], [0.008, 0.03, 0.03]]).log()
    damping[1, :, 0], damping[2, :, 1] = 2.4, -1.0
    start |= {"hidden": torch.randn(SUMMARY, HIDDEN) / 2, "damping": damping.flatten(1)}
    return start | {
        name: torch.zeros(embedding, n) for name, n in (("gain", width), ("bias", width), ("size", COLOURS))
    }


def _filters(outputs: int, inputs: int, side: int, gain: float) -> Tensor:
    return gain * torch.randn(outputs, inputs, side, side) / (inputs * side**2) ** 0.5
