"""The prior's weights as training holds them, in any of several shapes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from deblur.priors.stages import COLOURS

SUMMARY, HIDDEN, INPUTS = 11, 16, 3 * COLOURS + 1


class Shape(NamedTuple):
    """Level 1 has cells of 2×2 pixels, level 2 of 4×4, and so on."""

    stages: int
    levels: tuple[tuple[int, int, int], ...]  # the width, and the residual blocks before and after the next level


SHAPES = {
    "flat": Shape(3, ((48, 2, 0),)),
    "two-level": Shape(3, ((32, 1, 1), (64, 2, 0))),
    "three-level": Shape(3, ((32, 1, 1), (48, 1, 1), (64, 2, 0))),
    "many-stages": Shape(5, ((32, 0, 1), (64, 1, 0))),
    "four-stages": Shape(4, ((32, 1, 1), (64, 1, 0))),
    "wide": Shape(2, ((48, 1, 1), (96, 1, 0))),
}


class Stage(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width, told = shape.levels[0][0], SUMMARY + HIDDEN
        start = {"first": _filters(width, INPUTS, 4, 0.5), "last": _filters(4 * COLOURS, width, 3, 0.02)}
        for depth, (wide, *blocks) in enumerate(shape.levels, 1):
            for side, count in zip(("before", "after"), blocks, strict=True):
                for name in (f"{depth}.{side}{block}" for block in range(count)):
                    start[f"{name}.inner"], start[f"{name}.outer"] = (_filters(wide, wide, 3, g) for g in (1.4, 0.3))
                    start[f"{name}.inner.bias"] = torch.zeros(wide)
            if depth < len(shape.levels):
                wider = shape.levels[depth][0]
                start[f"{depth}.down"], start[f"{depth}.up"] = (
                    _filters(wider, wide, 2, 1),
                    _filters(wide, wider, 1, 0.3),
                )
        damping = torch.zeros(told, 2, 3, COLOURS)  # two filters, each a parabola in the pitch for each colour
        damping[0, :, 0] = torch.tensor([[0.08, 0.3, 0.3], [0.008, 0.03, 0.03]]).log()
        damping[1, :, 0], damping[2, :, 1] = 2.4, -1.0
        start |= {"hidden": torch.randn(SUMMARY, HIDDEN) / 2, "damping": damping.flatten(1)}
        start |= {name: torch.zeros(told, n) for name, n in (("gain", width), ("bias", width), ("size", COLOURS))}
        # Filters are kept as matrices, which is what the Muon optimiser takes.
        self.shapes = {name: value.shape for name, value in start.items()}
        self.values = nn.ParameterList(value.flatten(1) if value.ndim == 4 else value for value in start.values())

    def matrices(self) -> list[Tensor]:
        """The hidden layers."""
        pairs = zip(self.shapes.items(), self.values, strict=True)
        return [value for (name, shape), value in pairs if len(shape) == 4 and name != "last"]

    def weights(self) -> dict[str, Tensor]:
        """As the layers take them. The first is made blind to the estimate's brightness."""
        weights = {
            name: value.view(shape) for (name, shape), value in zip(self.shapes.items(), self.values, strict=True)
        }
        estimate, rest = weights["first"][:, :COLOURS], weights["first"][:, COLOURS:]
        return weights | {"first": torch.cat([estimate - estimate.mean((2, 3), keepdim=True), rest], 1)}


def _filters(outputs: int, inputs: int, side: int, gain: float) -> Tensor:
    return gain * torch.randn(outputs, inputs, side, side) / (inputs * side**2) ** 0.5


def cost(stages: list[Stage]) -> float:
    """Multiplications for each pixel."""
    total = 0.0
    for name, shape in (pair for stage in stages for pair in stage.shapes.items() if len(pair[1]) == 4):
        depth = int(name[0]) + name.endswith(("down", "up")) if name[0].isdigit() else 1
        total += shape.numel() / 4**depth
    return total
