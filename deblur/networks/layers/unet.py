"""The U-Net, and the filters, that the direct network and the judge are built of."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = convolution(width, width, 3, 1.2), convolution(width, width, 3, 0.3)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.outer(functional.leaky_relu_(self.inner(features), 0.1))


class Level(nn.Module):
    """The coarser level sees enough to tell the blur, so it scales this one's features as well as adding to them."""

    def __init__(self, levels: tuple[tuple[int, int, int], ...]) -> None:
        super().__init__()
        width, *blocks = levels[0]
        self.before, self.after = (nn.Sequential(*(Block(width) for _ in range(count))) for count in blocks)
        self.coarser = Level(levels[1:]) if levels[1:] else None
        if self.coarser:
            wider = levels[1][0]
            self.down = convolution(width, wider, 2, 1, stride=2)
            self.up, self.gate = convolution(wider, 4 * width, 1, 0.3), convolution(wider, width, 1, 0.1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.before(features)
        if self.coarser:
            coarse = self.coarser(self.down(features))
            gain = functional.interpolate(1 + functional.softsign(self.gate(coarse)), scale_factor=2)
            features = functional.pixel_shuffle(self.up(coarse), 2) + gain * features
        return self.after(features)


def convolution(inputs: int, outputs: int, side: int, gain: float, stride: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2)
    nn.init.normal_(layer.weight, std=gain / (inputs * side**2) ** 0.5)
    nn.init.zeros_(layer.bias)
    return layer.to(memory_format=torch.channels_last)


def binomial(planes: Tensor, gap: int) -> Tensor:
    """The filter [1, 2, 1] / 4 along both axes, with its taps `gap` apart."""
    planes = functional.pad(planes, (gap,) * 4, "replicate")
    planes = planes[..., : -2 * gap, :] + planes[..., 2 * gap :, :] + 2 * planes[..., gap:-gap, :]
    return (planes[..., : -2 * gap] + planes[..., 2 * gap :] + 2 * planes[..., gap:-gap]) / 16


def grey(planes: Tensor) -> Tensor:
    """The mean of three colours. ONNX Runtime adds planes many times as fast as it reduces them."""
    return sum(planes.split(1, 1)) / 3


def enlarged(planes: Tensor, factor: int) -> Tensor:
    return functional.interpolate(planes, scale_factor=factor, mode="bilinear")
