"""NumPy's fast path for the steps of ADMM in `methods/splitting.py` and `priors/tv.py`, which give the formulas.

Images are (groups, colours, z, y, x); gradients add a leading axis, for x, y and z as far as they exist.
Differences are periodic. Those along direction d carry a penalty only before the place `ends[d]`, as (z, y, x).
"""

import numpy as np

from .loops import compiled


@compiled
def solve_spectra(
    first: int,
    last: int,
    a: np.ndarray,
    b: np.ndarray,
    transfer: np.ndarray,
    roughness: np.ndarray,
    rho: float,
) -> None:
    """b <- (conj(H) a + rho b) / (|H|² + rho roughness), then a <- H b, on planes of interleaved values."""
    h, r = transfer[2 * first : 2 * last], roughness[first:last]
    for plane in range(len(a)):
        u, v = a[plane, 2 * first : 2 * last], b[plane, 2 * first : 2 * last]
        for i in range(r.size):
            re, im = h[2 * i], h[2 * i + 1]
            scale = np.float32(1) / (re * re + im * im + rho * r[i] + np.float32(1e-30))
            x = (re * u[2 * i] + im * u[2 * i + 1] + rho * v[2 * i]) * scale
            y = (re * u[2 * i + 1] - im * u[2 * i] + rho * v[2 * i + 1]) * scale
            v[2 * i], v[2 * i + 1] = x, y
            u[2 * i], u[2 * i + 1] = re * x - im * y, re * y + im * x


@compiled
def shrink_gradient(
    first: int,
    last: int,
    x: np.ndarray,
    state: np.ndarray,
    target: np.ndarray,
    ends: np.ndarray,
    threshold: float,
    relax: float,
) -> None:
    """The gradient split: one shrinkage for all directions and colours of a pixel, on a range of rows."""
    _, colours, depth, height, width = x.shape
    step, length = np.empty(width, x.dtype), np.empty(width, x.dtype)
    spans = np.empty(len(state), np.intp)
    for row in range(first, last):
        g, z, y = row // (depth * height), row // height % depth, row % height
        for d in range(len(state)):
            spans[d] = ends[d, 2] if z < ends[d, 0] and y < ends[d, 1] else 0
        length[:] = 0
        for c in range(colours):
            here = x[g, c, z, y]
            for d in range(len(state)):
                if d == 0:
                    ahead = here[1:]
                    step[-1] = here[0] - here[-1]
                else:
                    ahead = x[g, c, z, (y + 1) % height] if d == 1 else x[g, c, (z + 1) % depth, y]
                for i in range(ahead.size):
                    step[i] = ahead[i] - here[i]
                s, t = state[d, g, c, z, y], target[d, g, c, z, y]
                for i in range(width):
                    s[i] += relax * (step[i] - (s[i] + t[i]) / np.float32(2))
                for i in range(spans[d]):
                    length[i] += s[i] * s[i]
        for i in range(width):
            length[i] = np.float32(1) - np.float32(2) * threshold / max(np.sqrt(length[i]), threshold)
        for c in range(colours):
            for d in range(len(state)):
                s, t = state[d, g, c, z, y], target[d, g, c, z, y]
                for i in range(spans[d]):
                    t[i] = length[i] * s[i]
                s, t = s[spans[d] :], t[spans[d] :]
                for i in range(s.size):
                    t[i] = s[i]


@compiled
def gradient_adjoint(first: int, last: int, field: np.ndarray, out: np.ndarray) -> None:
    """out <- Dᵀ field, on a range of rows."""
    _, colours, depth, height, width = out.shape
    for row in range(first, last):
        g, z, y = row // (depth * height), row // height % depth, row % height
        for c in range(colours):
            line, here = out[g, c, z, y], field[0, g, c, z, y]
            line[0] = here[-1] - here[0]
            rest, ahead = line[1:], here[1:]
            for i in range(width - 1):
                rest[i] = here[i] - ahead[i]
            for d in range(1, len(field)):
                here = field[d, g, c, z, y]
                behind = field[d, g, c, z, y - 1] if d == 1 else field[d, g, c, z - 1, y]
                for i in range(width):
                    line[i] += behind[i] - here[i]
