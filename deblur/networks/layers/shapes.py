"""A U-Net that denoises a kernel."""

import torch
from torch import Tensor, nn

from .unet import Level, convolution

#: From single pixels to cells of 8×8: the width, and the residual blocks before and after the next level.
LEVELS = (16, 1, 1), (32, 1, 1), (48, 1, 1), (64, 1, 0)


class Shapes(nn.Module):
    """Takes `deblur.estimate.shapes.planes`. What it gives is yet to be clipped at zero and to sum to 1."""

    def __init__(self) -> None:
        super().__init__()
        width = LEVELS[0][0]
        self.first, self.body, self.last = convolution(10, width, 3, 1), Level(LEVELS), convolution(width, 2, 3, 0.01)

    def forward(self, planes: Tensor) -> Tensor:
        kernel, before, newton, retrieval, inside, is_sketch = planes.split(1, 1)
        typical = _total(kernel**2)  # the kernel's mean value, over its own mass
        relative = torch.cat([kernel, 2 * (kernel - before), newton, retrieval], 1) * (4 / typical)
        evened = [each / (_total(each**2) / _total(inside) + 1e-14).sqrt() for each in (newton, retrieval)]
        values, levels = torch.cat([relative, *evened], 1), [(100 * kernel / typical + 1).log() / 2, inside, is_sketch]
        inputs = torch.cat([values / (1 + values.abs()).sqrt(), *levels, inside * (typical.log() / 2 + 1.5)], 1)
        gain, added = self.last(self.body(self.first(inputs.contiguous(memory_format=torch.channels_last)))).split(1, 1)
        return inside * (kernel * (1 + gain) + typical * added / 4)


def _total(planes: Tensor) -> Tensor:
    return planes.sum((2, 3), keepdim=True)
