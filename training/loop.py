"""The training loop of every network. It stops on time, and carries on from a checkpoint or from exported weights."""

import argparse
import copy
import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from threading import Event
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from .checkpoints import Row, read_log, read_weights, save

WARM_UP = 200  # steps
AVERAGED = 1000  # steps, over which the moving average of the weights is taken
GRADIENT_LIMIT = 5.0
Batch = Sequence[Tensor]


class Task(Protocol):
    """A network, its examples and its loss."""

    model: nn.Module
    optimisers: Sequence[torch.optim.Optimizer]  # at their full learning rates

    def batch(self, step: int) -> Batch:
        """Always of the same shapes. Where it depends on the step alone, an interruption changes nothing."""

    def loss(self, *batch: Tensor) -> Tensor:
        """With no copy to or from the host, since a GPU replays it as a graph."""

    def score(self, model: nn.Module) -> Row:
        """Figures on held-back examples."""


@dataclass(frozen=True)
class Schedule:
    """A warm-up and then a constant rate, so that a run can be extended. A last run may ask for a decay."""

    hours: float  # in all, with those of earlier runs
    decay: float = 0.0  # the last hours, over which the rate falls to zero
    until: float = float("inf")  # a Unix time at which to stop regardless
    steps: float = float("inf")  # likewise a number of steps in all
    interval: float = 5.0  # minutes of training between checkpoints

    def rate(self, steps: int, hours: float) -> float:
        """As a share of the full rate, after `steps` with these optimisers."""
        return min(1, (steps + 1) / WARM_UP, (self.hours - hours) / self.decay if self.decay else 1)

    def is_over(self, step: int, hours: float) -> bool:
        return hours >= self.hours or step >= self.steps or time.time() >= self.until


def train(task: Task, checkpoint: Path, schedule: Schedule, start: Path | None = None) -> None:
    """Train until the schedule ends, or until SIGTERM.

    Hours are the process's CPU time, so they mean the same on a shared machine. On a GPU they are elapsed time.

    Parameters
    ----------
    task
        What to train.
    checkpoint
        Is carried on from if it exists. It holds the weights, their moving average, the optimisers and the log.
    schedule
        The learning rate, and when to stop.
    start
        Exported weights to begin with where there is no checkpoint. The log beside them is continued.
    """
    model, log, first = task.model, list[Row](), 0
    if start and not checkpoint.exists():
        model.load_state_dict(read_weights(start))
        log = read_log(start)
        first = int(log[-1]["step"]) if log else 0
    average = copy.deepcopy(model).requires_grad_(False)
    parts = {"model": model, "average": average} | {f"optimiser{k}": each for k, each in enumerate(task.optimisers)}
    rates = [group["lr"] for optimiser in task.optimisers for group in optimiser.param_groups]
    if checkpoint.exists():
        stored = torch.load(checkpoint, "cpu")
        log, first = stored["log"], stored["first"]
        for name, part in parts.items():
            part.load_state_dict(stored[name])
    groups = [group for optimiser in task.optimisers for group in optimiser.param_groups]

    step, hours = (int(log[-1]["step"]), log[-1]["hours"]) if log else (0, 0.0)
    device = next(model.parameters()).device
    clock, descend = (
        (time.monotonic, _Replay(task)) if device.type == "cuda" else (time.process_time, partial(_descend, task))
    )
    for group in groups:
        group["lr"], group["capturable"] = torch.zeros((), device=device), device.type == "cuda"
    means, values = (list(each.parameters()) for each in (average, model))
    origin, losses, stopped = clock() - 3600 * hours, [], Event()
    due, is_over = hours + schedule.interval / 60, schedule.is_over(step, hours)
    previous = signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    try:
        while not is_over:
            for group, rate in zip(groups, rates, strict=True):
                group["lr"].fill_(rate * schedule.rate(step - first, hours))
            losses.append(descend(task.batch(step)))
            step, hours = step + 1, (clock() - origin) / 3600
            get_ema_multi_avg_fn(1 - max(1 / AVERAGED, 10 / (step - first + 9)))(means, values, None)
            is_over = stopped.is_set() or schedule.is_over(step, hours)
            if is_over or hours >= due:
                with torch.no_grad():
                    loss = torch.stack(losses).nanmean().item()
                    log.append({"step": step, "hours": hours, "loss": loss, **task.score(average)})
                save(
                    {name: part.state_dict() for name, part in parts.items()} | {"log": log, "first": first}, checkpoint
                )
                print(", ".join(f"{name} {round(value, 3)}" for name, value in log[-1].items()), flush=True)
                due, losses = hours + schedule.interval / 60, []
    finally:
        signal.signal(signal.SIGTERM, previous)


def mixed_precision(batch: Tensor) -> torch.autocast:
    """Convolutions in bfloat16, where the device has that. A processor without it would only imitate it, slowly."""
    is_native = batch.is_cuda or torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.autocast(batch.device.type, torch.bfloat16, bool(is_native), cache_enabled=False)


def sent(values: np.ndarray, device: str) -> Tensor:
    """On the device, without waiting for it."""
    tensor = torch.from_numpy(values)
    return tensor if device == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def _descend(task: Task, batch: Batch) -> Tensor:
    task.model.zero_grad()
    loss = task.loss(*batch)
    loss.backward()
    nn.utils.clip_grad_norm_(task.model.parameters(), GRADIENT_LIMIT)
    for value in task.model.parameters():
        value.grad.nan_to_num_(0, 0, 0)
    for optimiser in task.optimisers:
        optimiser.step()
    return loss.detach()


class _Replay:
    """Steps as one CUDA graph, since launching a small network's kernels takes longer than running them."""

    def __init__(self, task: Task) -> None:
        self.task, self.graph, self.steps = task, torch.cuda.CUDAGraph(), 0
        torch.cuda.set_device(next(task.model.parameters()).device)
        torch.cuda.synchronize()
        torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.

    def __call__(self, batch: Batch) -> Tensor:
        self.steps += 1
        if self.steps < 4:  # These make the plans, the constants and the optimisers' states.
            return _descend(self.task, batch)
        if self.steps == 4:
            self.batch = [each.clone() for each in batch]
            with torch.cuda.graph(self.graph, stream=torch.cuda.current_stream(), capture_error_mode="relaxed"):
                self.loss = _descend(self.task, self.batch)
        for fixed, each in zip(self.batch, batch, strict=True):
            fixed.copy_(each)
        self.graph.replay()
        return self.loss.clone()


def parse(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, Schedule]:
    """Add the options that every training script has, read them, and set torch up by them."""
    parser.add_argument("checkpoint", type=Path, help="is carried on from, if it exists")
    parser.add_argument("--start", type=Path, help="exported weights to begin with, where there is no checkpoint")
    parser.add_argument("--hours", type=float, required=True, help="of CPU time in all, with those of earlier runs")
    parser.add_argument("--decay", type=float, default=0, help="the last hours, over which the rate falls to zero")
    parser.add_argument("--until", type=datetime.fromisoformat, default=None, help="stop by then, as 2030-01-31T18:00Z")
    parser.add_argument("--interval", type=float, default=Schedule.interval, help="minutes between checkpoints")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(options.threads)
    torch.set_flush_denormal(True)
    until = options.until.timestamp() if options.until else float("inf")
    return options, Schedule(options.hours, options.decay, until, interval=options.interval)
