import numpy as np
import pytest
from helpers import BOUNDARIES, dense
from scipy import optimize
from scipy.sparse.linalg import lsqr

import deblur

SHAPE = 7, 8
draw = np.random.default_rng(1)
PSF = draw.random((3, 4))
PSF /= PSF.sum()


def system(boundary):
    matrix = dense(PSF, SHAPE, boundary)
    truth = 1 + (np.indices(SHAPE).sum(0) > 7).ravel()
    b = matrix @ truth + 0.02 * np.random.default_rng(2).standard_normal(len(matrix))
    return deblur.Blur(PSF, SHAPE, boundary), matrix, abs(b)


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_iterations_equal_their_dense_definitions(boundary):
    A, M, b = system(boundary)
    gd, rl = np.zeros(M.shape[1]), np.ones(M.shape[1])
    for _ in range(12):
        gd += 0.5 * M.T @ (b - M @ gd)
        rl *= M.T @ (b / (M @ rl)) / M.sum(0)
    for operator in A, M:
        np.testing.assert_allclose(deblur.solve(operator, b, method="gd", step=0.5, parameter=12).x, gd)
        np.testing.assert_allclose(deblur.solve(operator, b, method="rl", parameter=12).x, rl)
        krylov = lsqr(M, b, atol=0, btol=0, iter_lim=6)[0]
        np.testing.assert_allclose(deblur.solve(operator, b, method="cgls", parameter=6).x, krylov, atol=1e-8)


def test_cgls_rests_at_the_least_squares_solution():
    A, M, b = system("full")
    np.testing.assert_allclose(deblur.solve(A, b, method="cgls", parameter=3000).x, np.linalg.lstsq(M, b)[0], atol=1e-7)


def test_momentum_reaches_the_likelihood_of_many_plain_steps():
    A, M, b = system("full")

    def divergence(method, steps):
        predicted = M @ deblur.solve(A, b, method=method, parameter=steps).x
        return np.sum(predicted - b + b * np.log(b / predicted))

    assert divergence("rl-fast", 60) < divergence("rl", 180)


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_total_variation_minimises_its_objective(boundary):
    A, M, b = system(boundary)
    units = np.eye(M.shape[1]).reshape(-1, *SHAPE)
    wrap = 0 if boundary == "periodic" else -1
    D = np.stack([np.diff(units, axis=a, append=units.take([wrap], a)).reshape(len(units), -1).T for a in (1, 2)])

    def objective(x, soft=0.0):
        length = np.sqrt(((D @ x) ** 2).sum(0) + soft**2)
        value = 0.5 * np.sum((M @ x - b) ** 2) + 0.01 * length.sum()
        return (value, M.T @ (M @ x - b) + 0.01 * np.einsum("dpn,dp->n", D, D @ x / length)) if soft else value

    best = np.ones(M.shape[1])
    for soft in 1e-2, 1e-4:
        best = optimize.minimize(objective, best, (soft,), "L-BFGS-B", True, options={"ftol": 1e-13, "gtol": 1e-9}).x
    assert objective(deblur.solve(A, b, method="tv", parameter=0.01).x) == pytest.approx(objective(best), rel=2e-3)


@pytest.mark.parametrize("shape", [(40,), (3, 4, 40)])
def test_total_variation_of_a_step_has_its_closed_form(shape):
    step = np.broadcast_to(np.arange(40) >= 20, shape).astype(float)
    found = deblur.solve(deblur.Blur(np.ones([1] * len(shape)), shape, "unknown"), step, method="tv", parameter=0.4)
    np.testing.assert_allclose(found.x, np.where(step, 1 - 0.4 / 20, 0.4 / 20), atol=1e-3)


def test_a_step_that_diverges_is_named():
    A, _, b = system("full")
    for options in {"parameter": 500}, {"stop": "discrepancy"}:
        with pytest.raises(deblur.DeblurError, match="diverged"):
            deblur.solve(A, b, method="gd", step=5, **options)
