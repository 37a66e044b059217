"""`restore` under the user's own operator or loss."""

import numpy as np
import pytest
from helpers import colour, grey, psnr
from scipy import ndimage, sparse
from scipy.sparse.linalg import LinearOperator

import deblur
import deblur.operators

PSF, TRUTH = deblur.psf.disk(2), grey(48)
BLUR = deblur.Blur(PSF, TRUTH.shape, "reflect")
PLAIN = LinearOperator(BLUR.shape, BLUR.matvec, BLUR.rmatvec)


def observed(truth):
    return deblur.noise.gaussian(ndimage.convolve(truth, PSF, mode="reflect", axes=(0, 1)), 0.004)


def test_a_blur_is_its_psf_and_borders():
    expected = deblur.restore(observed(TRUTH), PSF, boundary="reflect").image
    np.testing.assert_allclose(deblur.restore(observed(TRUTH), operator=BLUR).image, expected, atol=1e-4)


@pytest.mark.parametrize("truth", [TRUTH, colour(48)])
def test_any_linear_operator_is_undone_with_nothing_to_tune(truth):
    result = deblur.restore(data := observed(truth), operator=PLAIN)
    assert psnr(result.image, truth) > psnr(data, truth) + 3
    assert (result.method, result.psf, result.verdict.outcome) == ("tv", None, "improved")
    assert result.record()["verdict"]["misfit"] == pytest.approx(1, abs=0.5)


def test_a_scene_of_another_size_is_the_least_squares_solution():
    binning = sparse.kron(*[sparse.kron(sparse.eye(8), np.ones((2, 1)))] * 2)
    data = np.random.default_rng(0).random((16, 16))
    image = deblur.restore(data, operator=binning, shape=(8, 8), method="cgls", parameter=3).image
    np.testing.assert_allclose(image, data.reshape(8, 2, 8, 2).mean((1, 3)), atol=1e-5)


class Huber(deblur.Likelihood):
    def trust(self, residual):
        return 3 / np.maximum(abs(residual), 3)


@pytest.mark.parametrize("method", ["rl", "rl-fast", "cgls", "tv"])
def test_a_robust_loss_costs_little_on_sound_data(method):
    square, robust = (deblur.restore(observed(TRUTH), PSF, method=method, likelihood=each) for each in (None, Huber))
    assert psnr(robust.image, TRUTH) > psnr(square.image, TRUTH) - 1


def test_a_product_convolution_is_undone_in_each_frame_and_colour():
    left = np.indices(TRUTH.shape)[1] < 24
    operator = deblur.operators.ProductConvolution([PSF, deblur.psf.motion(5, 90)], [left, ~left], "unknown")
    data = deblur.noise.gaussian(operator.forward(TRUTH[None])[0], 0.002)
    image = deblur.restore(np.stack([np.dstack([data] * 3)] * 2), operator=operator).image
    truth = TRUTH[operator.frame]
    assert image.shape == (2, 48, 48, 3) and psnr(image[1, ..., 0][operator.frame], truth) > psnr(data, truth) + 3


def test_a_robust_loss_withstands_wild_data():
    data = observed(TRUTH) + 2 * (np.random.default_rng(0).random(TRUTH.shape) < 0.01)
    options = {"method": "tv", "parameter": 1e-3, "outliers": False, "noise": 0.004}
    square, robust = (deblur.restore(data, PSF, likelihood=each, **options).image for each in (None, Huber))
    assert psnr(robust, TRUTH) > psnr(square, TRUTH) + 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"operator": PLAIN, "psf": PSF}, "leave `psf` out"),
        ({"operator": PLAIN, "tile": 32}, "leave `tile` out"),
        ({"operator": np.eye(5)}, "make them agree|does not fit"),
        ({"operator": sparse.eye(48 * 48, 100)}, "give its `shape`"),
        ({"operator": sparse.eye(48 * 48, 100), "shape": (10, 10), "amount": 0.5}, "cannot be mixed"),
        ({"operator": LinearOperator(BLUR.shape, BLUR.matvec)}, "no adjoint"),
        ({"psf": PSF, "likelihood": "huber"}, "subclass"),
        ({"psf": PSF, "gamma": 2}, "use restore_file"),
    ],
)
def test_what_cannot_be_honoured_gets_one_line(options, message):
    with pytest.raises(deblur.DeblurError, match=message):
        deblur.restore(TRUTH, **options)
