"""Direct correlation with a list of taps."""

import numpy as np

from .loops import compiled

GROUP = 4  # taps applied in one sweep
_RUN = 1024  # outputs that stay in the first-level cache while every tap is applied


def grouped(offsets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Padded to a multiple of `GROUP` with zero weights."""
    spare = -offsets.size % GROUP
    return np.append(offsets, np.zeros(spare, offsets.dtype)), np.append(weights, np.zeros(spare, weights.dtype))


@compiled
def correlate(x: np.ndarray, offsets: np.ndarray, weights: np.ndarray, out: np.ndarray, add: bool) -> None:
    """out[i] = Σ weights[t] * x[i + offsets[t]] on flat arrays, added to `out` if `add`."""
    for start in range(0, out.size, _RUN):
        run = out[start : start + _RUN]
        if not add:
            run[:] = 0
        for t in range(0, offsets.size, GROUP):
            a, b = x[start + offsets[t] :], x[start + offsets[t + 1] :]
            c, d = x[start + offsets[t + 2] :], x[start + offsets[t + 3] :]
            p, q, r, s = weights[t], weights[t + 1], weights[t + 2], weights[t + 3]
            for i in range(run.size):
                run[i] += p * a[i] + q * b[i] + r * c[i] + s * d[i]
