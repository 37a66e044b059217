"""The learned prior's layers, in torch. Training and GPUs run them, and the ONNX graphs are traced from them."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional


def stage(
    weights: Mapping[str, Tensor],
    inputs: Tensor,
    noise_map: Tensor,
    gain: Tensor,
    bias: Tensor,
    memory: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """A small U-Net on cells of 2×2 pixels: the change to each of three colours, and the memory for the next stage.

    `inputs` has a margin of one pixel. The first layer is divided by `noise_map`, which puts it in units of the noise.
    """
    device = inputs.device.type
    with torch.autocast(device, enabled=False):  # Edges may be 1,000 times the noise, which takes all 32 bits.
        features = _halve(inputs, weights["first"]) * (gain / noise_map[..., ::2, ::2]) + bias
    if torch.is_autocast_enabled(device):
        features = features.to(torch.get_autocast_dtype(device))
    features = _u_net(weights, features if memory is None else features + memory)
    return functional.pixel_shuffle(_convolve(weights, "last", features), 2).float(), features


def _u_net(weights: Mapping[str, Tensor], fine: Tensor) -> Tensor:
    """A residual block on each side of two on cells that are twice as wide."""
    fine = _block(weights, "1.before0", fine)
    coarse = _block(weights, "2.before1", _block(weights, "2.before0", _halve(fine, weights["1.down"])))
    return _block(
        weights, "1.after0", fine + functional.interpolate(_convolve(weights, "1.up", coarse), scale_factor=2)
    )


def _block(weights: Mapping[str, Tensor], name: str, features: Tensor) -> Tensor:
    return _convolve(weights, f"{name}.outer", _convolve(weights, f"{name}.inner", features).relu()) + features


def _halve(planes: Tensor, filters: Tensor) -> Tensor:
    """A convolution with a stride of 2. Its gradient is several times as fast when it is taken on cells."""
    if not filters.requires_grad:
        return functional.conv2d(planes, filters, stride=2)
    return functional.conv2d(_cells(planes), _cells(filters))


def _cells(planes: Tensor) -> Tensor:
    """Each 2×2 pixels as one with four times the channels, which come last in memory."""
    count, channels, height, width = planes.shape
    cells = planes.reshape(count, channels, height // 2, 2, width // 2, 2).permute(0, 2, 4, 3, 5, 1)
    return cells.reshape(count, height // 2, width // 2, -1).permute(0, 3, 1, 2)


def _convolve(weights: Mapping[str, Tensor], name: str, features: Tensor) -> Tensor:
    filters = weights[name]
    return functional.conv2d(features, filters, weights.get(f"{name}.bias"), padding=int(filters.shape[-1]) // 2)


class Network:
    """The stages, on the device of their weights."""

    def __init__(self, weights: Sequence[Mapping[str, Tensor]], precision: torch.dtype = torch.float32) -> None:
        self.weights, self.precision = weights, precision

    def run(
        self, index: int, inputs: Tensor, noise_map: Tensor, gain: Tensor, bias: Tensor, memory: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        with torch.autocast(inputs.device.type, self.precision, self.precision != torch.float32, cache_enabled=False):
            return stage(self.weights[index], inputs, noise_map, gain, bias, memory)
