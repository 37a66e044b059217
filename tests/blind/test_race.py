"""What the judge makes of a PSF that the search doubts, and of lamps."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import gain, likeness, observe
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, optimize
from skimage import data
from skimage.registration import phase_cross_correlation

import deblur
from deblur import psf
from deblur.estimate import Estimate, sharpening
from deblur.estimate.candidate import Candidate
from deblur.psf.geometry import centroid, on_median

SCENE = (data.coffee()[60:240, 200:400] / 255) ** 2.2
SHAKE = psf.shake(15, 6)


def doubted(kernel, chance=0.2):
    return Estimate((psf.load(kernel),), "shake", chance=chance)


def raced(monkeypatch, image, finalist, **options):
    found = replace(finalist.without_blur(0), finalists=(finalist,))
    monkeypatch.setattr("deblur.pipeline.planning.find_blur", lambda *_: found)
    return deblur.restore(image, kind="photo", **options)


def gained(image, blurred, truth):
    return gain(*(each.clip(0, 1) ** (1 / 2.2) for each in (image, blurred, truth)))


def night():
    light = 0.1 * SCENE
    for k, (y, x) in enumerate([(40, 50), (60, 150), (110, 100), (140, 40)]):
        light[y : y + 3, x : x + 3] = 20 + 10 * k
    return [each.clip(0, 1) for each in observe(light, SHAKE, 0.0005)]


@given(st.integers(0, 99), st.integers(5, 30), st.integers(5, 30))
def test_a_kernel_is_moved_whole_to_its_geometric_median(seed, rows, columns):
    kernel = np.random.default_rng(seed).random((rows, columns)) ** 40
    moved = on_median(kernel / kernel.sum())
    places = np.moveaxis(np.indices(moved.shape), 0, -1) - np.array(moved.shape) // 2

    def cost(point):
        return np.sum(moved * np.sqrt(((places - point) ** 2).sum(-1) + 1))

    assert moved.sum() == pytest.approx(1)
    assert min(map(cost, np.mgrid[-2:3, -2:3].reshape(2, -1).T / 4)) < optimize.minimize(cost, [0, 0]).fun + 0.05


@given(st.integers(0, 99), st.floats(9, 20), st.sampled_from([2, 2**1.5]))
def test_a_coarse_sketch_is_the_same_blur_at_its_finest_zoom(seed, length, zoom):
    coarse = Candidate(ndimage.gaussian_filter(np.pad(psf.shake(length, seed), 3), 0.7), zoom)
    fine = coarse.closer()
    assert fine.zoom < zoom
    assert likeness(fine.psf, coarse.psf) > 0.98


def test_a_picture_lies_over_its_scene_under_a_registered_psf_with_a_faint_tail():
    kernel = np.pad(0.6 * psf.gaussian(1), [(4, 4), (26, 26)])
    kernel[len(kernel) // 2, 34:] += 0.4 / kernel[0, 34:].size
    kernel = np.roll(np.pad(kernel, [(0, 0), (8, 8)]), -round(centroid(kernel)[1]), 1)
    kernels = kernel, doubted(kernel).registered().psfs[0].kernel
    before, after = (abs(phase_cross_correlation(*observe(SCENE[..., 1], each))[0]).max() for each in kernels)
    assert before > 5 and after < before / 3


def test_the_judge_lifts_the_doubt_on_a_right_psf_and_not_on_a_wrong_one(monkeypatch):
    truth, blurred = observe(SCENE, SHAKE, 0.002)
    right, wrong = (raced(monkeypatch, blurred, doubted(each)) for each in (SHAKE, psf.shake(19, 3)))
    hedged = deblur.restore(blurred, SHAKE, method="blended")
    assert right.method == "judged" != wrong.method
    assert gained(right.image, blurred, truth) > gained(hedged.image, blurred, truth) + 1
    assert gained(wrong.image, blurred, truth) > -0.3


@pytest.mark.parametrize(("method", "amount"), [("judged", 0), ("judged", 0.4), ("blended", 0)])
def test_trails_are_removed_under_a_cameras_sharpening_or_a_hedge_and_that_counts(monkeypatch, method, amount):
    monkeypatch.setattr(sharpening, "amount_in", lambda *_: amount)
    truth, blurred = night()
    result = deblur.restore(blurred, SHAKE, method=method, saturation=1, kind="photo")
    assert gained(result.image, blurred, truth) > 5 and result.verdict.gain > 3
