"""Product convolutions, warps, chains and stacks, held against dense matrices that are built from their definitions."""

import pickle

import numpy as np
import pytest
from helpers import BOUNDARIES, dense, grey, rms
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, sparse
from scipy.sparse.linalg import LinearOperator

import deblur
from deblur.driver import Solver
from deblur.operators import Chain, Convolution, ProductConvolution, Stack, Warp
from deblur.operators.blur import operator_for
from deblur.problem import Statistics

seeded = settings(max_examples=30, deadline=None, derandomize=True)
shapes = st.lists(st.integers(3, 5), min_size=1, max_size=3).map(tuple)
seeds = st.integers(0, 999)
SMALL, TRUTH = (5, 6), grey(96)[30:54, 36:60]


def assert_is_matrix(A, matrix):
    """Both ways, in both precisions, on several planes, and into a buffer."""
    rng = np.random.default_rng(0)
    for apply, shape, expected in (A.forward, A.shape, matrix), (A.adjoint, A.data_shape, matrix.T):
        for dtype, tolerance in (float, 1e-11), (np.float32, 1e-4):
            planes = rng.normal(size=(3, *shape)).astype(dtype)
            result = apply(planes)
            assert result.dtype == dtype and result.shape[1:] == (A.data_shape if expected is matrix else A.shape)
            np.testing.assert_allclose(result.reshape(3, -1), planes.reshape(3, -1) @ expected.T, atol=tolerance)
            apply(planes, out := np.full_like(result, np.nan))
            np.testing.assert_array_equal(out, result)
    assert A.norm >= np.linalg.norm(matrix, 2) * (1 - 1e-9)


def interpolation(places, shape):
    """Each row is a product of Keys's kernel along each axis, with the taps past an edge put on the edge."""
    rows = np.ones((places[0].size, 1))
    for line, n in zip(places, shape, strict=True):
        taps = np.arange(-2, n + 2)
        d = abs(line.reshape(-1, 1).clip(0, n - 1) - taps)
        keys = np.select([d < 1, d < 2], [np.polyval([1.5, -2.5, 0, 1], d), np.polyval([-0.5, 2.5, -4, 2], d)])
        rows = np.einsum("pa,pb->pab", rows, keys @ np.eye(n)[taps.clip(0, n - 1)]).reshape(len(rows), -1)
    return rows


@seeded
@given(shapes, st.integers(1, 3), st.sampled_from(BOUNDARIES), seeds)
def test_a_product_convolution_is_the_sum_of_its_terms(shape, count, boundary, seed):
    rng = np.random.default_rng(seed)
    psfs = rng.normal(0.5, 1, (count, *rng.integers(1, 4, len(shape))))
    psfs *= np.sign(psfs.sum(tuple(range(1, psfs.ndim)), keepdims=True))
    weights = rng.normal(size=(count, *shape)) * (rng.random((count, *shape)) < rng.random())
    weights.flat[rng.integers(weights.size)] = 1
    matrix = sum(dense(psf, shape, boundary) * each.ravel() for psf, each in zip(psfs, weights, strict=True))
    assert_is_matrix(ProductConvolution(psfs, weights, boundary), matrix)


def test_psfs_of_different_sizes_share_their_centre():
    rng = np.random.default_rng(0)
    psfs, weights = [rng.random(size) for size in ((1, 1), (4, 3), (2, 5))], rng.random((3, 7, 8))
    x = rng.random((7, 8))
    expected = sum(ndimage.convolve(each * x, psf) for psf, each in zip(psfs, weights, strict=True))
    np.testing.assert_allclose(ProductConvolution(psfs, weights, "reflect").forward(x[None])[0], expected)


def test_windows_of_a_product_convolution_give_their_parts_of_the_data():
    rng = np.random.default_rng(0)
    A, x = ProductConvolution(rng.random((2, 3, 3)), rng.random((2, 12, 14)), "unknown"), rng.random((2, 12, 14))
    y, windows = A.forward(x), pickle.loads(pickle.dumps(A)).window(np.s_[0:4, 1:6], np.s_[6:10, 7:12])
    parts = windows.forward(np.concatenate([x[:, 0:6, 1:8], x[:, 6:12, 7:14]]))
    np.testing.assert_allclose(parts, np.concatenate([y[:, 0:4, 1:6], y[:, 6:10, 7:12]]))
    np.testing.assert_allclose(windows.picture(1).forward(x[:, 6:12, 7:14]), y[:, 6:10, 7:12])


@seeded
@given(shapes, shapes, seeds)
def test_a_warp_is_the_matrix_of_its_interpolation(shape, data_shape, seed):
    places = np.random.default_rng(seed).uniform(-2, 7, (len(shape), *data_shape))
    assert_is_matrix(Warp(places, shape), interpolation(places, shape))
    points = np.eye(np.prod(shape)).reshape(-1, *shape)
    columns = [ndimage.map_coordinates(point, places, order=1, mode="nearest").ravel() for point in points]
    assert_is_matrix(Warp(places, shape, order=1), np.column_stack(columns))


