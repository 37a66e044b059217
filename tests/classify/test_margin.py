import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit, ndtr
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from deblur.classify import MarginClassifier
from deblur.classify._learner import Learner, Settings, centre_and_scale
from deblur.errors import DeblurError

STOPS = "margin", "fresh", "validation"
pytestmark = pytest.mark.filterwarnings("error")


def gaussians(n=2000, d=20, sigma=0.3, share=0.5, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) < share * n).astype(int)
    X = sigma * rng.standard_normal((n, d))
    X[:, 0] += y
    return X, y


def share_of_optimal(model, sigma=0.3):
    """The exact accuracy on `gaussians` with equal classes, over the best possible."""
    w, c = model.coef_[0], model.intercept_[0]
    spread = sigma * np.linalg.norm(w)
    return (ndtr((w[0] + c) / spread) + ndtr(-c / spread)) / 2 / ndtr(0.5 / sigma)


def fit(X, y, **options):
    return MarginClassifier(random_state=0, **options).fit(X, y)


def feed(X, y, size, **options):
    """Stream the samples until the model is done. Returns it, and how many it was given."""
    model, end = MarginClassifier(random_state=0, **options), 0
    while end < len(y) and not (end and model.done_):
        model.partial_fit(X[end : end + size], y[end : end + size], classes=np.unique(y))
        end += size
    return model, end


class Interleave:
    """In place of a shuffle: positive, negative, positive..."""

    def permutation(self, n):
        return np.arange(n).reshape(2, -1).T.ravel()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("stop", STOPS)
@pytest.mark.parametrize("hinge", [False, True])
def test_learner_follows_the_textbook_loop(hinge, stop, form):
    X, _ = gaussians(1300, share=0)
    X[::2, 0] += 1
    X[np.abs(X) < 0.2] = 0
    signs = np.resize([1, -1], len(X))
    means = X[:100:2].mean(axis=0), X[1:100:2].mean(axis=0)
    variance = np.sum((X[:100] - np.tile(means, (50, 1))) ** 2) / 100
    xi = signs[:, None] * (X - np.mean(means, axis=0))

    samples, theta, steps, before = iter(np.tile(xi[:1000], (20, 1))), np.zeros(20), 0, -1
    for sample in samples:
        if stop != "validation" and sample @ theta >= 1:
            break
        if stop == "fresh":
            sample = next(samples)
        theta += 0.02 / variance * sample * (sample @ theta < 1 if hinge else expit(-sample @ theta))
        steps += 1
        if stop == "validation" and steps % 50 == 0:
            if (right := np.sum(xi[1000:] @ theta > 0)) <= before:
                break
            before = right

    sides = np.arange(0, 1000, 2), np.arange(1, 1000, 2)
    validation = (form(X[1000:]), signs[1000:] > 0) if stop == "validation" else None
    learner = Learner(Settings(hinge, 0.02, stop, 50, 10**6), form(X), sides, validation)
    learner.learn(form(X), sides, range(10**6), Interleave())
    assert learner.steps == steps >= 100
    np.testing.assert_allclose(learner.theta, theta, atol=1e-12)


def test_sides_without_spread_take_their_scale_from_the_gap():
    centre, scale = centre_and_scale(np.repeat([[0.1, 0.7], [0.4, 0.7]], 50, axis=0), np.arange(100) < 50)
    assert [*centre, scale] == pytest.approx([0.25, 0.7, 0.09])


@pytest.mark.parametrize("stop", STOPS)
@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_near_the_optimal_accuracy(loss, stop):
    model = fit(*gaussians(), loss=loss, stop=stop)
    assert share_of_optimal(model) > 0.97
    assert model.done_
    assert stop in model.stop_reason_


@given(st.integers(-40, 40), st.floats(-1e4, 1e4), st.sampled_from(STOPS))
def test_units_and_origin_do_not_matter(exponent, shift, stop):
    X, y = gaussians(300)
    moved = (X + shift) * 10.0**exponent
    expected = fit(X, y, stop=stop).decision_function(X)
    np.testing.assert_allclose(fit(moved, y, stop=stop).decision_function(moved), expected, atol=1e-7)


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, np.float32, np.uint8, np.ndarray.tolist, sparse.csr_matrix, sparse.coo_array],
)
def test_storage_does_not_matter(form):
    X, y = gaussians(300)
    X = np.round(100 * X).clip(0, 255)
    np.testing.assert_allclose(fit(form(X), y).coef_, fit(X, y).coef_, atol=1e-13)


def test_a_large_mean_in_a_sparse_column_is_harmless():
    X, y = gaussians(300)
    X[np.abs(X) < 0.3] = 0
    X[:, 1] += 1e9
    np.testing.assert_allclose(fit(sparse.csr_array(X), y).coef_, fit(X, y).coef_, atol=1e-12)


