"""Star fields, from the frame alone, against the stars that were drawn into them."""

import numpy as np
import pytest
from astropy.io import fits
from helpers import grey, likeness, observe
from hypothesis import given, settings
from hypothesis import strategies as st
from skies import deep_sky, diffuse_gain, photometry, star

import deblur
from deblur.estimate.proposers import stars
from deblur.psf.geometry import fwhm


@pytest.fixture(scope="module")
def sky():
    return deep_sky(176, count=36)


@pytest.fixture(scope="module")
def restored(sky, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sky")
    fits.writeto(folder / "in.fits", sky.frame)
    return deblur.restore_file(folder / "in.fits", folder / "out.fits"), *fits.getdata(folder / "out.fits", header=True)


def test_a_frame_gives_its_own_psf(sky, restored):
    result, _, _ = restored
    assert (result.method, result.verdict.outcome) == ("stars", "improved")
    assert likeness(result.psf, sky.psf) > 0.998
    assert "stars (FWHM 3." in result.reason


def test_stars_shrink_and_keep_their_flux_with_no_ring(sky, restored):
    (_, _, before), (flux, ring, after) = (photometry(image, sky) for image in (sky.frame, restored[1]))
    assert np.median(abs(flux - 1)) < 0.03
    assert ring.min() > -3
    assert np.median(after / before) < 0.6


def test_the_nebula_comes_nearer_the_truth(sky, restored):
    assert diffuse_gain(restored[1], sky) > 2.5


@pytest.mark.parametrize("stop", ["gcv", "whiteness", "discrepancy"])
def test_other_rules_suit_the_diffuse_layer_too(sky, stop):
    assert diffuse_gain(deblur.restore(sky.frame, sky.psf, method="stars", stop=stop).image, sky) > 2


def test_history_names_the_method_and_the_psf(restored):
    history = "".join(restored[2]["HISTORY"])
    assert "stars" in history
    assert "FWHM" in history


@pytest.mark.parametrize("width", [1.8, 2.6])
def test_the_user_chooses_how_narrow_stars_become(width):
    frame = np.random.default_rng(0).poisson(300 + 2e5 * np.pad(star(4), 12))
    image = deblur.restore(frame, star(4), method="stars", star_fwhm=width).image
    assert fwhm(image[22:39, 22:39] - 300) == pytest.approx(width, abs=0.3)


@pytest.mark.parametrize(("dtype", "written"), [(None, "float32"), ("uint16", "uint16")])
def test_light_that_integers_would_clip_is_kept_in_floats(dtype, written, tmp_path):
    frame = np.random.default_rng(0).poisson(300 + 8e5 * np.pad(star(4), 12))
    fits.writeto(tmp_path / "a.fits", frame.astype("u2"))
    result = deblur.restore_file(tmp_path / "a.fits", tmp_path / "b.fits", star(4), dtype=dtype)
    image = fits.getdata(tmp_path / "b.fits")
    assert image.dtype.name == written
    assert any(finding.code == "floats" for finding in result.findings) == (dtype is None)
    if dtype is None:
        assert image.max() > 65535
        assert image.sum() == pytest.approx(frame.sum(), rel=0.01)


def measure(frame, may_vary=False, expected=False):
    lines = [np.linspace(0, 1, n) for n in frame.shape] if may_vary else None
    return stars.measure(frame.astype("f4"), frame >= 65535, lines, expected)


@settings(max_examples=6)
@given(st.floats(2.2, 5), st.integers(0, 99))
def test_the_measured_width_is_the_true_one(width, seed):
    sky = deep_sky(200, width, 40, seed=seed)
    found = measure(sky.frame, expected=True)
    assert found.fwhm == pytest.approx(fwhm(sky.psf), abs=0.15)  # Sampling matters most near 2.4 pixels.


@pytest.mark.parametrize("width", [2.2, 3.5, 4.5])
def test_a_star_field_is_recognised_unasked(width):
    assert measure(deep_sky(200, width, 40).frame).is_field


def test_saturated_stars_do_not_widen_the_psf():
    sky = deep_sky(200, count=40, hot=0)
    found = measure((sky.frame * 6.0).clip(0, 65535))
    assert found.fwhm == pytest.approx(fwhm(sky.psf), rel=0.04)


@pytest.mark.parametrize("tilt", [0, 0.7])
def test_the_psf_is_a_field_only_when_the_stars_differ(tilt):
    found = measure(deep_sky(300, count=90, tilt=tilt).frame, may_vary=True).psf
    assert isinstance(found, deblur.psf.Field) == bool(tilt)
    if tilt:
        assert likeness(found.psfs[2, 0], star(3.2)) > 0.995
        assert likeness(found.psfs[2, -1], star(3.2, stretch=1.7)) > 0.995


def test_a_photograph_is_no_star_field():
    assert not measure(observe(grey(170), deblur.psf.gaussian(1.5), 0.005)[1]).is_field


def test_too_few_stars_are_counted_in_the_refusal():
    frame = np.random.default_rng(0).poisson(300 + 2e5 * np.pad(star(3), 30))
    with pytest.raises(deblur.DeblurError, match=r"too few stars.*: 1,.*takes 5.*--region"):
        deblur.restore(frame, "stars")
    assert likeness(deblur.restore(frame, "stars", region=np.s_[20:78, 20:78]).psf, star(3)) > 0.998


def test_a_cube_of_psfs_gives_one_to_each_band_of_a_sky_cube(tmp_path):
    kernels = np.array([star(width) for width in (3, 3.5, 4, 4.5)])
    cube = np.random.default_rng(0).poisson(300 + 2e5 * np.pad(kernels, [(0, 0), (8, 8), (8, 8)])).astype("f4")
    fits.writeto(tmp_path / "in.fits", cube, fits.Header({"PIXSCALE": 0.2}))
    fits.writeto(tmp_path / "psf.fits", kernels)
    image = deblur.restore_file(
        tmp_path / "in.fits", tmp_path / "out.fits", tmp_path / "psf.fits", method="stars"
    ).image
    for plane, kernel, restored in zip(cube, kernels, image, strict=True):
        alone = deblur.restore(plane, kernel, method="stars").image
        assert abs(restored - alone).max() < 0.01 * alone.max()
