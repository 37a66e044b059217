import io

import numpy as np
import pytest
from helpers import dense, grey, observe, psnr
from PIL import Image

import deblur

PSF = deblur.psf.disk(1.5)
SCENE = grey(40)[::2, ::2]
M = dense(PSF, SCENE.shape, "full")
B = M @ SCENE.ravel() + 0.02 * np.random.default_rng(0).standard_normal(len(M))
U, S, VT = np.linalg.svd(M, full_matrices=False)
FILTERS = 1 - (1 - S**2) ** np.arange(400)[:, None]  # of gradient descent with step 1
ESTIMATES = FILTERS * (U.T @ B) / S @ VT
RESIDUALS = np.linalg.norm(ESTIMATES @ M.T - B, axis=1)


def chosen(stop, **options):
    return deblur.solve(deblur.Blur(PSF, SCENE.shape), B, method="gd", step=1, stop=stop, **options)


def test_threshold_rules_stop_at_the_exact_step():
    energy = np.sum((ESTIMATES @ M.T) ** 2, 1)
    assert chosen("residual:0.98").parameter == np.argmax(energy >= 0.98 * B @ B)
    assert chosen("residual", noise=0.02).parameter == np.argmax(energy >= B @ B - B.size * 0.02**2)
    assert chosen("discrepancy", noise=0.02).parameter == np.argmax(0.02 * B.size**0.5 >= RESIDUALS)


def test_the_oracle_finds_the_least_error_and_records_the_path():
    errors, found = np.linalg.norm(ESTIMATES - SCENE.ravel(), axis=1), chosen("oracle", truth=SCENE)
    assert found.parameter == errors.argmin()
    np.testing.assert_allclose(found.x, ESTIMATES[found.parameter], atol=1e-10)
    np.testing.assert_allclose(found.history["error"], errors[: len(found.history["error"])])
    np.testing.assert_allclose(found.history["residual"], RESIDUALS[: len(found.history["error"])])


def test_monte_carlo_gcv_is_near_the_exact_minimum():
    exact = (RESIDUALS / (B.size - FILTERS.sum(1))) ** 2
    assert exact[chosen("gcv").parameter] < 1.02 * exact.min()


def test_a_rule_that_never_fires_ends_at_the_cap_and_says_so():
    found = chosen("discrepancy", noise=1e-9)
    assert "cap" in found.reason
    assert "edge of its range" in found.warnings[0]


@pytest.mark.parametrize("quality", [None, 80])
def test_auto_is_near_the_best_point_on_white_and_on_jpeg_noise(quality):
    psf = deblur.psf.disk(3)
    truth, data = observe(grey(160), psf, 0.004)
    if quality:
        Image.fromarray(np.round(255 * data).astype("u1")).save(file := io.BytesIO(), "JPEG", quality=quality)
        data = np.asarray(Image.open(file)) / 255
    auto, best = (deblur.restore(data, psf, method="tv", **o) for o in ({}, {"stop": "oracle", "truth": truth}))
    assert psnr(auto.image, truth) > psnr(best.image, truth) - 0.4
    assert ("correlated" in auto.reason) == bool(quality)
