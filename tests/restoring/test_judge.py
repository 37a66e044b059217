"""The judge, the direct network and the focus, on the shipped weights."""

import io
import re

import numpy as np
import pytest
from helpers import gain, observe, psnr, rms
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data

import deblur
from deblur import DeblurError
from deblur.cli import main
from deblur.estimate import sharpening
from deblur.networks import graphs
from deblur.networks.encoding import Encoding
from deblur.networks.scale import Scale
from deblur.pipeline.evidence import ring_depth
from deblur.pipeline.subjects import largest_face
from deblur.psf import disk, gaussian, shake

SCENE = (data.coffee()[60:220, 200:380] / 255) ** 2.2
TRUTH, SOFT = observe(SCENE, disk(3), 0.002)


def shown(light):
    return light.clip(0, 1) ** (1 / 2.2)


def gained(image, blurred, truth, part=...):
    return gain(*(shown(each)[part] for each in (image, blurred, truth)))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.floats(1e-6, 1e6), st.floats(-10, 10))
def test_a_change_of_encoded_values_is_one_of_light(seed, unit, offset):
    before, after = unit * (np.random.default_rng(seed).uniform(-0.1, 3, (2, 50)) + offset)
    encoding = Encoding(unit * offset, unit * (offset + 1))
    values = encoding.encode(before)
    difference = encoding.difference(values, encoding.encode(after) - values, before.dtype)
    np.testing.assert_allclose(difference / unit, (after - before) / unit, atol=1e-5)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 3), st.integers(0, 40), st.integers(0, 40), st.sampled_from([1, 3, 4]))
def test_a_window_is_reduced_as_its_frame_is(zoom, top, left, planes):
    frame = np.random.default_rng(0).random((planes, 120, 110), "f4")
    whole, part = Scale(zoom, frame.shape[1:]), Scale(zoom, (70, 60), (top, left))
    window = np.s_[:, top : top + 70, left : left + 60]
    ours, theirs = part.enlarged(part.reduced(frame[window]), planes), whole.enlarged(whole.reduced(frame), planes)
    np.testing.assert_allclose(ours[:, 12:-12, 12:-12], theirs[window][:, 12:-12, 12:-12], atol=1e-5)


def test_the_right_psf_loses_little_to_the_judge():
    judged, own = (deblur.restore(SOFT, disk(3), method=method) for method in ("auto", "learned"))
    assert gained(judged.image, SOFT, TRUTH) > gained(own.image, SOFT, TRUTH) - 0.15
    assert (judged.method, judged.verdict.outcome, judged.warnings) == ("judged", "improved", ())
    assert own.verdict.gain is None and judged.verdict.gain > 1


def test_a_phones_halos_are_not_sharpened_again(monkeypatch):
    tones = ndimage.gaussian_filter(shown(SOFT), (0.5, 0.5, 0))
    tones += 1.1 * (tones - ndimage.gaussian_filter(tones, (1.5, 1.5, 0)))
    Image.fromarray(np.rint(255 * tones.clip(0, 1)).astype("u1")).save(file := io.BytesIO(), "JPEG", quality=92)
    light = (np.asarray(Image.open(file)) / 255) ** 2.2
    results = []
    for amount in 0, 0.8:
        monkeypatch.setattr(sharpening, "amount_in", lambda *_, amount=amount: amount)
        results.append(deblur.restore(light, disk(3), method="judged"))
    assert [any(each.code == "sharpening" for each in run.findings) for run in results] == [False, True]
    assert gained(results[1].image, results[0].image, TRUTH) > 0.5


def test_sharpening_is_an_unsharp_mask_and_is_not_found_under_white_noise():
    psf = sharpening.sharpened(np.ones((1, 1)), 0.6)
    passed = np.cos(0.2 * np.pi * np.arange(-4, 5)) @ psf.sum(0)
    assert passed == pytest.approx(1.6 - 0.6 * np.exp(-2 * (0.1 * np.pi * sharpening.HALO) ** 2), abs=0.005)
    assert sharpening.amount_in(np.moveaxis(SOFT, -1, 0), disk(3), 1.0) == 0


