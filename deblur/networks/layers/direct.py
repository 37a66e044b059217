"""A U-Net that predicts the change to a picture, and the size of its blur.

Every operation is local, so tiles whose corners are multiples of 16, with a margin of `REACH`, leave no seam.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .unet import Level, binomial, convolution, enlarged, grey

REACH = 160  # pixels; no output depends on an input further away
#: From cells of 2×2 pixels to 16×16: the width, and the residual blocks before and after the next level.
LEVELS = (32, 1, 1), (48, 1, 1), (96, 1, 1), (144, 1, 0)
BANDS = 3


class Direct(nn.Module):
    """Takes encoded RGB from 0 to 1, as (pictures, 3, rows, columns). Gives that restored, and log(1 + blur size).

    The U-Net sees the detail in units of the local contrast. Its change is a residual in those units, plus a local
    gain on each of three octaves of the input.
    """

    def __init__(self) -> None:
        super().__init__()
        width = LEVELS[0][0]
        self.first, self.body = convolution(24, width, 3, 1), Level(LEVELS)
        self.last = convolution(width, 12 + BANDS + 1, 3, 0.01)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        scales = [picture.contiguous()]
        for octave in range(BANDS + 1):
            scales.append(binomial(scales[-1], 2**octave))
        bands, detail = [fine - coarse for fine, coarse in pairwise(scales[:-1])], scales[0] - scales[-1]
        energy = functional.avg_pool2d(grey(detail * detail), 4)
        contrast = enlarged((binomial(binomial(energy, 1), 2) + 0.01**2).sqrt(), 4)
        # A blurred picture's finest octaves are faint, so they also go in amplified.
        planes = [detail, 8 * grey(bands[0]), 4 * grey(bands[1])]
        guide = functional.avg_pool2d(torch.cat([3 * scales[-1] - 1.5, contrast.log() + 3], 1), 2)
        inputs = torch.cat([functional.pixel_unshuffle(torch.cat(planes, 1) / contrast, 2), guide], 1)

        outputs = self.last(self.body(self.first(inputs.contiguous(memory_format=torch.channels_last))))
        residual, maps = outputs.float().contiguous().split([12, BANDS + 1], 1)
        *gains, size = enlarged(maps, 2).split(1, 1)
        restored = scales[0] + 0.25 * contrast * functional.pixel_shuffle(residual, 2)
        for gain, band in zip(gains, bands, strict=True):
            restored = restored + gain * band
        return restored, size + 1.5
