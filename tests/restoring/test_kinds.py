"""Kinds and axes, and what fluorescence, the deep sky and planets get."""

import json
from functools import cache

import numpy as np
import pytest
import tifffile
from helpers import colour, grey, observe
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal
from skies import deep_sky, star
from skimage import data

import deblur
from deblur import DeblurError, psf
from deblur.camera.kind import features
from deblur.cli import main
from deblur.pipeline.arrays import observe as observed
from deblur.settings import Settings


def kind(image):
    return observed(image, Settings())[1].kind


def blurred(scene, kernel):
    return signal.fftconvolve(np.pad(scene, [(k // 2,) * 2 for k in kernel.shape], "edge"), kernel, "valid")


def counts(light, seed=0):
    return (100 + np.random.default_rng(seed).poisson(light.clip(0))).astype("u2")


def decibels(image, before, truth):
    return 10 * np.log10(np.mean((before - truth) ** 2) / np.mean((image - truth) ** 2))


@cache
def network(side=160):
    """The zero crossings of a random field, in the left two thirds of a dark frame."""
    field = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(side, side)), 4)
    return 8 + 900 * np.exp(-((field / field.std() / 0.12) ** 2)) * (np.arange(side) < 2 * side // 3)


@cache
def globe():
    y, x = np.mgrid[-80:80, -80:80] / 45
    return 300 + 30000 * (1 - y**2 - x**2).clip(0) ** 0.3 * (1 + 0.15 * np.sin(14 * y))


@cache
def spots(depth=20):
    points = 6e4 * (np.random.default_rng(2).random((depth, 64, 64)) < 0.001)
    return ndimage.gaussian_filter(points, 0.6)


@pytest.mark.parametrize(
    ("expected", "image"),
    [
        ("photo", lambda: observe(colour(200), psf.disk(3), 0.01)[1]),
        ("photo", lambda: data.grass()),
        ("print", lambda: data.page()),
        ("fluorescence", lambda: counts(blurred(network(), psf.airy(4)))),
        ("deep-sky", lambda: deep_sky().frame),
        ("deep-sky", lambda: data.hubble_deep_field()[:400, :400].astype("u2")),
        ("planet", lambda: counts(blurred(globe(), psf.moffat(4, 2)))),
    ],
)
def test_the_kind_is_seen_in_the_pixels(expected, image):
    assert kind(image()) == expected


@given(st.floats(-20, 20), st.floats(-100, 100))
def test_the_features_hang_on_no_unit_or_offset(exponent, offset):
    planes = observe(grey(80), psf.disk(2), 0.01)[1][None]
    assert features((planes + offset) * 10**exponent) == pytest.approx(features(planes), abs=0.02)


def test_the_users_word_decides_and_is_recorded(tmp_path):
    image = observe(grey(64), psf.disk(2), 0.004)[1].astype("f4")
    tifffile.imwrite(tmp_path / "a.tif", np.stack([image] * 2), metadata=None)
    result = deblur.restore_file(tmp_path / "a.tif", tmp_path / "b.tif", "disk:2", kind=" Fluorescence", axes="tyx")
    assert (result.kind, result.method) == ("fluorescence", "rl-smooth") and "fluorescence" in result.verdict.summary
    again = deblur.restore_file(tmp_path / "a.tif", tmp_path / "c.tif", like=tmp_path / "b.tif")
    assert again.kind == "fluorescence" and deblur.read_image(tmp_path / "c.tif").axes == "TYX"
    np.testing.assert_allclose(again.image, result.image, atol=1e-5)


def test_a_named_method_still_tells_the_kind():
    assert deblur.restore(deep_sky().frame, star(3.2), method="gd", parameter=1).kind == "deep-sky"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kind": "nebula"}, "kind"),
        ({"axes": "YX"}, "do not fit the shape"),
        ({"axes": "YXZ"}, "not known"),
        ({"axes": "TTYX"}, "not known"),
        ({"axes": 3}, "not known"),
        ({"axes": "CYX", "channel_axis": 0}, "channel_axis"),
    ],
)
def test_a_kind_or_axes_that_do_not_fit_are_refused(options, cause):
    with pytest.raises(DeblurError, match=cause):
        deblur.restore(np.ones((3, 40, 40)), "disk:2", **options)


@pytest.mark.parametrize(
    ("blurred_axes", "stack"),
    [
        (3, lambda: counts(blurred(spots(), psf.gaussian([1.8, 1.4, 1.4])))),
        (2, lambda: counts(np.array([blurred(np.roll(network(), k, 0), psf.airy(4)) for k in range(8)]))),
        (2, lambda: counts(np.array([blurred(network(), psf.airy(4)) * 0.9**k for k in range(8)]))),
        (2, lambda: np.array([ndimage.gaussian_filter(grey(128), 1 + 0.2 * k) for k in range(8)])),
    ],
)
def test_an_axis_with_no_name_is_depth_only_on_evidence(blurred_axes, stack):
    assert len(observed(stack(), Settings())[1].axes.size) == blurred_axes
    assert [len(observed(stack(), Settings(axes=each))[1].axes.size) for each in ("TYX", "ZYX")] == [2, 3]


def test_dense_fluorescence_gets_sharper_over_a_quiet_ground_and_keeps_its_light():
    image, truth = counts(blurred(network(), psf.airy(4))), network() + 100
    result, ground = deblur.restore(image), np.s_[:, 130:]
    assert result.verdict.outcome == "improved" and decibels(result.image, image, truth) > 3
    assert result.image[ground].std() < 0.5 * image[ground].std()
    assert np.sum(result.image - 100) == pytest.approx(np.sum(image - 100.0), rel=0.02)
    assert result.verdict.resolution["after"] < result.verdict.resolution["before"]


def test_clipped_fluorescence_gains_no_light():
    image = counts(blurred(12 * network(), psf.airy(4))).clip(max=4095)
    assert np.mean(image == 4095) > 0.01
    assert deblur.restore(image, psf.airy(4), kind="fluorescence").image.sum() == pytest.approx(image.sum(), rel=0.02)


@pytest.mark.parametrize("depth", [3, 6, 12])
def test_a_stack_keeps_its_light_whatever_the_depth_of_its_psf(depth):
    lens = 1.3, 520, 1.515, 0.15, 0.4
    image = blurred(np.pad(spots(8), [(1, 1), (16, 16), (16, 16)]), psf.widefield(*lens, depth=12, width=4)) + 1
    restored = deblur.restore(image, psf.widefield(*lens, depth=depth, width=4), method="rl-smooth", parameter=15)
    assert restored.image.sum() == pytest.approx(image.sum(), rel=0.02)


def test_a_planets_psf_is_found_at_its_limb_and_leaves_no_ring():
    image = counts(blurred(globe(), psf.moffat(4, 2)))
    result, sky = deblur.restore(image), ndimage.maximum_filter(globe(), 7) == 300
    assert "limb" in result.reason and decibels(result.image, image, globe() + 100) > 5
    assert abs(result.image - 400)[sky].max() < 0.02 * 30000


def test_a_clean_stack_under_another_profile_is_not_overdone():
    truth = globe() * (1 + 0.2 * data.gravel()[:160, :160] / 255)
    image = ndimage.gaussian_filter(blurred(truth, psf.moffat(2, 1.6)), 1.2)
    result = deblur.restore(
        image + ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 8, image.shape), 0.8), kind="planet"
    )
    assert result.verdict.noise_gain <= 6 and decibels(result.image, image, truth) > 5


