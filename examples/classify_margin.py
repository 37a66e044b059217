"""The margin stop beside a small validation set, on simulated data and on pairs of image classes.

Prints two Markdown tables and draws two figures. Without --mnist, scikit-learn's digits stand in.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtr
from sklearn.datasets import load_digits

from deblur.classify import MarginClassifier

Data = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # Training X and y, then test X and y.

KEYS = "x_train", "y_train", "x_test", "y_test"
SETTINGS = {
    f"{loss}, 1/{divisor}": {"loss": loss, "step": 1 / divisor}
    for divisor, loss in itertools.product((10, 200), ("logistic", "hinge"))
}
STOPS = {"margin": {}, "fresh": {"stop": "fresh"}} | {
    f"validation {size}": {"stop": "validation", "validation_size": size} for size in (32, 128, 512)
}


def two_clouds(noise: np.ndarray) -> Data:
    """Two classes of noise, 1 apart along the first axis. A fifth is kept for testing."""
    y = np.arange(len(noise)) % 2
    X = noise.copy()
    X[:, 0] += y
    cut = len(X) // 5
    return X[cut:], y[cut:], X[:cut], y[:cut]


def image_file(path: str) -> Data:
    try:
        with np.load(path) as file:
            names = {name.lower(): name for name in file}
            X, y, X_test, y_test = (file[names[key]] for key in KEYS)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise argparse.ArgumentTypeError(f"{error}: give an .npz file with {', '.join(KEYS)}") from error
    return X.reshape(len(X), -1), y.ravel(), X_test.reshape(len(X_test), -1), y_test.ravel()


def pair(data: Data, labels: tuple[int, int]) -> Data:
    X, y, X_test, y_test = data
    train, test = np.isin(y, labels), np.isin(y_test, labels)
    return X[train], y[train], X_test[test], y_test[test]


def problems(args: argparse.Namespace, noise: np.ndarray) -> Iterator[tuple[str, Data]]:
    heavy = np.random.default_rng(1).standard_t(2, noise.shape).astype(np.float32)
    yield "Gaussian, σ 0.5", two_clouds(0.5 * noise)
    yield "Student-t, β 0.1", two_clouds(0.1 * heavy)
    X, y = load_digits(return_X_y=True)
    name, digits = ("MNIST", args.mnist) if args.mnist else ("digits", (X[::2], y[::2], X[1::2], y[1::2]))
    yield f"{name} 7 v 9", pair(digits, (7, 9))
    if not args.small:
        yield f"{name} 1 v 8", pair(digits, (1, 8))
    if args.cifar:
        yield "CIFAR-10 deer v airplane", pair(args.cifar, (4, 0))
        yield "CIFAR-10 frog v truck", pair(args.cifar, (6, 9))


def trials(data: Data, count: int, options: dict) -> np.ndarray:
    """Steps and test accuracy, in two rows, for `count` orders of the samples."""
    models = [MarginClassifier(random_state=seed, **options).fit(*data[:2]) for seed in range(count)]
    return np.array([(model.n_iter_, model.score(*data[2:])) for model in models]).T


def table_head(*cells: str) -> None:
    print("", f"| {' | '.join(cells)} |", "|---" * len(cells) + "|", sep="\n")


def sweep(noise: np.ndarray, sigmas: np.ndarray, count: int) -> Figure:
    """The margin stop on ever noisier Gaussians, whose best possible accuracy is known."""
    means: dict[str, list] = {name: [] for name in SETTINGS}
    for sigma in sigmas:
        data = two_clouds(float(sigma) * noise)
        for name, options in SETTINGS.items():
            means[name].append(trials(data, count, options).mean(axis=1))

    figure = Figure(figsize=(9, 3.3), layout="constrained")
    left, right = figure.subplots(1, 2)
    optimal = ndtr(0.5 / sigmas)
    table_head("Loss, step", "Least share of the optimal accuracy", "Steps")
    for name, rows in means.items():
        steps, accuracy = np.transpose(rows)
        left.semilogy(sigmas, steps, ".-")
        right.plot(sigmas, accuracy, ".-", label=name)
        print(f"| {name} | {min(accuracy / optimal):.3f} | {min(steps):.0f} to {max(steps):.0f} |")
    right.plot(sigmas, optimal, "k--", label="optimal")
    left.set(xlabel="σ", ylabel="steps")
    right.set(xlabel="σ", ylabel="test accuracy")
    right.legend()
    return figure


def compare(named: list[tuple[str, Data]], settings: list[str], count: int) -> Figure:
    """Every stop on every problem: a point for each trial."""
    figure = Figure(figsize=(3 * len(settings) + 1, 1.9 * len(named) + 0.6), layout="constrained")
    grid = figure.subplots(len(named), len(settings), sharex=True, sharey="row", squeeze=False)
    table_head("Accuracy (steps)", "Loss, step", *STOPS)
    for (title, data), row in zip(named, grid, strict=True):
        row[0].set_ylabel(title.replace("10 ", "10\n"))
        for name, axes in zip(settings, row, strict=True):
            cells = []
            for (stop, options), marker in zip(STOPS.items(), "*+ooo", strict=True):
                steps, accuracy = trials(data, count, SETTINGS[name] | options)
                axes.semilogx(steps, accuracy, marker, fillstyle="none", markersize=5, label=stop)
                cells.append(f"{accuracy.mean():.3f} ({steps.mean():.0f})")
            axes.minorticks_off()
            print(f"| {title} | {name} | {' | '.join(cells)} |")
    for name, axes in zip(settings, grid[0], strict=True):
        axes.set_title(name)
    figure.supxlabel("steps")
    figure.supylabel("test accuracy")
    figure.legend(handles=grid[0, 0].lines, loc="outside upper center", ncols=len(STOPS))
    return figure


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "mnist", "cifar":
        parser.add_argument(f"--{name}", type=image_file, metavar="FILE", help=f".npz with {', '.join(KEYS)}")
    parser.add_argument("--out", type=Path, default=Path("out"), metavar="DIR", help="folder for the figures")
    parser.add_argument("--small", action="store_true", help="a quick run on little data")
    args = parser.parse_args(argv)
    args.out.mkdir(parents=True, exist_ok=True)

    shape, levels, count = ((3000, 10), 2, 1) if args.small else ((60_000, 500), 8, 10)
    noise = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    sweep(noise, np.linspace(0.05, 2, levels), count).savefig(args.out / "classify-gaussians.png", dpi=90)
    settings = list(SETTINGS)[1:3] if args.small else list(SETTINGS)
    compare(list(problems(args, noise)), settings, count).savefig(args.out / "classify-stops.png", dpi=75)


if __name__ == "__main__":
    main()
