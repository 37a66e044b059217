"""Tikhonov and TSVD against their dense definitions, under every factorisation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, ndimage, sparse
from skimage.data import camera

import deblur
from deblur.operators import BOUNDARIES

DRAW = np.random.default_rng(0)
SKEW, SEPARABLE = DRAW.random((3, 4)) / 6, np.outer(DRAW.random(4), DRAW.random(3))
SYMMETRIC = np.array([[1, 0, 1], [2, 3, 2], [1, 0, 1]]) / 11
STRUCTURES = [
    (SKEW, "periodic", "FFT"),
    (SYMMETRIC, "reflect", "DCT"),
    (np.pad(SYMMETRIC, (1, 0)), "reflect", "DCT"),
    (np.outer([1, 1], [2, 2.0]), "reflect", "Kronecker"),  # symmetric, but about a point between pixels
    *((SEPARABLE, boundary, "Kronecker") for boundary in ("full", "unknown", "zero", "reflect")),
    *((SKEW, boundary, "dense") for boundary in ("full", "unknown", "zero", "reflect")),
]


def system(psf, boundary, shape=(9, 8)):
    A = deblur.Blur(psf, shape, boundary)
    return A, A @ np.eye(A.shape[1]), np.random.default_rng(1).random(A.shape[0])


def penalty_matrix(penalty, shape, wraps=False):
    basis = np.eye(np.prod(shape)).reshape(-1, *shape)
    if penalty == "identity":
        columns = basis
    elif penalty == "laplacian":
        columns = np.array([ndimage.laplace(e, mode="wrap" if wraps else "reflect") for e in basis])
    else:
        steps = (np.roll(basis, 1, a) - basis if wraps else np.diff(basis, axis=a) for a in range(1, basis.ndim))
        columns = np.hstack([step.reshape(len(basis), -1) for step in steps])
    return columns.reshape(len(basis), -1).T


def stacked(matrix, b, weight, L):
    return linalg.lstsq(np.vstack([matrix, weight**0.5 * L]), np.r_[b, np.zeros(len(L))])[0]


@pytest.mark.parametrize(("psf", "boundary", "name"), STRUCTURES)
def test_each_structure_gives_the_svd_and_is_named(psf, boundary, name):
    A, matrix, b = system(psf, boundary)
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    rank = 20 + np.argmax(-np.diff(s[19:35]))  # where no tie leaves the choice of vectors open
    truncated = deblur.solve(A, b, method="tsvd", parameter=rank)
    np.testing.assert_allclose(truncated.x, (b @ u / s)[:rank] @ vt[:rank], atol=1e-10)
    damped, plot = deblur.solve(A, b, method="tikhonov", parameter=0.02), deblur.picard(A, b)
    np.testing.assert_allclose(damped.x, (b @ u * s / (s**2 + 0.02)) @ vt, atol=1e-10)
    np.testing.assert_allclose(plot.singular_values, s, atol=1e-12)
    assert np.linalg.norm(plot.coefficients[:rank]) == pytest.approx(np.linalg.norm(b @ u[:, :rank]))
    assert all(name in text for text in (truncated.reason, damped.reason, plot.note))


@settings(max_examples=60, deadline=None)
@given(
    st.sampled_from([SKEW, SEPARABLE, SYMMETRIC, SKEW[0], SKEW.reshape(2, 3, 2)]),
    st.sampled_from(BOUNDARIES),
    st.sampled_from(["identity", "gradient", "laplacian"]),
    st.sampled_from(["auto", "dense", "krylov"]),
    st.floats(1e-4, 10),
)
def test_tikhonov_minimises_its_objective(psf, boundary, penalty, factorisation, weight):
    shape = (6, 5, 4)[: psf.ndim]
    A, matrix, b = system(psf, boundary, shape)
    L = penalty_matrix(penalty, shape, boundary == "periodic")
    found = deblur.solve(A, b, method="tikhonov", parameter=weight, penalty=penalty, factorisation=factorisation)
    np.testing.assert_allclose(found.x, stacked(matrix, b, weight, L), atol=1e-7)
    assert found.history["size"][0] == pytest.approx(np.linalg.norm(L @ found.x), abs=1e-6)


@pytest.mark.parametrize("factorisation", ["auto", "krylov"])
@pytest.mark.parametrize("penalty", ["identity", "gradient"])
def test_tikhonov_on_a_matrix(penalty, factorisation):
    _, matrix, b = system(SKEW[0], "full", (30,))
    options = {"parameter": 0.1, "penalty": penalty, "factorisation": factorisation}
    found = deblur.solve(sparse.csr_array(matrix), b, method="tikhonov", **options)
    np.testing.assert_allclose(found.x, stacked(matrix, b, 0.1, penalty_matrix(penalty, (30,))), atol=1e-8)


def test_a_large_matrix_gets_its_leading_singular_vectors_by_projection():
    values, b = 0.7 ** np.arange(3000.0), np.random.default_rng(0).normal(size=3000)
    found = deblur.solve(sparse.diags_array(values), b, method="tsvd", parameter=12)
    np.testing.assert_allclose(found.x, np.r_[b[:12] / values[:12], np.zeros(2988)], atol=1e-8)
    assert "Krylov" in found.reason
    np.testing.assert_allclose(deblur.picard(sparse.diags_array(values), b).coefficients[:12], abs(b[:12]))


def test_a_projected_rank_means_what_an_exact_one_does():
    A, truth = deblur.Blur("gaussian:1.5", (48, 48)), camera()[100:148, 200:248].ravel() / 255
    b = deblur.noise.gaussian(A @ truth, 0.005)
    low, exact, high, projected = (
        deblur.solve(A, b, method="tsvd", parameter=rank, factorisation=kind).x
        for rank, kind in [(250, "auto"), (350, "auto"), (480, "auto"), (350, "krylov")]
    )
    assert np.linalg.norm(projected - exact) < 0.6 * min(np.linalg.norm(other - exact) for other in (low, high))


def test_full_rank_is_the_pseudo_inverse():
    A, matrix, b = system(np.ones((2, 2)), "periodic", (6, 6))  # blind to the highest frequency
    np.testing.assert_allclose(deblur.solve(A, b, method="tsvd", parameter=36).x, linalg.pinv(matrix) @ b, atol=1e-12)


@pytest.mark.parametrize("psf", ["gaussian:1.3", "disk:2.5"])
@pytest.mark.parametrize("method", ["tikhonov", "tsvd"])
@pytest.mark.parametrize("holes", [False, True])
def test_real_borders(method, psf, holes):
    data, truth, _ = deblur.simulate(camera()[90:170, 190:270] / 255, psf, sigma=0.005)
    mask = np.random.default_rng(0).random(data.shape) < 0.03 * holes
    result = deblur.restore(data, psf, method=method, mask=mask)
    best = deblur.restore(data, psf, method="cgls", stop="oracle", truth=truth)
    assert np.linalg.norm(result.image - truth) < 1.15 * np.linalg.norm(best.image - truth)
    assert ("Kronecker" if (method, psf, holes) == ("tsvd", "gaussian:1.3", False) else "Krylov") in result.reason


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((9, 8), {"method": "tsvd", "parameter": 73}, "past the size.*1 to 72"),
        ((9, 8), {"method": "tsvd", "parameter": 2.5}, "whole number"),
        ((9, 8), {"method": "tsvd", "dimension": 0}, "dimension is 0"),
        ((9, 8), {"method": "tsvd", "factorisation": "fft"}, "needs a blur with periodic borders"),
        ((9, 8), {"method": "tsvd", "factorisation": "qr"}, "unknown factorisation"),
        ((9, 8), {"method": "tikhonov", "penalty": "l1"}, "unknown penalty"),
        ((9, 8), {"method": "tikhonov", "penalty": "gradient", "factorisation": "kronecker"}, "cannot take"),
        ((300, 300), {"method": "tsvd", "factorisation": "dense"}, "GB.*separable PSF"),
        ((300, 300), {"method": "tikhonov", "penalty": "gradient", "factorisation": "dense"}, "GB"),
        ((300, 300), {"method": "tsvd", "dimension": 9000}, "GB.*'tikhonov' or 'cgls'"),
    ],
)
def test_refusals(shape, options, message):
    A = deblur.Blur(SKEW, shape)
    with pytest.raises(deblur.DeblurError, match=message):
        deblur.solve(A, np.ones(A.shape[0]), **options)
