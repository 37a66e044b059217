"""A U-Net that says, for each place, how much of two changes to a picture to accept, and what error is then left."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .unet import Level, binomial, convolution, enlarged, grey

#: From cells of 4×4 pixels to 16×16: the width, and the residual blocks before and after the next level.
LEVELS = (32, 1, 1), (48, 1, 1), (64, 1, 0)
BANDS = 4  # three octaves, and all that is coarser
_FINEST, _PLANES, _STATISTICS = 20, 6, 3 * BANDS + 6


class Judge(nn.Module):
    """Takes an encoded picture, a deconvolution's change to it and the direct network's, as (pictures, 3, ...).

    Gives the accepted change, the share of the deconvolution's finest octave that is in it, and the mean square errors
    before and after it in cells of 4×4 pixels. `odds` multiplies the odds of each share of the deconvolution.
    """

    def __init__(self) -> None:
        super().__init__()
        width = LEVELS[0][0]
        self.first, self.second = convolution(4 * _PLANES, _FINEST, 3, 1.4), convolution(_FINEST, width, 2, 1, 2)
        self.summary, self.body = convolution(_STATISTICS, width, 1, 0.7), Level(LEVELS)
        self.last = convolution(width, BANDS + 3, 3, 0.02)

    def forward(
        self, picture: Tensor, deconvolved: Tensor, direct: Tensor, odds: Tensor | float = 1.0
    ) -> tuple[Tensor, Tensor, Tensor]:
        scales = _scales(deconvolved)
        planes, statistics, contrast = _features(picture, scales, direct)
        filters = functional.pixel_shuffle(self.first.weight, 2)  # They are for cells of 2×2 pixels.
        features = functional.leaky_relu_(functional.conv2d(planes, filters, self.first.bias, 2, 2), 0.1)
        features = self.second(features) + self.summary(statistics.contiguous(memory_format=torch.channels_last))
        shares, level, gain = self.last(self.body(features)).contiguous().split([BANDS + 1, 1, 1], 1)
        shares = shares + 0.5
        # Exactly 0 and 1 can be reached, and in training a share that has gone past them can come back.
        shares = shares.clamp(0, 1).lerp(shares, 0.02) if self.training else shares.clamp(0, 1)
        own, other = shares.split([BANDS, 1], 1)
        own = odds * own / (1 + (odds - 1) * own)
        *of_bands, of_direct = enlarged(torch.cat([own, other], 1), 4).split(1, 1)
        change = of_direct * direct + of_bands[0] * scales[0]
        for (finer, coarser), smooth in zip(pairwise(of_bands), scales[1:], strict=True):
            change = change + (coarser - finer) * smooth
        before = 0.3 * contrast**2 * (2 * level).clamp(-12, 6).exp()
        return change, of_bands[0], torch.cat([before, before * (-gain).clamp(-6, 6).exp()], 1)


def _scales(planes: Tensor) -> list[Tensor]:
    scales = [planes]
    for octave in range(BANDS - 1):
        scales.append(binomial(scales[-1], 2**octave))
    return scales


def _features(picture: Tensor, scales: list[Tensor], direct: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Detail in units of the local contrast; and for each cell and octave, the energies and their correlation."""

    def pooled(planes: Tensor) -> Tensor:
        return binomial(functional.avg_pool2d(planes, 4), 1)

    greys, changes, other = _scales(grey(picture)), [grey(each) for each in scales], grey(direct)
    ground = enlarged(binomial(binomial(functional.avg_pool2d(greys[-1], 4), 1), 2), 4)
    own = torch.cat([fine - coarse for fine, coarse in pairwise([*greys, ground])], 1)
    new = torch.cat([*(fine - coarse for fine, coarse in pairwise(changes)), changes[-1]], 1)
    detail, colour = greys[0] - ground, grey((scales[0] - changes[0]).abs())
    contrast = (binomial(pooled(detail * detail), 2) + 0.01**2).sqrt()
    planes = [detail, 6 * own[:, :1], changes[0], 3 * (own[:, :1] + new[:, :1]), 2 * other, 2 * colour]
    relative = 6 * functional.softsign(torch.cat(planes, 1) / (4 * enlarged(contrast, 4)))
    sizes = (pooled(torch.cat([own, new, other, colour], 1) ** 2) + 0.001**2).sqrt()
    correlations = pooled(own * new) / (sizes[:, :BANDS] * sizes[:, BANDS : 2 * BANDS])
    tones = [functional.avg_pool2d(ground, 4), functional.max_pool2d(picture, 4).amax(1, keepdim=True)]
    agreement = pooled(other * changes[0]) / (sizes[:, -2:-1] * (sizes[:, BANDS : 2 * BANDS] ** 2).sum(1, True).sqrt())
    statistics = [(sizes / contrast).log() + 2, 2 * correlations, 3 * torch.cat(tones, 1) - 1.5, contrast.log() + 3]
    return relative, torch.cat([*statistics, 2 * agreement], 1), contrast
