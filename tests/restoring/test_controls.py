"""Amount, grain, a parameter alone, windows and the preview sheet."""

import numpy as np
import pytest
from helpers import colour, grey, observe, rms
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, signal

import deblur
from deblur.files import overview, preview
from deblur.pipeline.arrays import observe as observed
from deblur.pipeline.execute import window
from deblur.pipeline.planning import complete
from deblur.settings import Settings

PSF = deblur.psf.disk(2)
TRUTH, DATA = observe(grey(64), PSF, 0.01)
FIXED = {"learned": 0.01, "tv": 1e-3, "rl": 10, "rl-fast": 8, "cgls": 5, "gd": 10, "sgd": 5, "tikhonov": 0.02}
FIXED |= {"tsvd": 900, "stars": 1e-3}


def window_of(data, box, frame=0, **settings):
    plan, observation = observed(data, Settings(PSF, **settings))
    plan, samples = complete(plan, observation)
    return window(plan, observation, samples, box, frame=frame)[1]


def steepness(image):
    return rms(np.diff(image))


@pytest.mark.parametrize("method", FIXED)
def test_amounts_lead_from_the_input_through_the_result_to_steeper_edges(method):
    mix = window_of(DATA, np.s_[0:60, 0:60], method=method, parameter=FIXED[method])
    none, half, full, more = (mix(amount, 0) for amount in (0, 0.5, 1, 1.6))
    np.testing.assert_array_equal(none, DATA)
    np.testing.assert_array_equal(full, deblur.restore(DATA, PSF, method=method, parameter=FIXED[method]).image)
    np.testing.assert_allclose(half, (DATA + full) / 2, atol=1e-12)
    assert steepness(more) > 1.05 * steepness(full)
    assert (ndimage.minimum_filter(full, 3) <= more).all() and (more <= ndimage.maximum_filter(full, 3)).all()


def test_grain_is_what_the_result_leaves_of_the_data():
    plain, grainy = (deblur.restore(DATA, PSF, method="cgls", parameter=6, grain=share).image for share in (0, 0.5))
    left = DATA[2:-2, 2:-2] - signal.convolve(plain, PSF, "valid")
    np.testing.assert_allclose((grainy - plain)[2:-2, 2:-2], 0.5 * left, atol=1e-5)


@given(st.floats(0, 2), st.floats(0, 1), st.sampled_from([1e-3, 1, 4096]))
def test_a_look_depends_on_neither_units_nor_tiles(amount, grain, unit):
    options = {"method": "gd", "parameter": 3, "amount": amount, "grain": grain}
    tiled = deblur.restore(unit * DATA, PSF, tile=32, **options).image
    np.testing.assert_allclose(tiled / unit, deblur.restore(DATA, PSF, **options).image, atol=1e-4)


def test_a_look_leaves_what_is_outside_a_part_and_fits_a_full_convolution():
    image = deblur.restore(DATA, PSF, method="tv", only=np.s_[:, :30], amount=1.5, grain=1).image
    np.testing.assert_array_equal(image[:, 30:], DATA[:, 30:])
    assert rms(image[:, :20] - DATA[:, :20]) > 0.02
    none = deblur.restore(DATA, PSF, method="cgls", parameter=2, boundary="full", amount=0).image
    np.testing.assert_array_equal(none, DATA[2:-2, 2:-2])


@pytest.mark.parametrize("bad", [{"amount": -0.1}, {"amount": 50}, {"amount": np.nan}, {"grain": 1.1}, {"grain": "a"}])
def test_a_look_out_of_range_is_refused(bad):
    with pytest.raises(deblur.DeblurError, match=f"the {next(iter(bad))} is .*from 0 to"):
        deblur.restore(DATA, PSF, **bad)


def test_a_parameter_alone_adjusts_the_method_that_auto_takes():
    alone = deblur.restore(DATA, PSF, parameter=0.03)
    assert (alone.method, alone.parameter, alone.rule) == ("judged", 0.03, "fixed")
    np.testing.assert_array_equal(alone.image, deblur.restore(DATA, PSF, method="judged", parameter=0.03).image)


@pytest.mark.parametrize("method", ["gd", "cgls"])
def test_a_window_of_any_box_is_that_part_of_the_whole(method):
    data = np.stack([observe(grey(120), PSF, 0.01, seed)[1] for seed in range(5)])
    values = window_of(data, np.s_[45:70, 3:41], frame=3, method=method, parameter=4)(1, 0)
    whole = deblur.restore(data, PSF, method=method, parameter=4).image
    np.testing.assert_allclose(values[0], whole[3, 45:70, 3:41], atol=1e-5)


@pytest.fixture
def rows(monkeypatch):
    """What goes onto each sheet."""
    seen, sheet = [], preview._sheet
    monkeypatch.setattr(
        preview, "_sheet", lambda text, rows, *more: (seen.extend(rows * bool(text)), sheet(text, rows, *more))[1]
    )
    return seen


