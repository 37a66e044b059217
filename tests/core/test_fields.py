"""A field of PSFs, held against a dense matrix that is built from its definition."""

from unittest.mock import patch

import numpy as np
import pytest
from helpers import BOUNDARIES, convolve
from hypothesis import given, settings
from hypothesis import strategies as st

import deblur
from deblur.operators import engines
from deblur.psf import Field


def matrix(psfs, shape, boundary):
    """Each column is the image of one point, under the mix of the nodes around it."""
    ndim = len(shape)
    margins = [(k - 1) * (boundary == "unknown") for k in psfs.shape[ndim:]]
    columns = []
    for place in np.ndindex(*shape):
        kernel, point = psfs, np.zeros(shape)
        for index, n, margin in zip(place, shape, margins, strict=True):
            nodes = np.linspace(0, max(n - margin - 1, 1), len(kernel))
            weights = [np.interp(index - margin // 2, nodes, unit) for unit in np.eye(len(kernel))]
            kernel = np.tensordot(weights, kernel, 1)
        point[place] = 1
        columns.append(convolve(point, kernel, boundary).ravel())
    return np.column_stack(columns)


def random_field(nodes, size, seed=0):
    psfs = np.random.default_rng(seed).random((*nodes, *size))
    return psfs / psfs.sum(tuple(range(len(nodes), psfs.ndim)), keepdims=True)


pairs = st.tuples(st.integers(1, 4), st.integers(1, 4))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(pairs, pairs, pairs, st.sampled_from(BOUNDARIES), st.sampled_from([0, 170]))
def test_the_blur_and_its_adjoint_are_the_dense_matrix(nodes, size, extra, boundary, taps_per_fft):
    psfs, shape = random_field(nodes, size), tuple(np.add(extra, 5).tolist())
    blur, dense = deblur.Blur(Field(psfs), shape, boundary), matrix(psfs, shape, boundary)
    x, y = (np.random.default_rng(1).random(n) for n in dense.shape[::-1])
    with patch.object(engines, "TAPS_PER_FFT", taps_per_fft):
        np.testing.assert_allclose(blur @ x, dense @ x, atol=1e-12)
        np.testing.assert_allclose(blur.rmatvec(y), dense.T @ y, atol=1e-12)


def test_a_field_may_vary_with_depth():
    psfs, shape = random_field((3, 1, 2), (3, 2, 3)), (7, 5, 6)
    x = np.random.default_rng(1).random(210)
    np.testing.assert_allclose(
        deblur.Blur(Field(psfs), shape, "unknown") @ x, matrix(psfs, shape, "unknown") @ x, atol=1e-12
    )


@pytest.mark.parametrize("boundary", ["unknown", "reflect"])
@pytest.mark.parametrize(("method", "parameter"), [("sgd", 300), ("gd", 5), ("cgls", 4), ("tikhonov", 0.1)])
def test_a_method_does_with_a_field_what_it_does_with_its_matrix(method, parameter, boundary):
    psfs, shape = random_field((2, 3), (3, 3)), (9, 10)
    dense = matrix(psfs, shape, boundary)
    b = dense @ np.random.default_rng(1).random(90)
    options = {"method": method, "parameter": parameter} | ({"step": 0.5} if method in ("sgd", "gd") else {})
    ours, theirs = (deblur.solve(A, b, **options).x for A in (deblur.Blur(Field(psfs), shape, boundary), dense))
    np.testing.assert_allclose(ours.ravel(), theirs, atol=1e-4)


def test_a_saved_field_is_read_back_whole(tmp_path):
    field = Field(random_field((2, 3), (3, 5)))
    field.save(tmp_path / "f.npz")
    np.testing.assert_allclose(deblur.psf.load(tmp_path / "f.npz").kernel.psfs, field.psfs, rtol=1e-14)
    with pytest.raises(deblur.DeblurError, match="overwrite"):
        field.save(tmp_path / "f.npz")
    (tmp_path / "f.npz").write_bytes((tmp_path / "f.npz").read_bytes()[:200])
    with pytest.raises(deblur.DeblurError, match="as a field of PSFs"):
        deblur.psf.load(tmp_path / "f.npz")


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (lambda: Field(np.ones((2, 3, 3))), "rows, columns, height, width"),
        (lambda: Field(np.ones((2, 2, 3, 3)) * np.eye(2)[..., None, None]), r"node \(0, 1\) has no light"),
        (lambda: Field(np.ones((2, 2, 3, 3))).at((0.5,)), "2 fractions"),
        (lambda: deblur.restore(np.eye(40), Field(random_field((2, 2), (3, 3))), method="tsvd"), "use 'tikhonov'"),
    ],
)
def test_a_bad_field_is_refused_with_the_cure(job, cause):
    with pytest.raises(deblur.DeblurError, match=cause):
        job()