def test_a_dark_plain_is_not_taken_for_the_sky():
    rng = np.random.default_rng(0)
    plains = ndimage.gaussian_filter(rng.normal(size=(256, 256)), 25) > 0
    ground = (1 + 2 * ndimage.gaussian_filter(1.0 * plains, 1)) * (2 + data.gravel()[:256, :256] / 255)
    found = deblur.estimate_psf(counts(3000 * blurred(ground, psf.moffat(3, 3))), kind="planet")
    assert 1.8 < float(found.spec.partition(":")[2].split(",")[0]) < 4


def sky_in_colour(widths):
    return np.dstack([deep_sky(fwhm=width, hot=0, nebula=100).frame for width in widths])


def test_each_colour_of_a_sky_has_its_own_psf():
    from deblur.psf.geometry import fwhm

    result = deblur.restore(sky_in_colour(widths := (2.8, 3.4, 4.2)))
    np.testing.assert_allclose(list(map(fwhm, result.psf)), widths, rtol=0.08)


def test_each_plane_of_a_raw_sky_has_its_own_psf_and_the_run_repeats(tmp_path):
    from astropy.io import fits

    red, green, blue = np.moveaxis(sky_in_colour((2.4, 2.8, 3.4))[:160, :160], -1, 0)
    raw = np.block([[red[..., None, None], green[..., None, None]], [green[..., None, None], blue[..., None, None]]])
    fits.writeto(tmp_path / "a.fits", raw.swapaxes(1, 2).reshape(320, 320), fits.Header({"BAYERPAT": "RGGB"}))
    result = deblur.restore_file(tmp_path / "a.fits", tmp_path / "b.fits", tile=96)
    assert result.psf[0].max() > 1.5 * result.psf[3].max()
    assert result.image[::2, ::2].max() > 1.5 * np.sort(red, None)[-40]
    again = deblur.restore_file(tmp_path / "a.fits", tmp_path / "c.fits", like=tmp_path / "b.fits")
    np.testing.assert_allclose(again.image, result.image, rtol=1e-3)


