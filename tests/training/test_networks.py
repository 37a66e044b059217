import numpy as np
import pytest
import torch
from scipy import ndimage

from deblur import psf
from deblur.networks import graphs
from deblur.networks.layers import trained
from deblur.networks.layers.direct import REACH
from deblur.networks.scale import CELL
from training.direct.examples import PLANES, example
from training.judge import examples
from training.shapes.examples import target
from training.simulator import Camera, simulate


@pytest.fixture(scope="module")
def model():
    return trained("direct")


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


def test_the_shipped_graphs_agree_with_the_committed_weights(model):
    picture, *changes = torch.rand(3, 2, 3, 48, 80, generator=torch.Generator().manual_seed(0))
    (restored, log_size), inputs = model(picture), [picture, *(0.2 * each - 0.1 for each in changes)]
    expected = restored - picture, log_size, *trained("judge")(*inputs, 3.0)
    actual = *graphs.direct(picture.numpy()), *graphs.judge(*(each.numpy() for each in inputs), 3.0)
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=1e-3)


def test_the_shipped_denoiser_of_kernels_agrees_with_its_weights():
    planes = torch.rand(2, 6, 16, 48, generator=torch.Generator().manual_seed(0)) / 400
    planes[:, 4] = 1
    np.testing.assert_allclose(graphs.shapes(planes.numpy()), trained("shapes")(planes), atol=1e-5)


@pytest.mark.parametrize("shift", [(0, 0), (3, -2)])
def test_a_kernels_target_is_the_truth_where_the_kernel_lies(shift):
    truth = psf.shake(13, 2)
    moved = np.roll(np.pad(truth, 6), shift, (0, 1))
    np.testing.assert_allclose(target(truth, ndimage.gaussian_filter(moved, 1), 1, 0), moved, atol=0.05 * truth.max())


def test_a_kernels_target_shrinks_with_the_picture():
    expected = np.pad(psf.gaussian(2), 3)
    np.testing.assert_allclose(target(psf.gaussian(4), expected, 2, 0), expected, atol=0.03 * expected.max())


def test_the_truth_is_moved_to_where_a_result_lies(photographs):
    truth = simulate(photographs, 1, 96, scene="drawing", blur="none").truth.numpy()
    moved = np.roll(truth, (3, -2), (1, 2))
    np.testing.assert_allclose(examples.aligned(truth, moved)[:, 8:-8, 8:-8], moved[:, 8:-8, 8:-8], atol=0.1)


def test_a_sharp_picture_is_its_own_target(photographs):
    blurred, target, *_ = example(photographs, 0, 48, "cpu", "none").split(PLANES)
    assert torch.equal(blurred, target)
