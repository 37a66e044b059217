"""SGD against a row-by-row loop on the dense matrix."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator
from skimage.data import camera

import deblur
from deblur.operators import BOUNDARIES


def by_definition(matrix, b, epochs, step, order="random", seed=0, start=0.0, skip=()):
    """Every iterate, one row of the result for each step."""
    draw, m, x, iterates = np.random.default_rng(seed), len(b), start + np.zeros(matrix.shape[1]), []
    for _ in range(epochs):
        rows = range(m) if order == "cyclic" else draw.integers(m, size=m) if order == "random" else draw.permutation(m)
        for i in rows:
            x = x if i in skip else x - step * (matrix[i] @ x - b[i]) * matrix[i]
            iterates.append(x)
    return np.array(iterates)


@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(1, 7)), min_size=1, max_size=3),
    st.sampled_from(BOUNDARIES),
    st.sampled_from(["random", "cyclic", "shuffled"]),
    st.booleans(),
    st.integers(0, 99),
)
def test_any_blur(sizes, boundary, order, average, seed):
    draw = np.random.default_rng(seed)
    psf = draw.random([k for k, _ in sizes])
    psf[psf < 0.5 * psf.max()] = 0
    A = deblur.Blur(psf / psf.sum(), [max(n, k) if boundary == "unknown" else n for k, n in sizes], boundary)
    b = draw.random(A.shape[0])
    iterates = by_definition(A @ np.eye(A.shape[1]), b, 2, 0.7, order, seed)
    found = deblur.solve(A, b, method="sgd", parameter=2, step=0.7, order=order, average=average, rng=seed)
    np.testing.assert_allclose(found.x, iterates.mean(0) if average else iterates[-1], atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix, sparse.coo_array])
def test_matrices(form):
    draw = np.random.default_rng(1)
    matrix, b = draw.normal(size=(9, 6)) * (draw.random((9, 6)) < 0.4), draw.normal(size=9)
    found = deblur.solve(form(matrix), b, method="sgd", parameter=3, step=0.1)
    np.testing.assert_allclose(found.x, by_definition(matrix, b, 3, 0.1)[-1], atol=1e-12)


def test_missing_pixels_are_passed_over_in_single_precision():
    draw = np.random.default_rng(2)
    psf, data = deblur.psf.disk(1), draw.random((12, 13))
    data.flat[[5, 60, 61]] = np.nan
    A = deblur.Blur(psf, np.subtract(data.shape, psf.shape) + 1)
    found = deblur.restore(data, psf, method="sgd", parameter=2, boundary="full", step=1, average=True)
    iterates = by_definition(A @ np.eye(A.shape[1]), data.ravel(), 2, 1, skip=(5, 60, 61))
    np.testing.assert_allclose(found.image.ravel(), iterates.mean(0), atol=1e-5)


@pytest.mark.parametrize("psf", [[[1.0]], [[40.0]], [[0, 0.01, 0], [0.01, 0.96, 0.01], [0, 0.01, 0]], [[-1, 3]]])
def test_the_default_step_suits_narrow_psfs(psf):
    A, truth = deblur.Blur(psf, (8, 8), "reflect"), np.random.default_rng(3).random(64)
    np.testing.assert_allclose(deblur.solve(A, A @ truth, method="sgd", parameter=900).x, truth, atol=1e-6)


@pytest.mark.parametrize(
    ("A", "options", "message"),
    [
        (np.eye(4), {"step": 50, "parameter": 400}, "sgd diverged.*smaller step"),
        (np.eye(4), {"step": 50}, "sgd diverged"),
        (np.eye(4), {"order": "ciclic"}, "did you mean 'cyclic'"),
        (aslinearoperator(sparse.eye(5000)), {}, "needs the rows of A"),
    ],
)
def test_refusals(A, options, message):
    with pytest.raises(deblur.DeblurError, match=message):
        deblur.solve(A, np.ones(A.shape[0]), method="sgd", **options)


@pytest.mark.parametrize("seed", range(4))
def test_jitter_does_not_trip_the_automatic_residual_rule(seed):
    A, truth = deblur.Blur("box:7", (40, 40)), camera()[::13, ::13].ravel() / 255
    b = deblur.noise.gaussian(A @ truth, 0.005)
    chosen, best = (
        deblur.solve(A, b, method="sgd", stop=s, noise=0.005, truth=truth, rng=seed) for s in ("residual", "oracle")
    )
    assert chosen.history["error"][-1] < 1.1 * best.history["error"].min()
