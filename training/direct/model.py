"""A U-Net that predicts the change to a picture, and the size of its blur.

Every operation is local, so tiles whose corners are multiples of `CELL`, with a margin of `REACH`, leave no seam.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

CELL = 16  # pixels a side in the coarsest level. A picture's sides must be multiples of it.
REACH = 160  # pixels; no output depends on an input further away
#: From cells of 2×2 pixels to 16×16: the width, and the residual blocks before and after the next level.
LEVELS = (32, 1, 1), (48, 1, 1), (96, 1, 1), (144, 1, 0)
BANDS = 3


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = _convolution(width, width, 3, 1.2), _convolution(width, width, 3, 0.3)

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
            self.down = _convolution(width, wider, 2, 1, stride=2)
            self.up, self.gate = _convolution(wider, 4 * width, 1, 0.3), _convolution(wider, width, 1, 0.1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.before(features)
        if self.coarser:
            coarse = self.coarser(self.down(features))
            gain = functional.interpolate(1 + functional.softsign(self.gate(coarse)), scale_factor=2)
            features = functional.pixel_shuffle(self.up(coarse), 2) + gain * features
        return self.after(features)


class Direct(nn.Module):
    """Takes encoded RGB from 0 to 1, as (pictures, 3, rows, columns). Gives that restored, and log(1 + blur size).

    The U-Net sees the detail in units of the local contrast. Its change is a residual in those units, plus a local
    gain on each of three octaves of the input.
    """

    def __init__(self) -> None:
        super().__init__()
        width = LEVELS[0][0]
        self.first, self.body = _convolution(24, width, 3, 1), Level(LEVELS)
        self.last = _convolution(width, 12 + BANDS + 1, 3, 0.01)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        scales = [picture.contiguous()]
        for octave in range(BANDS + 1):
            scales.append(_binomial(scales[-1], 2**octave))
        bands, detail = [fine - coarse for fine, coarse in pairwise(scales[:-1])], scales[0] - scales[-1]
        energy = functional.avg_pool2d((detail * detail).mean(1, keepdim=True), 4)
        contrast = _enlarged((_binomial(_binomial(energy, 1), 2) + 0.01**2).sqrt(), 4)
        # A blurred picture's finest octaves are faint, so they also go in amplified.
        planes = [detail, 8 * bands[0].mean(1, keepdim=True), 4 * bands[1].mean(1, keepdim=True)]
        guide = functional.avg_pool2d(torch.cat([3 * scales[-1] - 1.5, contrast.log() + 3], 1), 2)
        inputs = torch.cat([functional.pixel_unshuffle(torch.cat(planes, 1) / contrast, 2), guide], 1)

        outputs = self.last(self.body(self.first(inputs.contiguous(memory_format=torch.channels_last)))).contiguous()
        residual, maps = outputs.split([12, BANDS + 1], 1)
        *gains, size = _enlarged(maps, 2).split(1, 1)
        restored = scales[0] + 0.25 * contrast * functional.pixel_shuffle(residual, 2)
        for gain, band in zip(gains, bands, strict=True):
            restored = restored + gain * band
        return restored, size + 1.5


def _convolution(inputs: int, outputs: int, side: int, gain: float, stride: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, side, stride, (side - 1) // 2)
    nn.init.normal_(layer.weight, std=gain / (inputs * side**2) ** 0.5)
    nn.init.zeros_(layer.bias)
    return layer.to(memory_format=torch.channels_last)


def _binomial(planes: Tensor, gap: int) -> Tensor:
    """The filter [1, 2, 1] / 4 along both axes, with its taps `gap` apart."""
    planes = functional.pad(planes, (gap,) * 4, "replicate")
    planes = planes[..., : -2 * gap, :] + planes[..., 2 * gap :, :] + 2 * planes[..., gap:-gap, :]
    return (planes[..., : -2 * gap] + planes[..., 2 * gap :] + 2 * planes[..., gap:-gap]) / 16


def _enlarged(planes: Tensor, factor: int) -> Tensor:
    return functional.interpolate(planes, scale_factor=factor, mode="bilinear")
