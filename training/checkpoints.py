"""Checkpoints, and the exported weights and logs that are small enough to commit."""

import csv
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from deblur.backend import graphs

Row = dict[str, float]


def save(state: dict[str, Any], checkpoint: Path) -> None:
    """A run that is killed meanwhile leaves the earlier checkpoint whole."""
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    torch.save(state, part := checkpoint.with_suffix(".part"))
    part.replace(checkpoint)


def export(checkpoint: Path, weights: Path) -> None:
    """Write a checkpoint's averaged weights in float16, and its log.

    Parameters
    ----------
    checkpoint
        As the loop wrote it.
    weights
        An ``.npz`` file. The log goes beside it, as ``.csv``.
    """
    stored = torch.load(checkpoint, "cpu")
    weights.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(weights, **{name: value.half().numpy() for name, value in stored["average"].items()})
    write_log(stored["log"], weights)


def write_log(log: list[Row], weights: Path) -> None:
    with weights.with_suffix(".csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, {name: None for row in log for name in row}, lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: round(value, 3) for name, value in row.items()} for row in log)


def read_weights(weights: Path) -> dict[str, Tensor]:
    return {name: torch.asarray(values) for name, values in graphs.read_weights(weights).items()}


def read_log(weights: Path) -> list[Row]:
    """The log beside exported weights, if there is one."""
    path = weights.with_suffix(".csv")
    rows = csv.DictReader(path.read_text().splitlines()) if path.exists() else []
    return [{name: int(text) if name == "step" else float(text) for name, text in row.items() if text} for row in rows]