def test_a_wrong_psf_is_taken_back_unless_the_method_is_named():
    judged, own = (deblur.restore(SOFT, shake(19, 3), method=method) for method in ("auto", "learned"))
    assert gained(own.image, SOFT, TRUTH) < -2 and gained(judged.image, SOFT, TRUTH) > -0.5
    assert "PSF does not seem to fit" in " ".join(judged.warnings)


def test_a_part_that_was_never_blurred_stays_and_the_rest_is_mended():
    image = np.hstack([SOFT[:, :87], TRUTH[:, 87:]])
    result = deblur.restore(image, disk(3), method="judged")
    assert gained(result.image, image, TRUTH, np.s_[:, :65]) > 2
    assert psnr(shown(result.image)[:, 110:], shown(TRUTH)[:, 110:]) > 33


def test_a_burnt_in_caption_is_no_row_of_lamps_and_is_kept():
    picture = Image.fromarray(np.rint(255 * SOFT[..., 1].clip(0, 1) ** 0.5).astype("u1"))
    ImageDraw.Draw(picture).text((30, 125), "12:30 CAM 2", 255, stroke_width=1, stroke_fill=0)
    pixels, caption = np.asarray(picture), np.s_[125:140, 30:90]
    result = deblur.restore(pixels, disk(3))
    assert "lamps" not in {finding.code for finding in result.findings}
    own = deblur.restore(pixels, disk(3), method="learned")
    assert rms((result.image - pixels)[caption]) < 0.3 * rms((own.image - pixels)[caption])


@pytest.mark.parametrize(("psf", "method"), [(disk(3), "judged"), (disk(3), "blended"), ("auto", "direct")])
def test_what_was_used_repeats_the_result_in_any_units_and_from_the_record(psf, method, tmp_path):
    part = SOFT[:96, :96]
    first = deblur.restore(part, psf, method=method)
    again = deblur.restore(part, first.psf, method=first.method, parameter=first.parameter)
    np.testing.assert_allclose(again.image, first.image, atol=1e-5)
    assert first.method == method and gained(first.image, part, TRUTH[:96, :96]) > 0.5
    assert psnr(deblur.restore(1024 * part, psf, method=method).image / 1024, first.image + 1e-9) > 70
    np.save(tmp_path / "a.npy", part)
    stored = deblur.restore_file(tmp_path / "a.npy", tmp_path / "b.npy", psf, method=method, focus="auto")
    repeat = deblur.restore_file(tmp_path / "a.npy", tmp_path / "c.npy", like=tmp_path / "b.npy")
    np.testing.assert_allclose(repeat.image, stored.image, atol=1e-5)
    assert repeat.verdict.summary == stored.verdict.summary


@pytest.mark.parametrize("zoom", [1, 2])
def test_the_direct_network_leaves_no_seam(zoom):
    image = np.tile(SOFT[:100], (1, 3, 1))
    whole, tiled = (deblur.restore(image, method="direct", parameter=zoom, tile=tile).image for tile in (None, 180))
    assert psnr(whole, image) < 50 < psnr(tiled, whole + 1e-9)


def test_print_that_is_blurred_past_reading_gains_no_letters():
    """Two texts of one weight stay as alike as they were, and neither gains the fine detail of letters."""
    pages = []
    for text in "nouns uno", "sunno nus":
        page = Image.new("L", (96, 64), 230)
        ImageDraw.Draw(page).text((18, 24), text, 20, ImageFont.load_default(12))
        pages.append(observe(np.pad(np.asarray(page) / 255, 14, "edge"), gaussian(4), 0.002))
    (truth, blurred), (other, second) = pages
    restored, another = (deblur.restore(each, method="direct").image for each in (blurred, second))
    assert rms(restored - another) < 0.2 * rms(truth - other)
    assert rms(ndimage.laplace(restored)) < 0.1 * rms(ndimage.laplace(truth))


