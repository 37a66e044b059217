"""Trained weights, and their graphs, which ONNX Runtime runs."""

import os
from contextlib import suppress
from importlib.resources.abc import Traversable

import numpy as np


def read_weights(file: Traversable) -> dict[str, np.ndarray]:
    """Of an ``.npz`` file, in float32."""
    with file.open("rb") as stream, np.load(stream) as stored:
        return {name: stored[name].astype("f4") for name in stored.files}


class Graph:
    """It gets no threads of its own, which a forked process would wait on for ever."""

    def __init__(self, file: Traversable) -> None:
        # Or it would keep an identifier on disk, and start a thread that reports to its makers.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime as ort

        ort.disable_telemetry_events()
        options, self.releasing = ort.SessionOptions(), ort.RunOptions()
        options.intra_op_num_threads, options.log_severity_level, options.enable_mem_pattern = 1, 3, False
        # Fresh memory for each layer would cost a third of the time. So all graphs share an arena, which grows by
        # what is asked.
        memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT)
        with suppress(RuntimeError):  # One is registered already.
            ort.create_and_register_allocator(memory, ort.OrtArenaCfg({"arena_extend_strategy": 1}))
        options.add_session_config_entry("session.use_env_allocators", "1")
        self.releasing.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        self.session = ort.InferenceSession(file.read_bytes(), options, ["CPUExecutionProvider"])

    def __call__(self, inputs: dict[str, np.ndarray], release: bool = True) -> list[np.ndarray]:
        """The outputs. With `release`, the arena's memory is then handed back."""
        return self.session.run(None, inputs, self.releasing if release else None)
