import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from deblur.classify import IncrementalRegressor
from deblur.errors import DeblurError

RULES = "holdout", "balancing"
pytestmark = pytest.mark.filterwarnings("error")


def line(n=60, d=4, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    return X, X.sum(axis=1) + 3 + noise * rng.standard_normal(n)


def fit(X, y, **options):
    return IncrementalRegressor(random_state=0, **options).fit(X, y)


@given(st.integers(2, 12), st.integers(1, 12), st.integers(1, 40))
def test_linear_form_follows_the_textbook_loop(n, d, epochs):
    X, y = line(n, d)
    w, gamma = np.zeros(d), 0.5 / np.max(np.sum(X**2, axis=1))
    for i in list(range(n)) * epochs:
        w -= gamma / n * (w @ X[i] - y[i]) * X[i]
    np.testing.assert_allclose(fit(X, y, epochs=epochs, step=0.5, fit_intercept=False).coef_, w, atol=1e-12)


def test_kernel_form_of_the_dot_product_is_the_linear_form():
    X, y = line()
    new = line(2500, seed=1)[0]
    dual = fit(X, y, kernel=lambda A, B: A @ B.T, epochs=30, fit_intercept=False)
    np.testing.assert_allclose(dual.predict(new), fit(X, y, epochs=30, fit_intercept=False).predict(new))


@pytest.mark.parametrize(("kernel", "metric"), [("rbf", "sqeuclidean"), ("laplacian", "cityblock")])
def test_many_epochs_interpolate(kernel, metric):
    X, y = line(15)
    exact = np.linalg.solve(np.exp(-2 * cdist(X, X, metric)), y - y.mean())
    np.testing.assert_allclose(fit(X, y, kernel=kernel, gamma=2, epochs=3000).dual_coef_, exact, atol=1e-8)


@pytest.mark.parametrize(("n", "smoothness", "epochs"), [(1000, 1, 10), (1001, 1, 11), (3125, 2, 5)])
def test_known_smoothness(n, smoothness, epochs):
    assert fit(*line(n), stop="smoothness", smoothness=smoothness).n_iter_ == epochs


@pytest.mark.parametrize("seed", range(3))
def test_rules_stop_near_the_turn(seed):
    rng = np.random.default_rng(seed)
    X, new = rng.uniform(-1, 1, (100, 1)), np.linspace(-1, 1, 300)[:, None]
    y = np.sin(5 * X[:, 0]) + 0.7 * rng.standard_normal(100)

    def error(**options):
        return np.mean((fit(X, y, kernel="laplacian", gamma=4, **options).predict(new) - np.sin(5 * new.T)) ** 2)

    errors = [error(epochs=2**k) for k in range(13)]
    assert error(stop="holdout") < 1.5 * min(errors)
    # Balancing accepts a bias as large as the noise of later epochs, so it stops on the early side.
    assert error(stop="balancing") < 3 * min(errors) < min(errors[0], errors[-1])


@pytest.mark.parametrize("stop", RULES)
def test_exact_data_are_fitted_and_the_search_ends(stop):
    model = fit(*line(noise=0), stop=stop)
    np.testing.assert_allclose([*model.coef_, model.intercept_], [1, 1, 1, 1, 3], atol=0.02)


@pytest.mark.parametrize("stop", RULES)
def test_a_large_feature_does_not_end_the_search_on_its_plateau(stop):
    X, y = line()
    X = np.column_stack([X, 15 * line(seed=1)[0][:, 0]])
    assert fit(X, y, stop=stop).score(X, y) > 0.95
    with pytest.warns(ConvergenceWarning, match="scale the features"):
        assert "max_epochs" in fit(X, y, stop=stop, max_epochs=500).stop_reason_


@given(st.integers(-40, 40), st.integers(-40, 40), st.sampled_from(RULES))
def test_units_and_origin_do_not_matter(x_exponent, y_exponent, stop):
    X, y = line()
    moved, unit = (X + 100) * 10.0**x_exponent, 10.0**y_exponent
    predicted = fit(moved, (y + 100) * unit, stop=stop).predict(moved) / unit - 100
    np.testing.assert_allclose(predicted, fit(X, y, stop=stop).predict(X), atol=1e-9)


@pytest.mark.parametrize("stop", RULES)
def test_constant_and_tiny_data(stop):
    X, y = line()
    np.testing.assert_allclose(fit(0 * X + 0.1, y, stop=stop).predict(X), y.mean())
    np.testing.assert_allclose(fit(X, 0 * y + 0.1, stop=stop).predict(X), 0.1)
    assert fit([[0], [1]], [2, 4], stop=stop).predict([[0.5]]) == pytest.approx(3)


def test_the_chosen_epochs_can_be_given_back_and_the_kernel_changed():
    X, y = line()
    model = fit(X, y)
    np.testing.assert_array_equal(fit(X, y, epochs=model.n_iter_).coef_, model.coef_)
    model.set_params(kernel="rbf", epochs=5).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), fit(X, y, kernel="rbf", epochs=5).predict(X))


def test_too_many_samples_for_a_kernel_are_refused():
    with pytest.raises(DeblurError, match="Nystroem"):
        fit(*line(200_000, 1), kernel="rbf")


@pytest.mark.parametrize(
    "option",
    [
        {"epochs": 0},
        {"stop": "hold-out"},
        {"smoothness": 0.5},
        {"kernel": "gaussian"},
        {"kernel": lambda A, B: 1.0},
        {"gamma": -1},
        {"step": 100},
        {"validation_fraction": 1},
        {"max_epochs": "many"},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(DeblurError, match=next(iter(option))):
        fit(*line(), **option)
