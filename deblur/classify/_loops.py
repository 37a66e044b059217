"""The compiled loops. Callers pass writable C-ordered float64 and int64, so each compiles once."""

import math

import numpy as np

from ..jit import compiler

# Reordering lets the dot products vectorise; infinities keep their meaning.
_compile = compiler(fastmath={"reassoc", "contract"})


@_compile
def margin_steps(
    values: np.ndarray,
    columns: np.ndarray | None,
    starts: np.ndarray,
    order: np.ndarray,
    signs: np.ndarray,
    centre: np.ndarray,
    theta: np.ndarray,
    rate: float,
    hinge: bool,
    goal: float,
    fresh: bool,
) -> tuple[int, bool]:
    """Step `theta` in place on ξ = sign · (row - centre) until ξ·θ >= goal. Returns (steps, goal met).

    The rows are in CSR form; `columns` is None if they are dense, which compiles apart. With `fresh`,
    samples take turns: one is only tested, the next only stepped on.

    Centring would fill a sparse row. So there θ is held as `theta - owed * centre` and settled at the
    end, and a step touches the stored values alone.
    """
    owed = theta_centre = centre_centre = 0.0
    if columns is not None:
        for j in range(theta.size):
            theta_centre += theta[j] * centre[j]
            centre_centre += centre[j] * centre[j]

    steps, met = 0, False
    for k in range(order.size):
        first, last = starts[order[k]], starts[order[k] + 1]
        row = values[first:last]
        score = row_centre = 0.0
        if columns is None:
            for j in range(row.size):
                score += (row[j] - centre[j]) * theta[j]
        else:
            for j in range(row.size):
                score += row[j] * theta[columns[first + j]]
                row_centre += row[j] * centre[columns[first + j]]
            score -= theta_centre + owed * (row_centre - centre_centre)
        margin = signs[k] * score

        if not fresh or k % 2 == 0:
            met = margin >= goal
            if met:
                break
            if fresh:
                continue

        slope = (1.0 if margin < 1 else 0.0) if hinge else 1 / (1 + math.exp(margin))
        move = rate * slope * signs[k]
        if columns is None:
            for j in range(row.size):
                theta[j] += move * (row[j] - centre[j])
        else:
            for j in range(row.size):
                theta[columns[first + j]] += move * row[j]
            theta_centre += move * row_centre
            owed += move
        steps += 1

    if columns is not None:
        for j in range(theta.size):
            theta[j] -= owed * centre[j]
    return steps, met


@_compile
def cyclic_epochs(
    design: np.ndarray,
    order: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    rate: float,
    dual: bool,
    epochs: int,
) -> None:
    """Pass `epochs` times over the rows in `order`, moving each row of `weights` towards its `targets`.

    With `dual`, `design` is a Gram matrix and a step changes one coefficient.
    """
    for _ in range(epochs):
        for i in order:
            row = design[i]
            for k in range(len(weights)):
                w = weights[k]
                predicted = 0.0
                for j in range(w.size):
                    predicted += w[j] * row[j]
                move = rate * (targets[k, i] - predicted)
                if dual:
                    w[i] += move
                else:
                    for j in range(w.size):
                        w[j] += move * row[j]
