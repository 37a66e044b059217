import numpy as np
import pytest
from helpers import convolve, grey, observe
from hypothesis import given
from hypothesis import strategies as st

import deblur
from deblur import noise

PSF = deblur.psf.gaussian(1.5)


def test_a_relative_level_is_exact_and_seeded():
    image = grey()
    noisy = noise.gaussian(image, level=0.03, rng=4)
    assert np.linalg.norm(noisy - image) / np.linalg.norm(image) == pytest.approx(0.03)
    assert np.array_equal(noisy, noise.gaussian(image, level=0.03, rng=4))
    assert not np.array_equal(noisy, noise.gaussian(image, level=0.03, rng=5))


def test_photons_and_read_noise_have_their_moments():
    noisy = noise.poisson(np.full(200_000, 50.0), gain=2, read=3)
    assert (noisy.mean(), noisy.var()) == pytest.approx((50, 2 * 50 + 9), rel=0.01)


def test_poisson_noise_on_a_blurred_disc_over_zeros():
    disc = 100.0 * (np.hypot(*(np.indices((64, 64)) - 32)) < 8)
    blurred = observe(disc, PSF)[1]
    assert blurred.min() < 0  # by round-off
    assert noise.poisson(blurred).min() == 0
    with pytest.raises(deblur.DeblurError, match="negative"):
        noise.poisson(blurred - 1)


@given(st.floats(-3, -1), st.floats(-12, 12), st.integers(0, 99))
def test_white_noise_is_estimated_in_any_units(level, unit, seed):
    found = noise.estimate(10**unit * observe(grey(160), PSF, 10**level, seed)[1])
    assert (found.sigma / 10 ** (level + unit), found.gain) == (pytest.approx(1, abs=0.07), 0)


@pytest.mark.parametrize("offset", [0, 2000])
def test_gain_and_read_noise_are_estimated(offset):
    clean = observe(3000 * grey(200) ** 3, PSF)[1]
    found = noise.estimate(offset + noise.poisson(clean, gain=4, read=20))
    assert found.gain == pytest.approx(4, rel=0.15)
    levels = np.array([100, 1000])
    assert found.variance(offset + levels) == pytest.approx(400 + 4 * levels, rel=0.15)


@pytest.mark.parametrize("boundary", ["unknown", "full", "reflect"])
def test_simulate_blurs_each_colour(boundary):
    image, psf = np.random.default_rng(0).random((20, 24, 3)), np.arange(12.0).reshape(4, 3) / 66
    data, truth, _ = deblur.simulate(image, psf, boundary=boundary)
    np.testing.assert_allclose(data[..., 1], convolve(image[..., 1], psf, boundary))
    np.testing.assert_array_equal(truth, observe(image, psf)[0] if boundary == "unknown" else image)
