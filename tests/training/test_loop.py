import os
import signal
import time

import pytest
import torch

from training import checkpoints
from training.loop import Schedule, train
from training.muon import Muon


class Regression:
    def __init__(self):
        torch.manual_seed(0)
        self.model = torch.nn.Linear(3, 3)
        self.optimisers = Muon([self.model.weight], 0.05, 0), torch.optim.Adam([self.model.bias], 0.01)

    def batch(self, step):
        return [torch.randn(8, 3, generator=torch.Generator().manual_seed(step))]

    def loss(self, x):
        return (self.model(x) - x).square().mean()

    def score(self, model):
        return {"error": (model.weight - torch.eye(3)).norm().item()}


def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path):
    for name, steps in ("whole", 150), ("parts", 60), ("parts", 150):
        train(Regression(), tmp_path / name, Schedule(hours=1, steps=steps))
    whole, parts = (torch.load(tmp_path / name) for name in ("whole", "parts"))
    torch.testing.assert_close([whole["model"], whole["average"]], [parts["model"], parts["average"]], rtol=0, atol=0)
    assert [row["step"] for row in parts["log"]] == [60, 150]
    assert parts["log"][-1]["error"] < 0.2


def test_exported_weights_and_their_log_are_carried_on_from(tmp_path):
    train(Regression(), tmp_path / "first", Schedule(hours=1, steps=150))
    checkpoints.export(tmp_path / "first", tmp_path / "weights.npz")
    train(Regression(), tmp_path / "second", Schedule(hours=1, steps=151), start=tmp_path / "weights.npz")
    before, after = torch.load(tmp_path / "second")["log"]
    assert (before["step"], after["step"]) == (150, 151)
    assert after["error"] == pytest.approx(before["error"], abs=0.005)


def test_it_stops_on_cpu_time_and_on_the_clock(tmp_path):
    train(Regression(), tmp_path / "timed", Schedule(hours=0.05 / 3600))
    assert 0.05 <= 3600 * torch.load(tmp_path / "timed")["log"][-1]["hours"] < 5
    train(Regression(), tmp_path / "late", Schedule(hours=1, until=time.time()))
    assert not (tmp_path / "late").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows does not deliver SIGTERM")
def test_sigterm_leaves_a_checkpoint(tmp_path):
    class Interrupted(Regression):
        def batch(self, step):
            if step == 4:
                signal.raise_signal(signal.SIGTERM)
            return super().batch(step)

    train(Interrupted(), tmp_path / "run", Schedule(hours=1, steps=100))
    assert torch.load(tmp_path / "run")["log"][-1]["step"] == 5


def test_the_rate_is_constant_unless_a_decay_is_asked_for():
    assert Schedule(hours=6).rate(10_000, 5.9) == 1
    assert [Schedule(hours=6, decay=2).rate(10_000, hours) for hours in (4, 5, 6)] == [1, 0.5, 0]
