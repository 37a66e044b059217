"""Finding blur that differs across the frame. The pictures are made by turning and mixing sharp ones."""

import numpy as np
import pytest
from helpers import gain, likeness
from scipy import ndimage, optimize
from skimage import data

import deblur
from deblur import psf
from deblur.estimate import find_blur
from deblur.estimate.candidate import Candidate
from deblur.estimate.proposers import corners, roll, subject
from deblur.estimate.search import Search
from deblur.estimate.trajectory import Trajectory
from deblur.estimate.views import Views
from deblur.observation import Axes, Observation
from deblur.settings import Settings

SCENE = data.immunohistochemistry().mean(-1)[50:450, 50:450] / 255
GROUND = data.gravel()[:400, :400] / 255
TIMES = np.linspace(-1, 1, 21)


def noisy(image):
    return np.random.default_rng(0).normal(image, 0.003)


def searching(image, model=None, *candidates):
    search = Search(Observation(image, Axes(image.shape, (0, 1))), model, Settings(), ())
    search.candidates += candidates
    return search


def shaken(degrees):
    """The picture, and the PSF at a place, for a camera that swings through an arc as it rolls."""

    def moved(image):
        turned = (ndimage.rotate(image, degrees * t, reshape=False, order=1, mode="reflect") for t in TIMES)
        shifts = ((4 * t, 5 * t * t - 1.8) for t in TIMES)
        return np.mean([ndimage.shift(*pair, order=1, mode="reflect") for pair in zip(turned, shifts, strict=True)], 0)

    places, points = [(40, 40), (40, 360), (360, 200), (200, 200)], np.zeros((400, 400))
    points[tuple(np.transpose(places))] = 1
    points = moved(points)
    return noisy(moved(SCENE)), {(y, x): points[y - 15 : y + 16, x - 15 : x + 16] for y, x in places}


@pytest.fixture(scope="module")
def rolled():
    return shaken(1.0)


def test_the_gradient_of_a_paths_cost_is_that_of_finite_differences(rolled):
    views = Views(rolled[0])
    parts, values = roll.Parts(views, views.cells(3, 1), 1), np.array([2.0, 1, 1.5, 0.5, -1, 0.3])
    numeric = optimize.approx_fprime(values, lambda v: parts.cost(Trajectory.in_time(v.reshape(2, 3), 24)), 2e-3)
    exact = parts.cost_and_slope(Trajectory.in_time(values.reshape(2, 3), 24))[1].ravel()
    np.testing.assert_allclose(exact, numeric, atol=0.03 * abs(exact).max())


def test_a_kernel_is_bent_to_suit_the_corners_only_if_the_camera_rolled(rolled):
    (image, kernels), (level, same) = rolled, shaken(0)
    search = searching(image, None, single := Candidate(kernels[200, 200]))
    (bent,) = roll.bent(search)
    for place, kernel in kernels.items():
        assert likeness(bent.psf.at(np.divide(place, 399)), kernel) > 0.9
    assert likeness(kernels[200, 200], kernels[40, 40]) < 0.8
    assert search.score(bent) > search.score(single)
    assert not list(roll.bent(searching(level, None, Candidate(same[200, 200]))))


def test_a_rolling_camera_is_found_with_no_option(rolled):
    image, kernels = rolled
    found = deblur.estimate_psf(image, varying=True)
    assert "rolled" in found.reason
    assert min(likeness(found.psf.at(np.divide(place, 399)), kernel) for place, kernel in kernels.items()) > 0.88


def test_softness_that_grows_outwards_is_measured_and_even_softness_is_not():
    width = 0.5 + np.add.outer(*[np.linspace(-1, 1, 400) ** 2] * 2)
    image = sum((1 - abs(width - w) / 0.5).clip(0) * ndimage.gaussian_filter(GROUND, w) for w in np.arange(1, 6) / 2)
    field = next(corners.propose(searching(noisy(image), "gaussian"))).psf
    assert likeness(field.at((0, 0)), psf.gaussian(2.5)) > 0.97 and field.at((0.5, 0.5)).max() > psf.gaussian(1).max()
    assert not list(corners.propose(searching(noisy(ndimage.gaussian_filter(GROUND, 1.5)), "gaussian")))


def test_a_moving_subject_is_restored_alone():
    truth, image, inside = SCENE.copy(), SCENE.copy(), np.s_[130:270, 130:270]
    truth[100:300, 100:300] = GROUND[100:300, 100:300]
    image[100:300, 100:300] = ndimage.uniform_filter1d(GROUND, 11)[100:300, 100:300]
    result = deblur.restore(image := noisy(image), "auto:motion", method="tv")
    assert "subject moved" in result.reason and result.only[inside].mean() > 0.9
    assert gain(result.image[inside], image[inside], truth[inside]) > 3
    np.testing.assert_array_equal(result.image[:60], image[:60])


def test_two_things_that_move_each_get_their_own_line():
    image, parts = np.tile(SCENE[:240], 2)[:, :560], (np.s_[30:210, 30:230], np.s_[30:210, 330:530])
    lines = psf.motion(13, 20), psf.motion(9, 100)
    for part, line in zip(parts, lines, strict=True):
        image[part] = ndimage.convolve(GROUND, line)[:180, :200]
    found = find_blur(Observation(noisy(image), Axes(image.shape, (0, 1))), "motion", Settings())
    for part, line, place in zip(parts, lines, (0.23, 0.77), strict=True):
        assert found.subject[part].mean() > 0.7 and likeness(found.psfs[0].kernel.at((0.5, place)), line) > 0.95
    assert not found.subject[:, 265:295].any()


def test_a_subjects_plain_parts_belong_to_it():
    image, thing = SCENE.copy(), GROUND.copy()
    thing[200:] = ndimage.gaussian_filter(thing, 10)[200:]
    image[60:340, 100:300] = ndimage.uniform_filter1d(thing, 11)[60:340, 100:300]
    found = find_blur(Observation(noisy(image), Axes(image.shape, (0, 1))), "motion", Settings())
    assert found.finalists[-1].subject[250:320, 130:270].all()


def test_a_soft_ground_is_taken_for_no_subject_and_no_lens():
    image = ndimage.convolve(GROUND, psf.disk(6))
    image[100:300, 100:300] = SCENE[100:300, 100:300]
    search = searching(noisy(image))
    assert all(search.score(each) < 0 for proposer in (subject, corners) for each in proposer.propose(search))