def test_an_affine_map_and_a_flow_move_a_picture_as_scipy_does():
    x, matrix = ndimage.gaussian_filter(grey(40), 2), np.array([[0.98, 0.1, -1.3], [-0.08, 1.03, 2.4], [0, 0, 1]])
    warp = Warp.affine(matrix, x.shape, (30, 44))
    expected = ndimage.affine_transform(x, matrix, output_shape=(30, 44), cval=np.nan)
    np.testing.assert_array_equal(warp.inside, np.isfinite(expected))
    assert np.nanmax(abs(warp.forward(x[None])[0] - expected)) < 3e-3
    flow = np.stack([np.full(x.shape, 2), np.full(x.shape, -3)])
    np.testing.assert_allclose(Warp.flow(flow).forward(x[None])[0], ndimage.shift(x, (-2, 3), order=0, mode="nearest"))


@seeded
@given(shapes, st.lists(st.sampled_from(BOUNDARIES), min_size=1, max_size=3), seeds)
def test_a_stack_of_blurred_warps_is_its_matrices_one_above_another(shape, boundaries, seed):
    rng, frames, blocks = np.random.default_rng(seed), [], []
    for boundary in boundaries:
        psf, flow = rng.random((2,) * len(shape)), rng.normal(size=(len(shape), *shape))
        frames.append(Chain(deblur.Blur(psf, shape, boundary), Warp.flow(flow)))
        blocks.append(dense(psf, shape, boundary) @ interpolation(flow + np.indices(shape), shape))
    assert_is_matrix(Stack(frames), np.vstack(blocks))


def layers(rng):
    psfs, near = rng.random((2, 3, 3)) / 4.5, rng.random(SMALL)
    matrix = dense(psfs[0], SMALL, "reflect") * near.ravel() + dense(psfs[1], SMALL, "reflect") * (1 - near).ravel()
    return ProductConvolution(psfs, [near, 1 - near], "reflect"), matrix


def burst(rng):
    psfs, flows = rng.random((2, 2, 2)) / 3, rng.normal(0, 0.3, (2, 2, *SMALL))
    frames = [Chain(Convolution(psf, SMALL, "zero"), Warp.flow(flow)) for psf, flow in zip(psfs, flows, strict=True)]
    warps = [interpolation(flow + np.indices(SMALL), SMALL) for flow in flows]
    return Stack(frames), np.vstack([dense(psf, SMALL, "zero") @ warp for psf, warp in zip(psfs, warps, strict=True)])


@pytest.mark.parametrize("make", [layers, burst])
@pytest.mark.parametrize(
    ("method", "parameter"), [("sgd", 20), ("gd", 20), ("cgls", 5), ("rl", 20), ("tikhonov", 0.01), ("tv", 0.01)]
)
def test_a_method_does_with_an_operator_what_it_does_with_its_matrix(make, method, parameter):
    rng = np.random.default_rng(0)
    A, matrix = make(rng)
    b = matrix @ rng.uniform(1, 2, matrix.shape[1])
    options = {"method": method, "parameter": parameter} | ({"step": 0.3} if method in ("sgd", "gd") else {})
    ours, theirs = (deblur.solve(each, b, shape=SMALL, **options).x for each in (A, matrix))
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


def linear(A):
    return LinearOperator(A.shape, A.matvec, A.rmatvec)


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array, lambda m: linear(sparse.linalg.aslinearoperator(m))])
def test_any_matrix_becomes_an_operator_on_planes(wrap):
    matrix = np.random.default_rng(0).normal(size=(12, 12))
    A = operator_for(wrap(matrix), (3, 4))
    assert A.shape == (3, 4) and operator_for(wrap(matrix[:6]), (2, 3), (4, 3)).shape == (4, 3)
    assert_is_matrix(A, matrix)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_total_variation_tunes_itself_as_well_without_the_psf(dtype):
    blur = deblur.Blur("disk:2", TRUTH.shape, "reflect")
    truth = np.stack([TRUTH, 3 + TRUTH.T])
    b = deblur.noise.gaussian(operator_for(blur, TRUTH.shape).forward(truth), 0.005).astype(dtype)

    def error(A):
        likelihood = deblur.Likelihood(b, deblur.noise.Noise(0.005), 0.005)
        problem = deblur.Problem(operator_for(A, TRUTH.shape), likelihood, Statistics.of(b[0]), None, False, False)
        assert rms(problem.start() - truth) < 1.5 * rms(b - truth)
        x = Solver.of("tv", "auto", None, False).solve(problem).x
        assert x.dtype == dtype
        return rms(x - truth)

    assert error(linear(blur)) < min(1.05 * error(blur), 0.6 * rms(b - truth))


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (lambda: ProductConvolution([np.ones((3, 3))], np.ones((5, 5)), "zero"), "as many axes"),
        (lambda: ProductConvolution([np.ones((3, 3))], np.ones((2, 5, 5)), "zero"), "each of the 1 PSFs"),
        (lambda: Warp(np.ones((3, 5, 5))), "each axis"),
        (lambda: Warp.flow([[0, 1]], order=2), "cubic"),
        (lambda: Warp.flow([[0, np.nan]]), "finite"),
        (lambda: Warp.affine(np.eye(2), (5, 5)), "2 rows of 3"),
        (lambda: Warp.affine(np.ones((3, 3)), (5, 5)), "no affine map"),
        (lambda: Chain(np.eye(2), np.eye(3)), "agree"),
        (lambda: Stack([np.eye(2), np.eye(3)]), "one shape"),
        (lambda: Stack([]), "at least one"),
        (lambda: operator_for(np.eye(6), (2, 2)), "agree"),
    ],
)
def test_refusals(job, cause):
    with pytest.raises(deblur.DeblurError, match=cause):
        job()
