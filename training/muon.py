"""The Muon optimiser (Jordan and others 2024). torch's own works in bfloat16, which most processors only imitate."""

from collections.abc import Iterable

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Nesterov's momentum, with each matrix's step made nearly orthogonal. Each filter of a convolution is a row."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "momentum": 0.95, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for matrix in group["params"]:
            mean = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            mean.lerp_(matrix.grad, 1 - group["momentum"])
            direction = _orthogonal(matrix.grad.lerp(mean, group["momentum"]).flatten(1))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            rows, columns = direction.shape
            matrix.sub_(direction.reshape(matrix.shape), alpha=group["lr"] * max(1, rows / columns) ** 0.5)


def _orthogonal(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring each singular value near 1."""
    if x.shape[0] > x.shape[1]:
        return _orthogonal(x.T).T
    x = x / x.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
    return x
