"""The trained networks, ready to run: by ONNX Runtime, or by torch on a device.

Pictures are encoded, as (pictures, 3, rows, columns), with sides that are multiples of a cell.
"""

from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from ..backend import devices
from ..backend.arrays import like, to_host
from ..backend.graphs import Graph

INPUTS = {"direct": ["picture"], "judge": ["picture", "deconvolved", "direct", "odds"], "shapes": ["planes"]}


def direct(picture: np.ndarray, device: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """The change that sharpens it with no PSF, and log(1 + the blur's size), as the diameter of a disk."""
    restored, log_size = _run("direct", device, picture)
    return restored - picture, log_size


def judge(
    picture: np.ndarray, deconvolved: np.ndarray, direct: np.ndarray, odds: float, device: Any = None
) -> list[np.ndarray]:
    """Of these two changes: the change to accept, and the share of the first one's finest octave that is in it.

    Then the mean square error that it expects before and after that change, in cells of 4×4 pixels. `odds`
    multiplies the odds s / (1 - s) of each share s of the first change.
    """
    return _run("judge", device, picture, deconvolved, direct, np.full((1, 1, 1, 1), odds, "f4"))


def shapes(planes: np.ndarray) -> np.ndarray:
    """Denoised kernels. They are too small to be worth a device, or the release of their memory."""
    return _graph("shapes")({"planes": planes}, release=False)[0]


def _run(name: str, device: Any, *arrays: np.ndarray) -> list[np.ndarray]:
    if device is None:
        return _graph(name)(dict(zip(INPUTS[name], arrays, strict=True)))
    from .layers import trained

    with devices.working_on(device) as sample:
        return list(map(to_host, trained(name, device)(*(like(sample, each) for each in arrays))))


@cache
def _graph(name: str) -> Graph:
    return Graph(resources.files(__package__) / "trained" / f"{name}.onnx")
