"""Data that break the model: outliers, filler, lamps, an offset, and a PSF that is a little wrong."""

import numpy as np
import pytest
from helpers import colour, gain, grey, observe, psnr, rms
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import deblur
from deblur.camera.holes import filled
from deblur.noise import poisson
from deblur.psf import disk, gaussian, motion, shake

PSF = disk(2)
TRUTH, DATA = observe(grey(84), PSF, 0.004)
HITS = np.zeros(DATA.shape, bool)
HITS[[0, 10, 30, 55, 79], [17, 10, 61, 20, 79]] = HITS[np.arange(40, 46), np.arange(33, 39)] = True
SPOILT = DATA.copy()
SPOILT[HITS] = 1e30, -9999, 1.4, *[5] * 6, -0.3, 60


def found(result):
    return {finding.code: finding.value for finding in result.findings if finding.code != "caveat"}


@pytest.mark.parametrize("method", ["auto", "tv", "rl", "cgls", "gd", "sgd", "tikhonov"])
def test_outliers_are_as_if_they_were_masked(method):
    result = deblur.restore(SPOILT, PSF, method=method)
    masked = deblur.restore(DATA, PSF, method=method, mask=HITS)
    assert rms(result.image - masked.image) < 1e-3
    assert (found(result), result.warnings) == ({"outliers": 11}, ())
    assert "Set aside 11 " in result.reason


def test_outliers_stay_when_asked_and_in_solve():
    data = np.where(HITS, 5, DATA)
    plain = deblur.restore(data, PSF, method="cgls", parameter=4, boundary="full", outliers=False)
    exact = deblur.solve(deblur.Blur(PSF, plain.image.shape), data, method="cgls", parameter=4).x
    np.testing.assert_allclose(plain.image, exact, atol=1e-3)
    assert exact.max() > 2 and "outliers" not in found(plain)


def test_each_outlier_is_counted_once_over_tiles_and_frames():
    frames = np.stack([np.tile(SPOILT, (2, 2))] * 2)
    result = deblur.restore(frames, PSF, method="gd", parameter=3, tile=50)
    assert found(result)["outliers"] == 8 * 11
    assert result.image.max() < 1.2


@given(st.floats(0.6, 2), st.floats(0, 1), st.floats(0, 1), st.floats(3, 8))
def test_no_star_is_an_outlier_wherever_it_lies(width, down, right, magnitude):
    y, x = np.indices((40, 40))
    star = np.exp(-((y - 20 - down) ** 2 + (x - 20 - right) ** 2) / (2 * width**2))
    result = deblur.restore(poisson(100 + 10**magnitude * star), gaussian(width), method="gd", parameter=0)
    assert "Set aside" not in result.reason


@pytest.mark.parametrize(("value", "shape"), [(0, "wedge"), (9, "wedge"), (0, "bar")])
@pytest.mark.parametrize("image", [grey, colour])
def test_filler_is_missing_and_keeps_its_value(image, value, shape):
    truth, data = observe(1 + image(84), PSF, 0.004)
    y, x = np.indices(data.shape[:2])
    padding = x + 0.5 * y < 25 if shape == "wedge" else y > 70
    data[padding] = value
    result, masked = (deblur.restore(data, PSF, method="tv", mask=mask) for mask in (None, padding))
    inner = ~ndimage.binary_dilation(padding, iterations=3)
    assert psnr(result.image[inner], truth[inner]) > psnr(masked.image[inner], truth[inner]) - 0.3
    assert (result.image[padding] == value).all()
    assert found(result) == {"filler": padding.sum()}


@pytest.mark.parametrize("psf", [gaussian(1), disk(3), motion(9, 0), shake(11, 1)])
def test_a_flat_ground_that_was_blurred_is_no_filler(psf):
    data = np.rint(255 * observe(np.pad(grey(50), 25), psf)[1])
    assert "Set aside" not in deblur.restore(data, psf, method="gd", parameter=0).reason


