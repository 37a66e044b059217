"""The trained stages, ready to run: by ONNX Runtime on NumPy's arrays, and by torch on its own.

training/prior/export.py writes both forms from one checkpoint, and a test holds them together.
"""

from functools import cache
from importlib import resources
from itertools import pairwise
from typing import Any

import numpy as np

from ..backend import threads
from ..backend.arrays import Array, is_foreign, is_tensor, like, to_host
from ..backend.graphs import Graph, read_weights
from .stages import CELL, Network

_FILES = resources.files(__package__) / "trained"
_SIGHT = 32  # pixels; no stage looks further


def network_for(x: Array) -> Network:
    """The stages for arrays of this kind, on their device."""
    if is_tensor(x):
        return _on_device(x.device)
    return _ByWayOfTheHost(x) if is_foreign(x) else _compiled()


@cache
def _weights() -> list[dict[str, np.ndarray]]:
    stages: dict[str, dict[str, np.ndarray]] = {}
    for key, values in read_weights(_FILES / "weights.npz").items():
        stage, _, name = key.partition(".")
        stages.setdefault(stage, {})[name] = values
    return list(stages.values())


@cache
def _on_device(device: Any) -> Network:
    import torch

    from . import layers

    return layers.Network([{name: torch.asarray(w, device=device) for name, w in each.items()} for each in _weights()])


class _Compiled:
    """Each stage is a graph."""

    def __init__(self) -> None:
        self.weights = _weights()
        self.graphs = [Graph(_FILES / f"stage{index}.onnx") for index in range(len(self.weights))]

    def run(self, index: int, inputs: Array, noise_map: Array, gain: Array, bias: Array, memory: Array) -> tuple:
        """Each thread takes a band of rows, and as many more as its pixels can see."""
        graph, height = self.graphs[index], noise_map.shape[2]
        count = max(1, min(threads.count(), height // (2 * _SIGHT)))

        def band(rows: tuple[int, int]) -> list[np.ndarray]:
            top, end = max(0, rows[0] - _SIGHT), min(height, rows[1] + _SIGHT)
            given = {
                "inputs": inputs[:, :, top : end + 2],
                "spread": noise_map[:, :, top:end],
                "gain": gain,
                "bias": bias,
            }
            given |= {} if memory is None else {"memory": memory[:, :, top // 2 : end // 2]}
            results = graph(given, release=graph is self.graphs[-1])
            sizes = zip(results, (1, 2), strict=False)  # of the change's pixels, and of the memory's cells
            return [each[:, :, (rows[0] - top) // size : (rows[1] - top) // size] for each, size in sizes]

        bands = threads.stream(band, pairwise(height * k // count // CELL * CELL for k in range(count + 1)))
        change, *rest = (np.concatenate(parts, 2) if count > 1 else parts[0] for parts in zip(*bands, strict=True))
        return change, rest[0] if rest else None


_compiled = cache(_Compiled)


class _ByWayOfTheHost:
    """The array API has no convolution, so other libraries' arrays visit the graphs."""

    def __init__(self, sample: Array) -> None:
        self.weights = [{name: like(sample, w) for name, w in each.items()} for each in _weights()]

    def run(self, index: int, inputs: Array, noise_map: Array, gain: Array, bias: Array, memory: Array) -> tuple:
        change, memory = _compiled().run(index, *map(to_host, (inputs, noise_map, gain, bias, memory)))
        return like(inputs, change), memory