def test_the_focus_says_which_depths_are_mended():
    truth = np.dstack([(data.gravel()[:160, :384] / 255) ** 2.2] * 3)
    thirds = np.split(truth, 3, 1)
    image = np.hstack([ndimage.gaussian_filter(each, (s, s, 0)) for each, s in zip(thirds, (0, 1.2, 5), strict=True)])
    sharp, near, far = (np.s_[:, at + 30 : at + 98] for at in (0, 128, 256))
    results = (deblur.restore(image, method="direct", focus=focus).image for focus in ("auto", (80, 192), "all"))
    subject, pointed, everything = ([rms((each - image)[part]) for part in (sharp, near, far)] for each in results)
    assert max(subject) < 0.2 * pointed[1] and max(pointed[0], pointed[2]) < 0.3 * pointed[1]
    assert everything[2] > 3 * pointed[2] and everything[1] > 0.5 * pointed[1]


def test_a_soft_face_is_found_and_bricks_are_none():
    picture = np.moveaxis(ndimage.gaussian_filter(data.astronaut() / 255, (2, 2, 0)), -1, 0)
    rows, columns = largest_face(picture)
    assert rows.start < 100 and rows.stop > 145 and columns.start < 205 and columns.stop > 245  # the eyes and mouth
    assert rows.stop - rows.start < 130
    assert largest_face(data.brick() / 255 * np.reshape([1.3, 0.9, 0.7], (3, 1, 1))) is None


def test_a_soft_face_is_mended_and_the_sharp_rest_is_left():
    truth = (data.astronaut()[:300, 70:370] / 255) ** 2.2
    cover = (np.hypot(*(np.indices((300, 300)) - [[[120]], [[155]]])) < 105)[..., None]
    image = np.random.default_rng(0).normal(np.where(cover, ndimage.convolve(truth, disk(3)[..., None]), truth), 0.002)
    result = deblur.restore(image)
    assert gained(result.image, image, truth, np.s_[70:170, 110:200]) > 2 and "missed focus" in result.verdict.summary
    assert psnr(shown(result.image)[255:], shown(image)[255:] + 1e-9) > 40
    again = deblur.restore(image, result.psf, method=result.method, parameter=result.parameter)
    np.testing.assert_allclose(again.image, result.image, atol=1e-5)


def test_sharp_specks_are_outliers_only_where_the_psf_fits():
    image = np.hstack([SOFT[:, :87], TRUTH[:, 87:]])
    image[20:140:20, [30, 140]] = 0.9
    restored = deblur.restore(image, disk(3), method="judged").image
    assert rms((restored - TRUTH)[20:140:20, 30]) < 0.1 and np.median(restored[20:140:20, 140]) > 0.8


@pytest.mark.parametrize(
    ("image", "options", "words"),
    [
        (SOFT, {"focus": (500, 3)}, "outside the 174 × 154 picture"),
        (SOFT, {"focus": (-1, 3)}, "outside"),
        (SOFT, {"focus": "face"}, "no place"),
        (SOFT, {"focus": (1.5, 3)}, "no place"),
        (SOFT, {"focus": "all", "method": "tv"}, "only the methods"),
        (np.ones((8, 64, 64)), {"focus": "all"}, "this is a stack"),
        (np.ones((8, 64, 64)), {"focus": "all", "axes": "ZYX"}, "not one flat picture"),
        (np.ones((8, 64, 64)), {"focus": "all", "psf": "disk:2"}, "a stack"),
        (SOFT, {"method": "direct", "psf": "disk:2"}, "takes no PSF"),
        (SOFT, {"method": "direct", "stop": "gcv"}, "no path"),
        (SOFT, {"method": "direct", "step": 1}, "no option 'step'"),
        (SOFT, {"method": "direct", "parameter": 0}, "how many times"),
        (SOFT, {"method": "judged", "psf": "disk:2", "boundary": "full"}, "flat picture under a PSF"),
    ],
)
def test_what_cannot_be_honoured_is_refused(image, options, words):
    with pytest.raises(DeblurError, match=words):
        deblur.restore(image, **options)