def test_axes_overrule_a_file_that_names_them(tmp_path):
    stack = counts(np.stack([blurred(network(64), psf.airy(4))] * 6))
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "ZYX", "spacing": 0.3, "unit": "um"})
    result = deblur.restore_file(tmp_path / "a.tif", tmp_path / "b.tif", axes="TYX")
    with tifffile.TiffFile(tmp_path / "b.tif") as written:
        assert result.psf.ndim == 2 and written.series[0].axes == "TYX"


def test_methods_are_compared_on_a_sky_whose_colours_differ():
    rows = deblur.compare(sky_in_colour((2.8, 3.4, 4.2))[:160, :160], "auto", methods=["gd"], stops=["discrepancy"])
    assert "gd" in str(rows)


def test_a_stretch_is_found_and_undone(tmp_path):
    light = deep_sky(nebula=100, hot=0, level=50).frame - 200.0
    stretched = np.rint(65535 * np.arcsinh(light / light.max() * np.sinh(5)).clip(0) / 5).astype("u2")
    deblur.write_image(tmp_path / "a.png", stretched)
    assert "asinh:5" in deblur.restore_file(tmp_path / "a.png", tmp_path / "b.png").record()["encoding"]
    again = deblur.restore_file(tmp_path / "a.png", tmp_path / "c.png", like=tmp_path / "b.png")
    np.testing.assert_allclose(again.image.clip(0, 65535), deblur.read_image(tmp_path / "b.png").pixels, atol=40)


@pytest.mark.parametrize("fwhm", [1.5, 2, 3])
def test_a_narrow_star_stays_one_peak(fwhm):
    for offset in (0, 0), (0.3, 0.5):
        image = counts(np.pad(2e5 * star(fwhm, offset), 12) + 400)
        restored = deblur.restore(image, star(fwhm), method="stars").image
        assert np.sum((restored == ndimage.maximum_filter(restored, 3)) & (restored > 600)) == 1


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_the_skys_noise_does_not_grow_in_a_bare_array(correlation):
    sky = deep_sky(nebula=0, hot=0, count=25)
    image = ndimage.gaussian_filter(sky.frame.astype(float), correlation)
    restored = deblur.restore(image, ndimage.gaussian_filter(star(3.2), correlation)).image
    before, after = (np.median(abs(each - ndimage.median_filter(each, 9))) for each in (image, restored))
    assert after < before


def test_a_report_gives_a_paragraph_and_a_resolution_in_the_files_units(tmp_path, capsys):
    image = counts(blurred(network(), psf.airy(4)))
    deblur.write_image(tmp_path / "secret.ome.tif", deblur.Picture(image, "YX", {"spacing": {"Y": 0.05, "X": 0.05}}))
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "restore",
                f"{tmp_path}/secret.ome.tif",
                "-o",
                f"{tmp_path}/b.tif",
                "--report",
                f"{tmp_path}/r.png",
                "--json",
            ]
        )
    printed = capsys.readouterr()
    record = json.loads(printed.out)
    found, cutoff = record["verdict"]["resolution"], 0.05 * 4 / 1.22  # The lens passes no finer period.
    assert found["unit"] == "µm" and cutoff < found["before"] < 2 * cutoff
    assert record["methods"] in printed.err and "secret" not in record["methods"]
    assert all(words in record["methods"] for words in ("Richardson 1972", "Descloux", f"({record['parameter']:g})"))
