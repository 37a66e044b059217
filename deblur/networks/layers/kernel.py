"""The two U-Nets of `deblur.networks.kernel.step`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..kernel import SIDE, Opinion, slopes

from .unet import Level, convolution, mixed_precision

#: From the finest cells to the coarsest: the width, and the residual blocks before and after the next level.
IMAGE_LEVELS = (32, 1, 1), (48, 1, 1), (96, 1, 0)
KERNEL_LEVELS = (32, 1, 1), (48, 1, 1), (64, 1, 1), (96, 1, 0)
SUMMARY = 64


class ImageNet(nn.Module):
    """Gives the sharp picture, two pairs of gradients to regress on, their targets' weights, and a term for one."""

    def __init__(self) -> None:
        super().__init__()
        width = IMAGE_LEVELS[0][0]
        self.first, self.body = convolution(40, width, 3, 0.8), Level(IMAGE_LEVELS)
        self.last, self.summary = convolution(width, 32, 3, 0.03), convolution(width, SUMMARY, 2, 1, stride=2)

    def forward(self, planes: Tensor) -> tuple[Tensor, ...]:
        details, blurred, wiener, values, known, contrast = planes.split([4, 1, 1, 1, 1, 1], 1)
        finest = 3 * (blurred - functional.avg_pool2d(blurred, 3, 1, 1))
        tones = [2 * values - known, known * (2 * (values + wiener - blurred) - 1), known, contrast.log() / 2 + 1.5]
        inputs = torch.cat([_compressed(torch.cat([details, finest], 1) / contrast), *tones, (20 * values - 19).relu()], 1)
        with mixed_precision(planes):
            cells = functional.pixel_unshuffle(inputs, 2).contiguous(memory_format=torch.channels_last)
            features = self.body(self.first(cells))
            outputs, summary = self.last(features), self.summary(features).relu()
        change, gates, free, added = functional.pixel_shuffle(outputs.contiguous(), 2).float().split([1, 3, 2, 2], 1)
        sharp, gates = wiener + contrast * change, known * (1 + functional.softsign(gates)).square() / contrast
        gradients, share = slopes(sharp), known[..., ::4, ::4]
        edges = torch.cat([gates[:, :1] * gradients, known * (_compressed(gradients / contrast) + free)], 1)
        summary = (summary * share).mean((2, 3)) / (share.mean((2, 3)) + 1e-6)
        return sharp, edges, gates[:, 1:], known * added, summary


class KernelNet(nn.Module):
    """Gives the next kernel, and the numbers of an `Opinion`."""

    def __init__(self) -> None:
        super().__init__()
        width = KERNEL_LEVELS[0][0]
        self.first, self.body = convolution(16, width, 3, 1), Level(KERNEL_LEVELS)
        self.bias, self.last = nn.Linear(SUMMARY + 1, width), convolution(width, 1, 3, 0.03)
        self.opinion = nn.Sequential(
            nn.Linear(SUMMARY + 1 + 2 * width, 128), nn.LeakyReLU(0.1), nn.Linear(128, len(Opinion._fields))
        )
        offsets = (torch.arange(SIDE) - SIDE // 2) / SIDE
        self.register_buffer("radius", 4 * offsets[:, None].hypot(offsets)[None, None], persistent=False)

    def forward(self, kernels: Tensor, raw: Tensor, summary: Tensor) -> tuple[Tensor, Tensor]:
        kernel, previous = kernels.split(1, 1)
        typical = kernel.square().sum((2, 3), keepdim=True)  # the kernel's mean value, over its own mass
        logits, spread = (kernel / typical + 0.003).log(), (raw.square().mean((2, 3), keepdim=True) + 1e-12).sqrt()
        scaled = torch.cat([kernel, kernel - previous, raw[:, :4], raw[:, 5:]], 1) * (4 / typical)
        ones = torch.ones_like(kernel)
        inputs = torch.cat([_compressed(torch.cat([scaled, raw / spread], 1)), logits / 3 + 1.5, ones * self.radius, ones], 1)
        summary = torch.cat([summary, typical.flatten(1).log() / 2 + 1.5], 1)
        bias = self.bias(summary)[..., None, None]
        with mixed_precision(kernels):
            features = self.first(inputs.contiguous(memory_format=torch.channels_last))
            features = self.body(features + bias.to(features.dtype)).float()
        new = (logits + 2 * self.last(features)).flatten(1).softmax(1).view_as(kernel)
        pooled = [summary, features.mean((2, 3)), (features * kernel).sum((2, 3))]
        return new, self.opinion(_compressed(torch.cat(pooled, 1)))


class Kernel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.image, self.kernel = ImageNet(), KernelNet()


def _compressed(x: Tensor) -> Tensor:
    return x / (1 + x.abs()).sqrt()
