from importlib import resources

import torch

from training.checkpoints import read_weights
from training.loop import Schedule, train
from training.prior.batches import HELD_BACK
from training.prior.examples import write
from training.prior.train import PriorTask

SHIPPED = resources.files("deblur.priors") / "trained" / "weights.npz"


def test_training_carries_on_from_the_shipped_weights(photographs, tmp_path):
    for number in range(HELD_BACK + 1):
        write(tmp_path / f"{number}.npz", photographs, number, captures=1)
    train(PriorTask(tmp_path, "cpu", 0.004), tmp_path / "run", Schedule(hours=100, steps=1), start=SHIPPED)
    stored = torch.load(tmp_path / "run")
    torch.testing.assert_close(stored["average"], read_weights(SHIPPED), rtol=0, atol=1e-4)
    assert stored["log"][-1]["gain_db"] > 0.2
