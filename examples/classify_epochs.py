"""Epochs regularise: training error keeps falling while test error turns.

Fits a noisy curve with a Gaussian kernel by cyclic passes, batch gradient descent, ridge and one pass of SGD.
Prints a Markdown table and draws a figure.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics.pairwise import rbf_kernel

from deblur.classify import IncrementalRegressor

GAMMA = 200.0  # Of the kernel. Its diagonal is 1, and so is κ.
NOISE = 0.7
STEP = 0.99


def curve(X: np.ndarray) -> np.ndarray:
    return np.sin(5 * X[:, 0]) + X[:, 0]


def fit(X: np.ndarray, y: np.ndarray, **options: object) -> IncrementalRegressor:
    model = IncrementalRegressor(kernel="rbf", gamma=GAMMA, step=STEP, fit_intercept=False, random_state=0)
    return model.set_params(**options).fit(X, y)


def spectral_paths(gram: np.ndarray, y: np.ndarray, epochs: np.ndarray) -> dict[str, np.ndarray]:
    """Coefficients, a row for each t, of t steps of gradient descent and of ridge with λ = 1 / (step · t)."""
    values, vectors = np.linalg.eigh(gram)
    values = values.clip(1e-12)
    rate, t = STEP / y.size, epochs[:, None]
    filters = {
        "batch GD": -np.expm1(t * np.log1p(-rate * values)) / values,
        "ridge": 1 / (values + 1 / (rate * t)),
    }
    return {name: gains * (y @ vectors) @ vectors.T for name, gains in filters.items()}


def one_pass(gram: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """Coefficients after one pass of SGD at the step 1/√n, and their average over the pass."""
    last = np.zeros(y.size)
    for i in range(y.size):
        last[i] = STEP / np.sqrt(y.size) * (y[i] - gram[i] @ last)
    return {"one-pass SGD": last, "one-pass SGD, averaged": last * np.arange(y.size, 0, -1) / y.size}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), metavar="DIR", help="folder for the figure")
    parser.add_argument("--small", action="store_true", help="a quick run with fewer epochs")
    args = parser.parse_args(argv)
    args.out.mkdir(parents=True, exist_ok=True)

    rng = np.random.default_rng(0)
    X, X_test = (rng.uniform(-1, 1, (n, 1)) for n in (80, 5000))
    y, y_test = (curve(points) + NOISE * rng.standard_normal(len(points)) for points in (X, X_test))
    gram, test_gram = rbf_kernel(X, gamma=GAMMA), rbf_kernel(X_test, X, gamma=GAMMA)

    def test_error(coefficients: np.ndarray) -> np.ndarray:
        return np.mean((coefficients @ test_gram.T - y_test) ** 2, axis=-1)

    epochs = np.unique(np.logspace(0, *((4, 9) if args.small else (5, 41))).round().astype(int))
    paths = {"cyclic passes": np.array([fit(X, y, epochs=t).dual_coef_ for t in epochs])}
    paths |= spectral_paths(gram, y, epochs)

    figure = Figure(figsize=(9, 3.5), layout="constrained")
    train, test = figure.subplots(1, 2, sharey=True)
    print("| Method | Epochs | Test error |\n|---|---|---|")
    for (name, path), style in zip(paths.items(), ("-", "--", "-"), strict=True):
        errors = test_error(path)
        train.semilogx(epochs, np.mean((path @ gram - y) ** 2, axis=1), style)
        test.semilogx(epochs, errors, style, label=name)
        print(f"| {name}, best on the test set | {epochs[errors.argmin()]} | {errors.min():.3f} |")
    print(f"| cyclic passes, not stopped | {epochs[-1]} | {test_error(paths['cyclic passes'][-1]):.3f} |")
    for stop, marker in ("holdout", "o"), ("balancing", "s"), ("smoothness", "^"):
        model = fit(X, y, stop=stop)
        error = test_error(model.dual_coef_)
        test.plot(model.n_iter_, error, marker, color="k", fillstyle="none", label=f'stop="{stop}"')
        print(f'| cyclic passes, `stop="{stop}"` | {model.n_iter_} | {error:.3f} |')
    for (name, coefficients), colour in zip(one_pass(gram, y).items(), ("C3", "C4"), strict=True):
        test.axhline(test_error(coefficients), color=colour, linestyle=":", label=name)
        print(f"| {name} | 1 | {test_error(coefficients):.3f} |")

    label = "epochs (for ridge, 1 / λ)"
    train.set(title="training", xlabel=label, ylabel="mean squared error")
    test.set(title="test", xlabel=label)
    figure.legend(loc="outside right center")
    figure.savefig(args.out / "classify-epochs.png", dpi=90)


if __name__ == "__main__":
    main()