def test_no_network_sees_a_measurement(tmp_path, monkeypatch):
    for name in "direct", "judge":  # The denoiser sees only kernels.
        monkeypatch.setattr(graphs, name, lambda *_, name=name: pytest.fail(f"{name} ran"))
    deblur.write_image(tmp_path / "a.ome.tif", deblur.Picture(SOFT[:80, :80, 1].astype("f4"), "YX"))
    for psf in "auto:disk", "disk:3":
        result = deblur.restore_file(tmp_path / "a.ome.tif", tmp_path / "b.tif", psf, overwrite=True)
        assert result.verdict.gain is None and result.method not in ("judged", "blended", "direct", "learned")


def codes(result):
    return {finding.code for finding in result.verdict.findings}


@pytest.mark.parametrize(
    ("method", "parameter", "code"), [("tikhonov", 1e-7, "noise"), ("tv", 1.0, "little-gain"), ("tv", 2e-4, None)]
)
def test_the_verdict_of_a_named_method_is_about_its_result(method, parameter, code):
    truth, blurred = TRUTH[:112, :112, 0], SOFT[:112, :112, 0]
    result = deblur.restore(blurred, "auto:disk", method=method, parameter=parameter)
    assert (result.verdict.outcome == "improved") == (gain(result.image, blurred, truth) > 0.5) == (code is None)
    assert code is None or code in codes(result)


def test_sharper_steps_in_a_noisy_signal_are_no_little_gain():
    truth, blurred = observe(np.repeat([0.0, 1, 0.3, 0.8, 0.1], 80), gaussian(3).sum(0), 0.03)
    result = deblur.restore(blurred, gaussian(3).sum(0), method="tv")
    assert gain(result.image, blurred, truth) > 3 and "little-gain" not in codes(result)


def stars():
    scene, rng = np.zeros((96, 96)), np.random.default_rng(0)
    scene[tuple(rng.integers(12, 84, (2, 8)))] = 4e4
    return rng.normal(100 + np.dstack([ndimage.gaussian_filter(scene, 2)] * 3), 2)


def test_rings_in_one_colour_are_reported():
    assert deblur.restore(stars(), gaussian(2), method="rl").verdict.findings == ()
    planes = np.moveaxis(stars(), -1, 0)
    sharpened = planes.copy()
    sharpened[2] += 2 * (planes[2] - ndimage.gaussian_filter(planes[2], 3))
    assert ring_depth(planes, planes, 2) == 0 and ring_depth(planes, sharpened, 2) > 20
    ringing = deblur.restore(stars(), gaussian(2), method="tikhonov", parameter=0.01)
    assert ringing.verdict.outcome == "unsure" and codes(ringing) & {"rings", "psf-misfit"}


def test_the_first_line_is_plain_and_the_advice_comes_to_an_end(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    deblur.write_image("a.png", np.rint(255 * shown(TRUTH[:96, :96])).astype("u1"))
    job, seen = ["restore", "a.png", "-o", "b.png", "--grain", "0.3", "--psf", "disk:4"], []
    while job:
        assert job not in seen and "--grain" in job
        seen.append(job)
        with pytest.raises(SystemExit, match="0"):
            main(job)
        said = capsys.readouterr().err
        assert not re.search("PSF|misfit|free form", said.splitlines()[0]) and said.count("try: ") <= 1
        job = said.partition("try: deblur ")[2].split()
    assert 1 < len(seen) <= 4