@pytest.mark.parametrize("names", [["b", "c", "a"], [7, -2, 40], np.array(["x", "y", "z"], object)])
@pytest.mark.parametrize("stop", STOPS)
def test_several_classes_with_any_labels(names, stop):
    X, y = make_blobs(600, centers=6 * np.eye(3), random_state=0)
    model = fit(X, np.asarray(names)[y], stop=stop)
    assert model.coef_.shape == (3, 3)
    assert model.predict(6 * np.eye(3)).tolist() == list(names)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_a_fit_does_not_copy_or_change_the_matrix(form):
    X, y = gaussians(20_000, d=200, sigma=0.05)
    stored = form(X.astype(np.float32))
    fit(stored, y)  # Compiling takes memory too.
    tracemalloc.start()
    fit(stored, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.15 * 4 * X.size
    assert not (stored != form(X.astype(np.float32))).sum()


@pytest.mark.parametrize("stop", STOPS)
def test_awkward_data_give_a_sensible_model(stop):
    X, y = gaussians()
    assert share_of_optimal(fit(X[np.argsort(y)], np.sort(y), stop=stop)) > 0.97
    assert share_of_optimal(fit(*gaussians(share=0.01), stop=stop)) > 0.95
    assert share_of_optimal(fit(*gaussians(40), stop=stop)) > 0.85
    assert fit([[0], [1]], ["a", "b"], stop=stop).predict([[0.4], [0.6]]).tolist() == ["a", "b"]
    X[:, 1:] = 0.1
    assert not fit(X, y, stop=stop).coef_[0, 1:].any()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("y", [[0, 1, 1], [0, 0, 1], [0, 1, 1, 2]])
def test_constant_data_reach_the_cap_and_predict_the_largest_class(y, form):
    X = form(np.full((10 * len(y), 3), 0.1))
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = fit(X, y * 10, max_iter=333)
    assert model.n_iter_ == 333 * len(model.coef_)
    assert set(model.predict(X)) == {np.bincount(y).argmax()}


@pytest.mark.parametrize("stop", STOPS)
@pytest.mark.parametrize("size", [7, 500])
def test_a_stream_says_when_it_has_enough(size, stop):
    X, y = gaussians(5000)
    model, given = feed(X, y, size, stop=stop, step=0.02)
    assert model.done_
    assert given <= 2000
    assert share_of_optimal(model) > 0.97
    before = model.coef_.copy()
    np.testing.assert_array_equal(model.partial_fit(X, 1 - y).coef_, before)


def test_a_sorted_stream_keeps_little_and_learns():
    X, y = gaussians(6000)
    X, y = X[np.argsort(y)], np.sort(y)
    assert share_of_optimal(feed(X, y, 200)[0]) > 0.97
    model = MarginClassifier().partial_fit(X[:3000], y[:3000], classes=[0, 1])
    assert len(pickle.dumps(model)) < X.nbytes / 10
    assert not model.predict(X).any()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_short_stream_predicts_the_nearest_mean(n_classes):
    X, y = make_blobs(60, centers=n_classes, cluster_std=3, random_state=0)
    model, _ = feed(X, y, 7)
    distances = [np.linalg.norm(X - X[y == k].mean(axis=0), axis=1) for k in range(n_classes)]
    np.testing.assert_array_equal(model.predict(X), np.argmin(distances, axis=0))
    assert not model.done_


def test_a_stream_goes_on_after_a_pickle_a_bad_batch_and_a_change_of_storage():
    X, y = gaussians(600)
    model, _ = feed(X[:300], y[:300], 300)
    copy = pickle.loads(pickle.dumps(model))
    with pytest.raises(DeblurError, match="new label 2"):
        copy.partial_fit(X, y + 1)
    with pytest.raises(DeblurError, match="classes differs"):
        copy.partial_fit(X, y, classes=[0, 1, 2])
    model.partial_fit(X[300:], y[300:])
    np.testing.assert_allclose(copy.partial_fit(sparse.csr_array(X[300:]), y[300:]).coef_, model.coef_)
    assert model.n_iter_ >= 600


def test_nan_is_found_anywhere_in_a_small_matrix_and_where_read_in_a_large_one():
    X, y = gaussians(20_000, d=100, sigma=0.01)
    X[-1, 3] = np.nan
    with pytest.raises(ValueError, match="X contains NaN"):
        fit(X[-10_000:], y[-10_000:])
    assert np.isfinite(fit(X, y).coef_).all()
    X[::50, 3] = np.nan
    with pytest.raises(ValueError, match="X contains NaN"):
        fit(X, y)


def test_bad_data():
    X, y = gaussians(50)
    model = fit(X, y)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        fit(X, y[1:])
    with pytest.raises(DeblurError, match="rescale X"):
        fit(1e200 * X, y)
    with pytest.raises(DeblurError, match="one class"):
        model.fit(X, 0 * y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    "option",
    [
        {"loss": "log"},
        {"stop": None},
        {"step": 0},
        {"step": np.nan},
        {"max_iter": 1.5},
        {"validation_size": 0},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(DeblurError, match=next(iter(option))):
        fit(*gaussians(50), **option)
