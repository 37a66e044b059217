"""The scikit-learn contract, and the scripts that use the estimators."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from deblur.classify import IncrementalRegressor, MarginClassifier

ROOT = Path(__file__).parents[2]


def run(script, *arguments):
    runpy.run_path(str(ROOT / script))["main"](list(map(str, arguments)))


def table(capsys):
    lines = capsys.readouterr().out.splitlines()
    return [line[2:-2].split(" | ") for line in lines if line.startswith("| ")]


@pytest.fixture
def images(tmp_path):
    """A folder with a file of 28 × 28 images in which each class lights its own row."""
    rng = np.random.default_rng(0)
    y = np.resize([0, 4, 6, 7, 9], 100)
    X = rng.integers(0, 20, (100, 28, 28), np.uint8)
    X[np.arange(100), y] = 255
    np.savez(tmp_path / "mnist_1789.npz", X_train=X[:50], y_train=y[:50], X_test=X[50:], y_test=y[50:])
    return tmp_path


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        MarginClassifier(max_iter=3000),
        IncrementalRegressor(max_epochs=100),
        IncrementalRegressor(kernel="rbf", stop="balancing", max_epochs=500),
    ],
    ids=repr,
)
def test_scikit_learn_contract(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


@pytest.mark.parametrize(
    ("estimator", "load", "stops", "least"),
    [
        (MarginClassifier, load_breast_cancer, ["margin", "validation"], 0.9),
        (IncrementalRegressor, load_diabetes, ["smoothness", "holdout"], 0.47),
    ],
)
def test_pipeline_grid_search_and_pickle(estimator, load, stops, least):
    X, y = load(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), estimator(random_state=0))
    search = GridSearchCV(pipeline, {f"{estimator.__name__.lower()}__stop": stops}, cv=3).fit(X, y)
    assert search.best_score_ > least
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_margin_example(images, capsys):
    run("examples/classify_margin.py", "--small", "--out", images, "--cifar", images / "mnist_1789.npz")
    margin = {row[0]: float(row[2].split()[0]) for row in table(capsys) if "(" in row[-1]}
    assert margin["digits 7 v 9"] > 0.85
    assert margin["CIFAR-10 frog v truck"] == 1
    assert {path.name for path in images.glob("*.png")} == {"classify-gaussians.png", "classify-stops.png"}


def test_epochs_example(tmp_path, capsys):
    run("examples/classify_epochs.py", "--small", "--out", tmp_path)
    error = {row[0]: float(row[2]) for row in table(capsys)[1:]}
    assert error['cyclic passes, `stop="holdout"`'] < error["cyclic passes, not stopped"]
    best = error["cyclic passes, best on the test set"]
    assert best == pytest.approx(error["batch GD, best on the test set"], rel=0.02)
    assert (tmp_path / "classify-epochs.png").is_file()


def test_benchmark(images, capsys):
    run("benchmarks/classify.py")
    assert float(table(capsys)[-1][-1]) > 0.9
    run("benchmarks/classify.py", "--data", images)
    assert float(table(capsys)[-1][-1]) == 1


@pytest.mark.parametrize(
    ("script", "option"), [("examples/classify_margin.py", "--mnist"), ("benchmarks/classify.py", "--data")]
)
def test_missing_data_are_named(script, option, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        run(script, option, tmp_path / "absent")
    assert "absent" in capsys.readouterr().err
