"""The Muon optimiser (Jordan and others 2024). torch's own works in bfloat16, which most processors only imitate."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Nesterov's momentum, with each matrix's step made nearly orthogonal. Each filter of a convolution is a row."""

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "momentum": 0.95, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,), alike = self.param_groups, defaultdict(list)
        for matrix in group["params"]:
            alike[matrix.shape].append(matrix)
        for matrices in alike.values():  # Those of one shape are taken together.
            values, slopes = torch.stack(matrices), torch.stack([each.grad for each in matrices])
            if not (state := self.state[matrices[0]]):
                state["momentum_buffer"] = torch.zeros_like(slopes)
            mean = state["momentum_buffer"].lerp_(slopes, 1 - group["momentum"])
            direction = _orthogonal(slopes.lerp(mean, group["momentum"]).flatten(2))
            _, rows, columns = direction.shape
            change = max(1, rows / columns) ** 0.5 * direction.reshape(values.shape) + group["weight_decay"] * values
            for matrix, each in zip(matrices, group["lr"] * change, strict=True):
                matrix.sub_(each)


def optimisers(
    named: Iterable[tuple[str, Tensor]], rate: float, weight_decay: float
) -> tuple[torch.optim.Optimizer, ...]:
    """Muon for the filters of hidden layers, and Adam for the rest."""
    hidden, others = list[Tensor](), list[Tensor]()
    for name, value in named:
        (hidden if value.ndim == 4 and "last" not in name else others).append(value)
    return Muon(hidden, rate, weight_decay), torch.optim.Adam(others, rate / 5, fused=True)


def _orthogonal(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring each singular value near 1."""
    if x.shape[1] > x.shape[2]:
        return _orthogonal(x.mT).mT
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