def photograph(path, scene):
    deblur.write_image(path, deblur.Picture(np.rint(255 * scene.clip(0, 1)).astype("u1"), "", {"transfer": "srgb"}))
    return path


def options_of(label):
    flags = dict(zip(label.split()[::2], label.split()[1::2], strict=True))
    return {flag[2:]: value if flag == "--psf" else float(value) for flag, value in flags.items()}


def test_each_panel_is_what_its_flags_give(tmp_path, rows):
    source, crop = photograph(tmp_path / "in.png", observe(colour(72), PSF, 0.005)[1]), np.s_[10:42, 20:52]
    result = deblur.restore_file(source, None, "disk:2", preview=tmp_path / "sheet.png", crop=crop)
    assert result.image is None and sorted(path.name for path in tmp_path.iterdir()) == ["in.png", "sheet.png"]
    (row,) = rows
    assert row.title == "--crop 20,10,32,32" and len(row.panels) == 5
    for label, panel in zip(row.labels, row.panels, strict=True):
        options = {"amount": 0} if label == "the input" else options_of(label)
        deblur.restore_file(source, tmp_path / "out.png", "disk:2", overwrite=True, **options)
        whole = np.asarray(Image.open(tmp_path / "out.png"), int)
        assert abs(np.asarray(panel)[::8, ::8] - whole[crop]).max() <= 1
    assert Image.open(tmp_path / "sheet.png").width > 5 * 256


@pytest.mark.parametrize("sheet", ["sheet.png", "sheet.jpg", "sheet.webp", "sheet.tif"])
def test_the_run_after_a_preview_takes_its_plan_and_does_not_search(tmp_path, monkeypatch, sheet):
    source = photograph(tmp_path / "in.png", observe(grey(110), deblur.psf.disk(3), 0.003)[1])
    deblur.restore_file(source, tmp_path / "first.png", "auto:disk", amount=0.5, preview=tmp_path / sheet)
    monkeypatch.delattr("deblur.estimate.find.Search")
    assert deblur.restore_file(source, tmp_path / "second.png", like=tmp_path / sheet).parameter
    np.testing.assert_array_equal(*(Image.open(tmp_path / name) for name in ("first.png", "second.png")))


@pytest.mark.parametrize("work", [10**6, 10**4])
def test_the_overview_marks_the_part_that_is_changed(tmp_path, monkeypatch, work):
    monkeypatch.setattr(overview, "_WORK", work)
    source = photograph(tmp_path / "in.png", observe(colour(132), PSF, 0.005)[1])
    deblur.restore_file(source, None, "disk:2", only=np.s_[:, :50], preview=tmp_path / "sheet.png")
    red, _, blue = np.moveaxis(np.asarray(Image.open(tmp_path / "sheet.png"), int), -1, 0)
    orange = (red - blue)[272:400, 8:136]  # under the frame, which is 128 pixels high
    assert orange[:, :35].mean() > 30 and not orange[:, 90:].any()


def test_a_psf_in_doubt_is_shown_beside_its_rivals(tmp_path, rows):
    result = deblur.restore_file(photograph(tmp_path / "in.png", grey(96)), None, preview=tmp_path / "sheet.jpg")
    assert result.verdict.outcome != "improved"
    specs = [options_of(row.labels[2])["psf"] for row in rows[1:]]
    assert {spec.partition(":")[0] for spec in specs} == {"gaussian", "disk", "motion"}


def test_a_stack_is_previewed_as_a_small_volume_for_each_channel(tmp_path, rows):
    spots = 900.0 * (np.random.default_rng(0).random((2, 12, 40, 40)) < 0.004)
    stack = 10 + ndimage.gaussian_filter(spots, (0, 1, 1, 1))
    deblur.write_image(tmp_path / "in.tif", deblur.Picture(stack.astype("f4"), "CZYX"))
    deblur.restore_file(
        tmp_path / "in.tif", tmp_path / "out.tif", "gaussian:1,1,1", parameter=5, preview=tmp_path / "sheet.png"
    )
    assert [row.title for row in rows] == [f"--crop 0,0,40,40, channel {k}, from above and from the side" for k in "12"]
    assert rows[0].panels[0].size == (6 * 40, 6 * (40 + 2 + 2 * 12))
    assert (tmp_path / "out.tif").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to write"),
        ({"preview": "in.png"}, "is an input"),
        ({"preview": "sheet.txt"}, "ends in one of"),
        ({"preview": "sheet.png", "crop": np.s_[500:600, 0:9]}, "crop is not a part"),
        ({"preview": "sheet.png", "report": "page.png"}, "report is of a whole run"),
        ({"target": "out.png", "crop": np.s_[:9, :9]}, "give --preview"),
    ],
)
def test_a_bad_preview_gets_one_line_and_leaves_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    photograph("in.png", DATA)
    with pytest.raises(deblur.DeblurError, match=message):
        deblur.restore_file("in.png", **{"target": None} | arguments, psf=PSF, method="gd", parameter=1)
    assert [path.name for path in tmp_path.iterdir()] == ["in.png"]
