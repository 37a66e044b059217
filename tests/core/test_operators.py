import numpy as np
import pytest
from helpers import BOUNDARIES, convolve, dense
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.linalg import LinearOperator

import deblur
from deblur.backend import threads
from deblur.operators import engines

draw = np.random.default_rng(0)
KERNELS = {
    "plain": draw.normal(size=(4, 3)),
    "separable": np.outer(draw.random(6), draw.random(7)),
    "low rank": draw.normal(size=(9, 2)) @ draw.normal(size=(2, 10)),
}


@pytest.fixture(params=["direct", "direct blocks", "one fft", "overlap-save"])
def engine(request, monkeypatch):
    monkeypatch.setattr(engines, "TAPS_PER_FFT", 10**6 if "direct" in request.param else 0)
    if request.param == "direct blocks":
        monkeypatch.setattr(engines, "_even", lambda length, most: min(length, 5))
    if request.param == "overlap-save":
        monkeypatch.setattr(
            engines, "_spectral_window", lambda size, *_: (tuple(k + 4 for k in size), (5,) * len(size))
        )


@pytest.mark.parametrize("kind", KERNELS)
@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_every_engine_equals_the_dense_matrix(engine, boundary, kind):
    A, expected = deblur.Blur(KERNELS[kind], (11, 12), boundary), dense(KERNELS[kind], (11, 12), boundary)
    x, y = draw.normal(size=(A.shape[1], 3)), draw.normal(size=(A.shape[0], 3))
    np.testing.assert_allclose(A @ x, expected @ x, atol=1e-12)
    np.testing.assert_allclose(A.T @ y, expected.T @ y, atol=1e-12)
    assert A._convolution.norm >= np.linalg.norm(expected, 2) * (1 - 1e-12)


def test_the_engine_suits_the_kernel():
    def chosen(kernel):
        engine = engines.choose(kernel, (2048, 2048), (0, 0), np.dtype("f4"))
        return [len(term) for term in engine.terms] if isinstance(engine, engines.Direct) else engine.window

    assert chosen(KERNELS["plain"]) == [1]
    assert chosen(deblur.psf.gaussian(4)) == [2]
    assert chosen(KERNELS["low rank"]) == [2, 2]
    assert max(chosen(deblur.psf.disk(12))) < 400


@given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(0, 4)), min_size=1, max_size=4),
    st.sampled_from(BOUNDARIES),
    st.integers(0, 99),
)
def test_any_shape_equals_scipy_and_has_an_exact_adjoint(axes, boundary, seed):
    rng = np.random.default_rng(seed)
    psf, x = rng.normal(size=[k for k, _ in axes]), rng.normal(size=[k + more for k, more in axes])
    A = deblur.Blur(psf, x.shape, boundary)
    y = rng.normal(size=A.shape[0])
    assert isinstance(A, LinearOperator)
    np.testing.assert_allclose(A @ x.ravel(), convolve(x, psf, boundary).ravel(), atol=1e-11)
    assert y @ (A @ x.ravel()) == pytest.approx((A.T @ y) @ x.ravel(), abs=1e-10)


@pytest.mark.parametrize(("boundary", "mode"), [("reflect", "symmetric"), ("periodic", "wrap"), ("zero", "constant")])
def test_a_psf_larger_than_the_image(boundary, mode):
    psf, x = draw.random((9, 7)), draw.random((3, 2))
    expected = convolve(np.pad(x, ((4, 4), (3, 3)), mode), psf, "unknown")
    A, y = deblur.Blur(psf, x.shape, boundary), draw.random(6)
    np.testing.assert_allclose(A @ x.ravel(), expected.ravel())
    assert (A.T @ y) @ x.ravel() == pytest.approx(y @ expected.ravel())


@pytest.mark.parametrize("spec", ["gaussian:2", "disk:9"])
def test_threads_do_not_change_a_large_product(spec):
    x, A = draw.random((700, 600)), deblur.Blur(spec, (700, 600))
    with threads.limit(1):
        one = A @ x.ravel()
    with threads.limit(3):
        np.testing.assert_array_equal(A @ x.ravel(), one)
    np.testing.assert_allclose(one, convolve(x, A.psf, "full").ravel(), atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones((3, 3)), (8,)), "2 axes"),
        ((np.ones((9, 9)), (8, 8), "unknown"), "smaller PSF"),
        ((np.ones((3, 3)), (8, 8), "mirror"), "reflect"),
        ((np.ones((3, 3)), (8.5, 8)), "whole numbers"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(deblur.DeblurError, match=cause):
        deblur.Blur(*arguments)
