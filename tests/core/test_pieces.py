"""Operators, likelihoods, priors and array libraries can each be swapped alone."""

import runpy
from pathlib import Path

import array_api_strict as strict
import numpy as np
import pytest
from helpers import BOUNDARIES, convolve, dense, grey, observe
from scipy import optimize
from scipy.sparse.linalg import LinearOperator

import deblur
from deblur.driver import pose
from deblur.methods.splitting import Splitting
from deblur.operators import Convolution

EXAMPLES = Path(__file__).parents[2] / "examples"
HUBER = runpy.run_path(EXAMPLES / "huber.py")
PSF = np.random.default_rng(1).dirichlet(np.ones(12)).reshape(3, 4)
ELSEWHERE = strict.Device("device1")  # NumPy cannot read its arrays unasked


def test_every_method_takes_hubers_loss():
    assert all(huber < 0.4 * square and huber < 0.15 for square, huber in HUBER["main"](48).values())


def test_every_method_takes_an_operator_of_two_psfs():
    assert max(runpy.run_path(EXAMPLES / "two_psfs.py")["main"](32).values()) < 0.85


@pytest.mark.parametrize(("method", "parameter"), [("gd", 3000), ("cgls", 400), ("tikhonov", 1e-12)])
def test_hubers_loss_has_scipys_minimum(method, parameter):
    draw = np.random.default_rng(0)
    M = draw.normal(size=(60, 5))
    b = M @ np.ones(5) + 0.1 * draw.standard_t(1, 60)
    best = optimize.least_squares(lambda x: M @ x - b, np.ones(5), loss="huber", f_scale=0.3, ftol=1e-14).x
    x = deblur.solve(M, b, method=method, parameter=parameter, noise=0.1, likelihood=HUBER["Huber"]).x
    np.testing.assert_allclose(x, best, atol=1e-4)


def test_clipped_data_are_lower_bounds_to_the_linear_methods():
    data = convolve(np.pad(np.full((6, 6), 1.5), 5), PSF, "full")
    M, bound = dense(PSF, (16, 16), "full"), data.ravel() >= 1
    x = deblur.restore(data.clip(0, 1), PSF, method="cgls", parameter=300, boundary="full", saturation=1).image
    assert (M @ x.ravel())[bound].min() > 0.99


class Sparsity:
    """‖x‖₁, whose minimum beside ½‖x - b‖² is the soft threshold of b."""

    order, threshold = 0, 0.5

    def __init__(self, x, problem):
        self.state = np.zeros_like(x)

    def step(self, x, relax):
        self.state += relax * (x - soft(self.state, self.threshold))
        return 2 * soft(self.state, self.threshold) - self.state


def soft(x, threshold):
    return x - x.clip(-threshold, threshold)


@pytest.mark.parametrize("A", [deblur.Blur([1.0], 30, "periodic"), np.eye(30)])
def test_the_splitting_solver_takes_another_prior(A):
    b = np.random.default_rng(0).normal(size=30)
    solver = Splitting(pose(A, b), Sparsity)
    solver.run(0.3)
    np.testing.assert_allclose(solver.system.x[0], soft(b, 0.3), atol=1e-6)


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_the_portable_convolution_is_scipys(boundary):
    x, blur = np.random.default_rng(0).normal(size=(7, 8)), Convolution(PSF, (7, 8), boundary)
    y = blur.forward(strict.asarray(x[None], device=ELSEWHERE))
    np.testing.assert_allclose(np.from_dlpack(y)[0], convolve(x, PSF, boundary), atol=1e-12)
    M = dense(PSF, (7, 8), boundary)
    np.testing.assert_allclose(np.from_dlpack(blur.adjoint(y)).ravel(), M.T @ M @ x.ravel(), atol=1e-12)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("gd", {"stop": "discrepancy"}),
        ("cgls", {}),
        ("cgls", {"stop": "balancing"}),
        ("rl-fast", {"stop": "gcv"}),
        ("tikhonov", {"parameter": 0.1, "penalty": "gradient"}),
        ("tikhonov", {"parameter": 0.1}),
        ("tv", {"parameter": 0.01}),
        ("learned", {"parameter": 0.02}),
        ("tsvd", {"parameter": 50}),
    ],
)
def test_another_librarys_array_gives_numpys_result_on_its_own_device(method, options):
    A, b = deblur.Blur(PSF, (14, 14), "unknown"), observe(grey(14), PSF, 0.02)[1]
    options = options | {"method": method, "noise": deblur.noise.Noise(0.01, 1e-3)}
    ours, theirs = (deblur.solve(A, data, **options) for data in (b, strict.asarray(b, device=ELSEWHERE)))
    assert (theirs.x.device, theirs.parameter) == (ELSEWHERE, ours.parameter)
    np.testing.assert_allclose(np.from_dlpack(theirs.x), ours.x, atol=1e-5 if method == "learned" else 1e-7)


@pytest.mark.parametrize("boundary", ["periodic", "reflect", "full"])
def test_a_bare_operator_with_a_shape_takes_total_variation_as_its_blur_does(boundary):
    A = deblur.Blur(PSF, (9, 10), boundary)
    b = deblur.noise.gaussian(A @ grey(10)[1:].ravel(), 0.02)
    bare = LinearOperator(A.shape, A.matvec, A.rmatvec, dtype=float)
    shaped = deblur.solve(bare, b, method="tv", parameter=0.004, shape=(9, 10))
    np.testing.assert_allclose(shaped.x, deblur.solve(A, b, method="tv", parameter=0.004).x, atol=2e-3)
    assert shaped.warnings == ()


def test_total_variation_of_a_matrix_says_that_it_has_no_shape():
    assert "give its shape" in deblur.solve(np.eye(4), np.ones(4), method="tv", parameter=0.1).warnings[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shape": (2, 3)}, "4 unknowns"),
        ({"shape": (-2, -2)}, "4 unknowns"),
        ({"shape": (2.0, 2)}, "whole numbers"),
        ({"likelihood": "huber"}, "subclass"),
        ({"likelihood": HUBER["Huber"], "method": "tsvd"}, "no other loss"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(deblur.DeblurError, match=cause):
        deblur.solve(np.eye(4), np.ones(4), **{"method": "gd"} | options)
