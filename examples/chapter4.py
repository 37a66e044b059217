"""Deconvolution by early stopping: the experiments of chapter 4 of the thesis on terminating SGD.

A 100 × 100 picture is blurred by a 9 × 9 box with zero padding. Prints Markdown tables and draws five
figures.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from skimage.data import camera
from skimage.transform import resize

import deblur
from deblur import diagnostics
from deblur.io import replacing

LEVELS = 0.015, 0.03, 0.06
PUBLISHED = {"sgd": 54, "gd": 48, "cgls": 9}  # the best stops of figure 4.3


@dataclass
class Experiment:
    A: deblur.Blur
    truth: np.ndarray

    def data(self, level: float) -> np.ndarray:
        return deblur.noise.gaussian((self.A @ self.truth.ravel()).reshape(self.A.data_shape), level=level)

    def sigma(self, level: float) -> float:
        return level * np.linalg.norm(self.A @ self.truth.ravel()) / self.A.shape[0] ** 0.5

    def solve(self, level: float, method: str, **options: object) -> deblur.Solution:
        return deblur.solve(self.A, self.data(level), method=method, truth=self.truth, **options)

    def error(self, solution: deblur.Solution) -> float:
        return np.linalg.norm(solution.x - self.truth) / np.linalg.norm(self.truth)


def picard(experiment: Experiment) -> Figure:
    """The problem, and why it needs regularising (figures 4.2 and 4.5)."""
    figure = Figure((11, 3.4), layout="constrained")
    *pictures, plot = figure.subplots(1, 3, width_ratios=[1, 1, 1.7])
    data = experiment.data(LEVELS[0])
    for axes, image, title in zip(pictures, (experiment.truth, data), ("truth", "data"), strict=True):
        axes.imshow(image, cmap="gray", vmin=0, vmax=1)
        axes.set_title(title)
        axes.set_axis_off()
    deblur.picard(experiment.A, data).plot(plot)
    return figure


def semiconvergence(experiment: Experiment) -> Figure:
    """The error falls and then rises (figure 4.3), as proposition 3 expects of gradient descent."""
    print("| Method | Published stop |", " | ".join(f"Best stop, error at {level}" for level in LEVELS), "|")
    print("|---|---|---|---|---|")
    figure = Figure((11, 3.2), layout="constrained")
    for axes, method in zip(figure.subplots(1, 3, sharey=True), PUBLISHED, strict=True):
        best = [experiment.solve(level, method, stop="oracle") for level in LEVELS]
        cells = (f"{each.parameter}, {experiment.error(each):.4f}" for each in best)
        print(f"| {method} | {PUBLISHED[method]} |", " | ".join(cells), "|")
        for level, each in zip(LEVELS, best, strict=True):
            walk = experiment.solve(level, method, parameter=4 * each.parameter)
            errors = diagnostics.error_curve(walk)
            scale = np.linalg.norm(experiment.truth)
            (line,) = axes.semilogx(errors.x[1:], errors.y[1:] / scale, label=f"noise {level}")
            axes.plot(each.parameter, experiment.error(each), "*", color=line.get_color(), markersize=10)
            if method == "gd":
                steps = errors.x[1:]
                expected = diagnostics.expected_error(experiment.A, experiment.truth, experiment.sigma(level), steps)
                axes.plot(steps, expected**0.5 / scale, "k:", label="expected" * (level == LEVELS[-1]))
        axes.set(title=method.upper(), xlabel="epochs" if method == "sgd" else "iterations", ylim=(0.06, 0.25))
        axes.legend(fontsize="small")
    figure.axes[0].set_ylabel("relative error")
    return figure


def gamma(experiment: Experiment) -> Figure:
    """‖Ax‖ along SGD's path (figure 4.4), with the residual rule's stop and the best one."""
    figure = Figure((11, 3.2), layout="constrained")
    for axes, level in zip(figure.subplots(1, 3, sharey=True), LEVELS, strict=True):
        best, chosen = (experiment.solve(level, "sgd", stop=stop).parameter for stop in ("oracle", "residual"))
        curve = diagnostics.gamma_curve(experiment.solve(level, "sgd", parameter=2 * max(best, chosen)))
        axes.plot(curve.x, curve.y)
        axes.plot(chosen, curve.y[chosen], "ko", fillstyle="none", label=f"residual rule, {chosen}")
        axes.plot(best, curve.y[best], "r.", markersize=10, label=f"best, {best}")
        axes.set(title=f"noise {level}", xlabel="epochs")
        axes.legend(loc="lower right")
    figure.axes[0].set_ylabel(curve.ylabel)
    return figure


def delta(experiment: Experiment) -> Figure:
    """The error at the residual rule's stop against δ, beside the δ that the estimated noise gives."""
    print("| Noise | Method | Automatic δ: stop, error over the best | δ = 0.99: stop, error over the best |")
    print("|---|---|---|---|")
    figure = Figure((11, 3.2), layout="constrained")
    for axes, level in zip(figure.subplots(1, 3, sharey=True), LEVELS, strict=True):
        energy = np.sum(experiment.data(level) ** 2)
        for method in PUBLISHED:
            best, *others = (experiment.solve(level, method, stop=s) for s in ("oracle", "residual", "residual:0.99"))
            least = experiment.error(best)
            cells = (f"{each.parameter}, {experiment.error(each) / least:.2f}" for each in others)
            print(f"| {level} | {method} |", " | ".join(cells), "|")
            # One long walk gives every δ's stop: the first point whose share of the energy reaches it.
            walk = experiment.solve(level, method, parameter=5 * best.parameter).history
            reached = np.maximum.accumulate(walk["predicted"] ** 2 / energy)
            gaps = np.geomspace(0.1, max(1 - reached[-1], 1e-5) * 1.001, 300)
            stops = np.searchsorted(reached, 1 - gaps)
            axes.semilogx(gaps, walk["error"][stops] / walk["error"].min(), label=method.upper())
        axes.axvline(level**2, color="k", linestyle=":", label="δ = 1 − noise²")
        axes.set(title=f"noise {level}", xlabel="1 − δ", ylim=(0.95, 2.6))
        axes.invert_xaxis()
    figure.axes[0].set_ylabel("error over the best")
    figure.axes[0].legend(fontsize="small")
    return figure


