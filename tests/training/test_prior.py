from importlib import resources

import numpy as np
import pytest
import torch
from scipy import signal
from skimage import data

from deblur import psf
from training.checkpoints import read_weights
from training.loop import Schedule, train
from training.prior.batches import HELD_BACK
from training.prior.captures import Capture
from training.prior.examples import searched, write
from training.prior.train import PriorTask
from training.simulator import Camera

SHIPPED = resources.files("deblur.priors") / "trained" / "weights.npz"


def test_training_carries_on_from_the_shipped_weights(photographs, tmp_path):
    for number in range(HELD_BACK + 1):
        write(tmp_path / f"{number}.npz", photographs, number, captures=1)
    train(
        PriorTask(tmp_path, "cpu", 0.004),
        tmp_path / "run",
        Schedule(hours=100, steps=1),
        start=SHIPPED,
    )
    stored = torch.load(tmp_path / "run")
    torch.testing.assert_close(stored["average"], read_weights(SHIPPED), rtol=0, atol=1e-4)
    assert stored["log"][-1]["gain_db"] > 0.2


def test_a_psf_that_the_search_found_lies_where_the_true_one_does():
    true, rng = psf.shake(13, 6), np.random.default_rng(0)
    light = torch.asarray(data.astronaut()[:256, 100:356] / 255, dtype=torch.float32).permute(2, 0, 1)
    found = searched(Capture(true, (true, true), Camera(read_noise=0.004), None), light, rng).given
    correlation = signal.correlate(found, true)
    assert found is not true and found.sum() == pytest.approx(1)
    assert correlation.max() == correlation[tuple(n // 2 for n in correlation.shape)]
