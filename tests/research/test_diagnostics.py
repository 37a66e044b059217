"""The diagnostics against closed forms and seeded simulations."""

import io

import numpy as np
import pytest
from skimage.data import camera
from skimage.transform import resize

import deblur
from deblur import diagnostics

TRUTH = resize(camera(), (16, 16), anti_aliasing=True).ravel()


@pytest.mark.parametrize("boundary", ["full", "unknown"])
def test_expected_error_is_the_mean_of_a_simulation(boundary):
    A = deblur.Blur("box:3", (16, 16), boundary)
    matrix = A @ np.eye(256)
    b = (matrix @ TRUTH)[:, None] + 0.05 * np.random.default_rng(0).normal(size=(len(matrix), 400))
    x, errors = np.zeros((256, 400)), []
    for _ in range(60):
        errors.append(np.sum((x.T - TRUTH) ** 2, axis=1).mean())
        x -= 0.8 * matrix.T @ (matrix @ x - b)
    np.testing.assert_allclose(diagnostics.expected_error(A, TRUTH, 0.05, range(60), 0.8), errors, rtol=0.02)


@pytest.mark.parametrize("delta", [0.9, 0.99, 0.999])
def test_the_stop_keeps_within_its_bound(delta):
    A = deblur.Blur("box:3", (16, 16))
    sigma = (1 - delta) / 9 * np.sqrt(np.mean((A @ TRUTH) ** 2))
    bound = diagnostics.stop_bound(A, TRUTH, sigma, delta, step=0.5)
    noisy = (deblur.noise.gaussian(A @ TRUTH, sigma, rng=seed) for seed in range(8))
    stops = (deblur.solve(A, b, method="gd", step=0.5, stop=f"residual:{delta}") for b in noisy)
    errors = [np.linalg.norm(each.x - TRUTH) for each in stops]
    assert not bound.unmet and bound.error / 5 < min(errors) <= max(errors) < bound.error


def test_the_bound_by_hand():
    bound = diagnostics.stop_bound(np.diag([1, 0.01]), [1.0, 2.0], 0.1, 0.95, step=1)
    assert bound.bias == pytest.approx((0.2**2 + 4 * 0.2**2e-4) ** 0.5)
    assert bound.noise == pytest.approx(0.1 * (1 + 1e-4 * np.log(80) ** 2) ** 0.5)
    assert [premise.split(" is")[0] for premise in bound.unmet] == ["sigma", "the step"]


@pytest.mark.parametrize(
    ("method", "parameter", "expected"),
    [
        ("gd", 7, lambda s: 1 - (1 - s**2) ** 7),
        ("tikhonov", 0.01, lambda s: s**2 / (s**2 + 0.01)),
        ("tsvd", 30, lambda s: np.arange(s.size) < 30),
    ],
)
def test_filter_factors(method, parameter, expected):
    A, b = deblur.Blur("box:3", (8, 9)), np.random.default_rng(0).random(110)
    found = diagnostics.filter_factors(A, b, deblur.solve(A, b, method=method, parameter=parameter).x)
    np.testing.assert_allclose(found.factors, expected(found.singular_values), atol=1e-8)
    np.testing.assert_allclose(found.plot(label="$").axes[0].lines[0].get_ydata(), found.factors)


@pytest.mark.parametrize(
    ("psf", "boundary", "note"),
    [
        ("gaussian:2", "unknown", "Kronecker"),
        ("disk:4", "unknown", "stood in"),
        ("disk:4", "full", "stood in"),
    ],
)
def test_picard_coefficients_level_off_at_the_noise(psf, boundary, note):
    scene = camera()[100:200, 200:300] / 255
    data, truth, _ = deblur.simulate(scene, psf, sigma=0.01, boundary=boundary)
    found = deblur.picard(deblur.Blur(psf, scene.shape, boundary), data)
    floor = np.sqrt(np.mean(found.coefficients[-3000:] ** 2))
    assert note in found.note and [floor, found.noise] == pytest.approx([0.01, 0.01], rel=0.1)
    best = deblur.restore(data, psf, method="tsvd", stop="oracle", truth=truth, boundary=boundary)
    assert 0.5 < found.rank / best.parameter < 2
    assert any("noise floor" in line.get_label() for line in found.plot().axes[0].lines)


def test_curves_mark_the_chosen_and_the_best_point():
    A = deblur.Blur("box:3", (16, 16))
    b = deblur.noise.gaussian(A @ TRUTH, 0.03)
    walk = np.array([deblur.solve(A, b, method="cgls", parameter=k).x for k in range(13)])
    result = deblur.solve(A, b, method="cgls", parameter=12, truth=TRUTH)
    errors = np.linalg.norm(walk - TRUTH, axis=1)
    for make, x, y in [
        (diagnostics.error_curve, range(13), errors),
        (diagnostics.gamma_curve, range(13), np.linalg.norm(A @ walk.T, axis=0)),
        (diagnostics.l_curve, np.linalg.norm((A @ walk.T).T - b, axis=1), np.linalg.norm(walk, axis=1)),
    ]:
        figure = make(result).plot(label=r"$\unbalanced{$")
        line, chosen, best = (each.get_xydata() for each in figure.axes[0].lines)
        np.testing.assert_allclose(line, np.c_[x, y], atol=1e-9)
        np.testing.assert_allclose([chosen[0], best[0]], line[[12, errors.argmin()]])
    figure.savefig(io.BytesIO(), dpi=20)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: diagnostics.error_curve(deblur.solve([[1]], [1], method="gd", parameter=1)),
            "needs the true",
        ),
        (lambda: diagnostics.stop_bound([[1]], [1], 0.1, 1.0), "between 0 and 1"),
        (lambda: diagnostics.expected_error([[1]], [1], 0.1, [1], step=3), "diverges"),
        (lambda: diagnostics.expected_error([[1]], [1], 0.1, [-1]), "whole numbers"),
        (
            lambda: diagnostics.expected_error(deblur.Blur("disk:2", (99, 99)), np.ones(9801), 1, 1),
            "too large",
        ),
        (lambda: deblur.picard(np.eye(3), [1, 2]), "does not fit"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(deblur.DeblurError, match=message):
        call()
