"""One score for blurs of every kind, and a table that a new proposer can join."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import likeness, observe
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

import deblur
from deblur import psf
from deblur.estimate import find, find_blur, posterior, score
from deblur.estimate.candidate import Candidate
from deblur.estimate.proposers import PROPOSERS, Proposer, Round
from deblur.estimate.search import Search
from deblur.observation import Axes, Observation
from deblur.settings import Settings

SCENE = data.camera()[40:320, 130:410] / 255
SHAKE = psf.shake(15, 6)


def observation(image, **facts):
    return Observation(image, Axes(image.shape, (0, 1)), **facts)


@pytest.fixture(scope="module")
def shaken():
    return Search(observation(observe(SCENE, SHAKE, 0.004)[1]), None, Settings(), ())


def test_the_true_kernel_beats_no_blur_and_wrong_ones(shaken):
    true, *wrong = (shaken.score(Candidate(each)) for each in (SHAKE, SHAKE[::-1, ::-1], SHAKE.T, psf.shake(25, 2)))
    assert true > 1.4 and true > max(wrong) and max(wrong[1:]) < 0


def test_a_field_of_one_kernel_has_that_kernels_evidence(shaken):
    sample = shaken.sample(single := Candidate(SHAKE))
    field = Candidate(psf.Field(np.broadcast_to(SHAKE, (2, 2, *SHAKE.shape))))
    assert np.hstack(sample.evidence(field)) == pytest.approx(np.hstack(sample.evidence(single)), abs=1e-3)


def test_every_feature_has_a_fitted_weight(shaken):
    assert shaken.features(Candidate(SHAKE)).keys() == score.FITTED["helps"].keys()


@pytest.mark.parametrize(("kernel", "consulted"), [(SHAKE, False), (psf.shake(25, 2), True)])
def test_dear_proposers_are_consulted_only_while_the_leader_is_in_doubt(kernel, consulted, shaken, monkeypatch):
    asked = []
    first = Proposer("first", lambda search: [Candidate(kernel, trails=1)], Round.UNIFORM, 8, "disk")
    dear = Proposer("dear", lambda search: asked.append(search) or [], Round.VARYING, 6, "disk")
    monkeypatch.setattr(find, "PROPOSERS", [first, dear])
    find_blur(shaken.observation, "disk", Settings())
    assert bool(asked) == consulted


def test_a_plainly_sharp_picture_is_answered_with_no_refinement_and_no_finalist(monkeypatch):
    monkeypatch.setattr(posterior, "refine", lambda *_: pytest.fail("a kernel was refined"))
    found = find_blur(observation(data.page() / 255), None, Settings())
    assert not found.blurred and found.sharp > 0.9 and found.finalists == ()


@pytest.mark.parametrize("kernel", [psf.shake(7, 1), psf.disk(2), psf.motion(6, 30)])
def test_a_small_blur_is_not_plainly_sharp(kernel):
    search = Search(observation(observe(SCENE[:160, :160], kernel, 0.004)[1]), None, Settings(), ())
    find.run(search)
    assert not search.is_sharp


def test_stated_optics_end_the_search_unless_a_model_is_named():
    scene = observation(observe(SCENE[:130, :130], psf.disk(3), 0.004)[1], stated=(psf.load("airy:3"),), kind="other")
    stated, fitted = (find_blur(scene, model, Settings()) for model in (None, "disk"))
    assert (stated.proposer, stated.chance, stated.psfs) == ("optics", None, scene.stated)
    assert fitted.proposer == "disk" and likeness(fitted.psfs[0].kernel, psf.disk(3)) > 0.99


def test_the_example_proposer_joins_with_one_line_and_wins_only_where_it_is_right(monkeypatch):
    example = runpy.run_path(Path(__file__).parents[2] / "examples/proposer.py")
    monkeypatch.setattr(find, "PROPOSERS", [*(row for row in PROPOSERS if row.name != "shake"), example["ROW"]])
    image = np.random.default_rng(0).normal((SCENE[:200, :200] + SCENE[8:208, 6:206]) / 2, 0.004)
    true = np.zeros((9, 7))
    true[0, 0] = true[-1, -1] = 0.5
    found = find_blur(observation(image), None, Settings(region=np.s_[:, :]))
    assert found.proposer == "double exposure" and likeness(found.psfs[0].kernel, true) > 0.97
    assert not find_blur(observation(SCENE[:100, :100]), None, Settings()).blurred


def test_a_barcode_is_sharp():
    bars = np.tile(np.repeat(np.random.default_rng(1).integers(0, 2, 36), 3), (60, 1))
    assert deblur.estimate_psf(255 * np.pad(bars, 12, constant_values=1).astype("u1")).outcome == "sharp"


def test_a_crisp_logo_is_sharp():
    pen = ImageDraw.Draw(logo := Image.new("L", (1040, 1040), 255))
    pen.rounded_rectangle((150, 220, 880, 840), 200, 60)
    pen.ellipse((350, 350, 700, 700), 255)
    assert deblur.estimate_psf(np.asarray(logo.reduce(4)), varying=True).outcome == "sharp"


def test_a_sharp_picture_from_imagej_is_sharp(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", data.coins()[60:190, 100:230], imagej=True)
    assert deblur.restore_file(tmp_path / "a.tif", tmp_path / "b.tif").verdict.outcome == "sharp"


def test_the_middle_frame_of_a_series_gives_its_model():
    frames = np.array([ndimage.convolve(SCENE[k : k + 130, :130], psf.disk(3)) for k in range(3)])
    found = find_blur(Observation(frames, Axes(frames.shape, (1, 2))), "disk", Settings())
    assert likeness(found.psfs[0].kernel, psf.disk(3)) > 0.99