def filters(experiment: Experiment) -> Figure:
    """At their best points the methods are nearly one filter; and where the L-curve has its corner."""
    figure = Figure((11, 3.4), layout="constrained")
    factors, corner = figure.subplots(1, 2)
    for method in "cgls", "gd", "tikhonov", "tsvd":
        best = experiment.solve(LEVELS[1], method, stop="oracle")
        diagnostics.filter_factors(experiment.A, experiment.data(LEVELS[1]), best.x).plot(factors, method)
    factors.set_xlim(0.01, 1.1)
    diagnostics.l_curve(experiment.solve(LEVELS[1], "tikhonov", stop="lcurve")).plot(corner, "tikhonov")
    return figure


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), metavar="DIR", help="folder for the figures")
    parser.add_argument("--small", action="store_true", help="a quick run on a 32 × 32 picture with a 3 × 3 box")
    parser.add_argument("--overwrite", action="store_true", help="replace figures that exist")
    args = parser.parse_args(argv)
    parts = picard, semiconvergence, gamma, delta, filters
    targets = {args.out / f"chapter-{part.__name__}.png": part for part in parts}
    if not args.overwrite and (taken := next(filter(Path.exists, targets), None)):
        parser.error(f"{taken} exists: give another --out, or --overwrite")
    args.out.mkdir(parents=True, exist_ok=True)

    side, box = (32, 3) if args.small else (100, 9)
    truth = resize(camera(), (side, side), anti_aliasing=True)
    experiment = Experiment(deblur.Blur(f"box:{box}", truth.shape), truth)
    for target, part in targets.items():
        with replacing(target) as temporary:
            part(experiment).savefig(temporary, dpi=30 if args.small else 85)
        print(f"\nDrew {target}.\n")


if __name__ == "__main__":
    main()