def test_faults_do_not_hide_the_blur_from_the_estimate():
    data = observe(1 + grey(128), disk(3.5), 0.004)[1]
    data[:, :12], data[40::20, 40::20] = 0, 30
    assert float(deblur.estimate_psf(data, "disk").spec[5:]) == pytest.approx(3.5, abs=0.1)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=3), st.floats(0, 0.99))
def test_holes_are_filled_from_within_the_known_range(shape, share):
    draw = np.random.default_rng(0)
    plane, missing = draw.uniform(2, 3, shape), draw.random(shape) < share
    result = filled(np.where(missing, np.nan, plane), missing, 2.5)
    assert (result[~missing] == plane[~missing]).all() and result.min() > 2 - 1e-9 and result.max() < 3 + 1e-9


@pytest.mark.parametrize(("method", "psf"), [("auto", shake(13, 2)), ("tv", disk(4)), ("cgls", motion(11, 30))])
def test_lamps_shrink_to_points_and_leave_the_scene_alone(method, psf):
    dark, lamps = 0.15 * grey(100), np.zeros((100, 100))
    lamps[30:33, 28:31], lamps[64:67, 70:73] = 40, 150
    images = []
    for scene in dark, dark + lamps:
        truth, light = observe(scene, psf, 5e-4)
        result = deblur.restore(np.rint(65535 * light.clip(0, 1)).astype("u2"), psf, method=method)
        images.append(result.image / 65535)
    lit = truth > 1
    away = ~ndimage.binary_dilation(lit, iterations=3)
    assert found(result)["lamps"] == 2
    assert (images[1][lit] > 0.9).mean() > 0.9 and images[1][away].max() < 0.2
    assert rms((images[1] - truth)[away]) < 1.3 * rms((images[0] - truth)[away])


def test_the_offset_is_found_or_given_and_is_not_light():
    _, light = observe(5 + 3000 * grey(128) ** 6, gaussian(1.5))
    counts = poisson(light, 2.0)
    bare = deblur.restore(counts, gaussian(1.5), method="rl", parameter=30, offset=0).image
    given, auto, naive = (
        deblur.restore(counts + 500, gaussian(1.5), method="rl", parameter=30, offset=o) for o in (500, "auto", 0)
    )
    np.testing.assert_allclose(given.image - 500, bare, atol=0.05)
    assert found(auto)["offset"] == pytest.approx(500, abs=15)
    assert rms(auto.image - 500 - bare) < 0.2 * rms(naive.image - 500 - bare)


@pytest.mark.parametrize(
    ("true", "wrong"), [(disk(3), disk(3.8)), (motion(9, 20), motion(12, 20)), (shake(15, 6), np.flip(shake(15, 6)))]
)
def test_a_psf_that_is_a_little_wrong_is_changed_and_the_result_can_be_repeated(true, wrong):
    truth, data = observe(grey(128), true, 0.004)
    result, literal = (deblur.restore(data, wrong, method=method) for method in ("auto", "learned"))
    assert gain(result.image, data, truth) > max(3, 3 + gain(literal.image, data, truth))
    assert "psf-changed" in found(result) and "PSF" in result.warnings[0]
    again = deblur.restore(data, result.psf, method=result.method, parameter=result.parameter)
    np.testing.assert_allclose(again.image, result.image, atol=1e-4)


def test_a_psf_that_is_too_narrow_is_said_and_kept():
    result = deblur.restore(observe(grey(128), disk(4), 0.004)[1], disk(3.2))
    assert found(result)["psf-narrow"] == pytest.approx(1.25, abs=0.06)
    np.testing.assert_allclose(result.psf, disk(3.2))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"offset": "dark"}, "offset"),
        ({"offset": np.nan}, "offset"),
        ({"offset": 1e300}, "offset"),
        ({"outliers": HITS}, "give a mask"),
    ],
)
def test_bad_settings_are_named(options, cause):
    with pytest.raises(deblur.DeblurError, match=cause):
        deblur.restore(DATA, PSF, **options)
