"""What a result says was chosen is what ran, whoever chose it."""

import itertools
import pickle

import numpy as np
import pytest
from helpers import convolve, grey, observe

import deblur
from deblur.estimate import Estimate
from deblur.psf import disk, gaussian

TRUTH, DATA = observe(grey(72), disk(2), 0.005)


def test_the_defaults_history_is_its_own():
    result = deblur.restore(DATA, disk(2), truth=TRUTH)
    curve = deblur.diagnostics.error_curve(result)
    assert curve.x[curve.chosen] == pytest.approx(result.parameter)
    for strength, error in zip(curve.x[::3], curve.y[::3], strict=True):
        image = deblur.restore(DATA, disk(2), method="learned", parameter=strength).image
        assert error == pytest.approx(np.linalg.norm(image - TRUTH), rel=0.03)


def test_the_learned_priors_strength_is_chosen_alike_in_solve_and_restore():
    solved = deblur.solve(deblur.Blur(disk(2), (72, 72), "unknown"), DATA, method="learned")
    assert solved.parameter == pytest.approx(deblur.restore(DATA, disk(2)).parameter, rel=0.05)


@pytest.mark.parametrize("name", ["learned", "tv"])
def test_a_users_method_may_have_any_name(name):
    def landweber(problem):
        x = problem.start()
        for k in itertools.count():
            predicted = problem.forward(x)
            yield deblur.Point(k, x, predicted)
            x = x + problem.adjoint(problem.data - predicted)

    own, gd = (deblur.restore(DATA, disk(2), method=method) for method in (deblur.Method(name, landweber), "gd"))
    assert own.parameter == gd.parameter
    np.testing.assert_allclose(own.image, gd.image, atol=1e-5)


def test_doubt_in_the_psf_moves_a_chosen_weight_a_few_steps_and_a_given_one_not_at_all(monkeypatch):
    tv = deblur.methods.METHODS["tv"]
    own = deblur.Method("mine", tv.path, "weight", tv.sweep)
    sure = deblur.restore(DATA, disk(2), method=own).parameter
    doubtful = Estimate((deblur.psf.load(disk(2)),), "shake", chance=0.6)
    monkeypatch.setattr("deblur.pipeline.planning.find_blur", lambda *_: doubtful)
    assert deblur.restore(DATA, method=own).parameter == pytest.approx(sure * 1.8**3)
    assert deblur.restore(DATA, method=own, parameter=3e-4).parameter == 3e-4


def test_with_no_blur_missing_pixels_are_filled_and_the_result_can_be_repeated():
    sharp, mask = grey(96), np.zeros((96, 96), bool)
    mask[60:62, 60:62] = True
    result = deblur.restore(sharp, mask=mask)
    assert result.method == "none"
    np.testing.assert_array_equal(result.image[~mask], sharp[~mask])
    assert abs(result.image - sharp).max() < 0.15
    again = deblur.restore(sharp, result.psf, method=result.method, parameter=result.parameter, mask=mask)
    np.testing.assert_array_equal(again.image, result.image)


def test_method_none_leaves_every_channel():
    stack = np.stack([DATA, 2 * DATA])
    np.testing.assert_array_equal(deblur.restore(stack, disk(2), method="none", channel_axis=0).image, stack)


@pytest.mark.parametrize("boundary", ["reflect", "zero", "full", "periodic"])
def test_total_variation_keeps_the_photons_under_every_border(boundary):
    counts = deblur.noise.poisson(convolve(20 * grey(64) ** 2, gaussian(1), boundary).clip(0))
    noise = deblur.noise.Noise(0.1, 1)
    image = deblur.restore(counts, gaussian(1), method="tv", boundary=boundary, noise=noise).image
    assert convolve(image, gaussian(1), boundary).sum() == pytest.approx(counts.sum(), rel=0.003)


def test_data_with_no_noise_get_their_exact_solution():
    steps, psf = np.repeat([0.2, 1.0, 0.0, 0.5], 30), np.hanning(15)[1:-1] / 7
    assert abs(deblur.restore(np.convolve(steps, psf), psf, boundary="full").image - steps).max() < 0.02


def test_a_result_holds_its_crops_and_no_solver_or_input():
    data = np.tile(DATA, (12, 12))
    result = deblur.restore(data, disk(2), method="gd", parameter=2)
    verdict = result.verdict
    data[:] = 0
    stored = pickle.dumps(result)
    assert len(stored) < 1.25 * result.image.nbytes
    assert pickle.loads(stored).verdict == verdict
