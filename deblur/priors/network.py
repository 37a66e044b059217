"""The trained stages, ready to run: by ONNX Runtime on NumPy's arrays, and by torch on its own.

training/export.py writes both forms from one checkpoint, and a test holds them together.
"""

import os
from contextlib import suppress
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from ..backend import threads
from ..backend.arrays import Array, is_foreign, is_tensor, like, to_host
from .stages import Network

_FILES = resources.files(__package__) / "trained"


def network_for(x: Array) -> Network:
    """The stages for arrays of this kind, on their device."""
    if is_tensor(x):
        return _on_device(x.device)
    return _ByWayOfTheHost(x) if is_foreign(x) else _compiled(threads.count())


@cache
def _weights() -> list[dict[str, np.ndarray]]:
    stages: dict[str, dict[str, np.ndarray]] = {}
    with (_FILES / "weights.npz").open("rb") as file, np.load(file) as stored:
        for key in stored.files:
            stage, _, name = key.partition(".")
            stages.setdefault(stage, {})[name] = stored[key].astype("f4")
    return list(stages.values())


@cache
def _on_device(device: Any) -> Network:
    import torch

    from . import layers

    return layers.Network([{name: torch.asarray(w, device=device) for name, w in each.items()} for each in _weights()])


class _Compiled:
    """Each stage is a graph. Several threads may run it at once."""

    def __init__(self, workers: int) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = workers, 3
        # Fresh memory for each layer would cost a third of the time. So the stages share an arena, and the last one
        # hands it back.
        options.enable_mem_pattern, self.last = False, onnxruntime.RunOptions()
        _share_an_arena()
        options.add_session_config_entry("session.use_env_allocators", "1")
        self.last.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.weights = _weights()
        graphs = ((_FILES / f"stage{index}.onnx").read_bytes() for index in range(len(self.weights)))
        self.sessions = [onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]) for graph in graphs]

    def run(self, index: int, inputs: Array, spread: Array, gain: Array, bias: Array, memory: Array) -> tuple:
        session = self.sessions[index]
        given = {"inputs": inputs, "spread": spread, "gain": gain, "bias": bias, "memory": memory}
        taken = {each.name: given[each.name] for each in session.get_inputs()}
        change, *rest = session.run(None, taken, self.last if session is self.sessions[-1] else None)
        return change, rest[0] if rest else None


_compiled = cache(_Compiled)


@cache
def _share_an_arena() -> None:
    import onnxruntime as ort

    memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
    with suppress(RuntimeError):  # The host program, or another thread, has registered one already.
        ort.create_and_register_allocator(memory, ort.OrtArenaCfg({"arena_extend_strategy": 1}))  # by what is asked


class _ByWayOfTheHost:
    """The array API has no convolution, so other libraries' arrays visit the graphs."""

    def __init__(self, sample: Array) -> None:
        self.weights = [{name: like(sample, w) for name, w in each.items()} for each in _weights()]

    def run(self, index: int, inputs: Array, spread: Array, gain: Array, bias: Array, memory: Array) -> tuple:
        change, memory = _compiled(threads.count()).run(index, *map(to_host, (inputs, spread, gain, bias, memory)))
        return like(inputs, change), memory


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_compiled.cache_clear)  # a child has none of its parent's threads
