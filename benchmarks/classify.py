"""Time to fit 7 against 9, and the accuracy reached: MarginClassifier beside scikit-learn's SGDClassifier."""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier

from deblur.classify import MarginClassifier

MODELS = {
    "SGDClassifier()": SGDClassifier(),
    'SGDClassifier(loss="log_loss")': SGDClassifier(loss="log_loss"),
    "SGDClassifier(max_iter=1, tol=None)": SGDClassifier(max_iter=1, tol=None),
    "MarginClassifier()": MarginClassifier(),
}


def load(file: Path | None) -> list[tuple[np.ndarray, np.ndarray]]:
    """The training and the test set, with pixels in [0, 1]."""
    if file:
        with np.load(file) as data:
            parts = [(data[f"X_{part}"].reshape(-1, 784) / 255, data[f"y_{part}"]) for part in ("train", "test")]
    else:
        X, y = load_digits(return_X_y=True)
        parts = [(X[start::2] / 16, y[start::2]) for start in (0, 1)]
    return [(X[np.isin(y, (7, 9))], y[np.isin(y, (7, 9))]) for X, y in parts]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="folder with mnist_1789.npz (default: scikit-learn's digits)"
    )
    args = parser.parse_args(argv)
    file = args.data and args.data / "mnist_1789.npz"
    if file and not file.is_file():
        parser.error(f"{file} is missing: give the folder that holds it")
    train, test = load(file)
    MarginClassifier().fit(*train)  # Compiles the loop, or loads it.

    print(f"{'MNIST' if file else 'Digits'} 7 v 9, {len(train[1])} samples, median of 5 seeds\n")
    print("| Model | Fit, ms | Speed | Steps | Test accuracy |\n|---|---|---|---|---|")
    baseline = None
    for name, prototype in MODELS.items():
        runs = []
        for seed in range(5):
            model = clone(prototype).set_params(random_state=seed)
            start = time.perf_counter()
            model.fit(*train)
            elapsed = time.perf_counter() - start
            steps = model.t_ - 1 if isinstance(model, SGDClassifier) else model.n_iter_
            runs.append((elapsed, steps, model.score(*test)))
        seconds, steps, accuracy = np.median(runs, axis=0)
        baseline = baseline or seconds
        print(f"| `{name}` | {1000 * seconds:.1f} | {baseline / seconds:.1f}× | {steps:.0f} | {accuracy:.3f} |")


if __name__ == "__main__":
    main()
