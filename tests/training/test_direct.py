import numpy as np
import pytest
import torch

from training.direct.examples import PLANES, example
from training.direct.export import load, to_onnx
from training.direct.model import CELL, REACH
from training.simulator import Camera, simulate


@pytest.fixture(scope="module")
def model():
    return load()


def test_the_committed_weights_sharpen_a_soft_drawing(model, photographs):
    shot = simulate(photographs, 0, 128, scene="drawing", blur="disk", length=7, camera=Camera(quality=92))
    restored, log_size = model(shot.blurred[None])
    assert (restored - shot.truth).norm() < 0.85 * (shot.blurred - shot.truth).norm()
    assert 4 < log_size.expm1().median() < 11


def test_a_tile_with_its_margin_leaves_no_seam(model):
    picture = torch.rand(1, 3, CELL, 2 * REACH + 5 * CELL, generator=torch.Generator().manual_seed(0))
    changed = picture.clone()
    changed[..., : 2 * CELL] = changed[..., -2 * CELL :] = 0
    middle = np.s_[..., 2 * CELL + REACH : -2 * CELL - REACH]
    tiles = model(picture[..., 2 * CELL : -2 * CELL])
    for whole, other, tile in zip(model(picture), model(changed), tiles, strict=True):
        assert torch.equal(whole[middle], other[middle])
        np.testing.assert_allclose(tile[..., REACH:-REACH], whole[middle], atol=1e-4)


@pytest.mark.filterwarnings("ignore")
def test_onnx_runtime_agrees_with_torch(model, tmp_path, monkeypatch):
    pytest.importorskip("onnx")
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    to_onnx(model, tmp_path / "direct.onnx")
    picture = torch.rand(2, 3, 48, 80, generator=torch.Generator().manual_seed(0))
    outputs = onnxruntime.InferenceSession(tmp_path / "direct.onnx").run(None, {"picture": picture.numpy()})
    for actual, expected in zip(outputs, model(picture), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_a_sharp_picture_is_its_own_target(photographs):
    blurred, target, *_ = example(photographs, 0, 48, "cpu", "none").split(PLANES)
    assert torch.equal(blurred, target)
