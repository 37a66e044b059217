"""Row-action steps, x <- x + step (bᵢ - aᵢ·x) aᵢ, on flat arrays. `moves` keeps each multiple of aᵢ."""

import numpy as np

from .loops import compiled


@compiled
def sparse_steps(
    x: np.ndarray,
    b: np.ndarray,
    rows: np.ndarray,
    step: float,
    moves: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
) -> None:
    """For a matrix in compressed sparse rows."""
    for t, row in enumerate(rows):
        misfit = b[row]
        for k in range(starts[row], starts[row + 1]):
            misfit -= entries[k] * x[columns[k]]
        moves[t] = move = step * misfit
        for k in range(starts[row], starts[row + 1]):
            x[columns[k]] += move * entries[k]


@compiled
def field_steps(
    x: np.ndarray,
    b: np.ndarray,
    rows: np.ndarray,
    step: float,
    moves: np.ndarray,
    corners: np.ndarray,
    offsets: np.ndarray,
    sources: np.ndarray,
    nodes: np.ndarray,
    shares: np.ndarray,
    taps: np.ndarray,
) -> None:
    """For a field of PSFs. Tap k of a row reads place `corners[row] + offsets[k]` of the extended image, which shows
    pixel `sources[place]`, or none if that is negative, and whose PSF is `shares[place]` of `taps[nodes[place]]`."""
    entries = np.zeros(offsets.size, x.dtype)
    for t, row in enumerate(rows):
        misfit = b[row]
        for k in range(offsets.size):
            place = corners[row] + offsets[k]
            entries[k] = 0
            if sources[place] >= 0:
                for j in range(nodes.shape[1]):
                    entries[k] += shares[place, j] * taps[nodes[place, j], k]
                misfit -= entries[k] * x[sources[place]]
        moves[t] = move = step * misfit
        for k in range(offsets.size):
            x[sources[corners[row] + offsets[k]]] += move * entries[k]


@compiled
def blur_steps(
    x: np.ndarray,
    b: np.ndarray,
    rows: np.ndarray,
    step: float,
    moves: np.ndarray,
    corners: np.ndarray,
    inside: np.ndarray,
    sources: np.ndarray,
    offsets: np.ndarray,
    taps: np.ndarray,
) -> None:
    """For a blur, whose row is one placement of its taps.

    Within the image they lie on `corner + inside`. A placement across the border has a negative corner, and its
    taps lie on `sources[-1 - corner + offsets]`; -1 there is a zero. Unsigned indices spare numba a test of sign.
    """
    for t, row in enumerate(rows):
        corner, misfit = corners[row], b[row]
        if corner >= 0:
            for k in range(taps.size):
                misfit -= taps[k] * x[np.uint64(corner + inside[k])]
            moves[t] = move = step * misfit
            for k in range(taps.size):
                x[np.uint64(corner + inside[k])] += move * taps[k]
            continue
        place = -1 - corner
        for k in range(taps.size):
            pixel = sources[np.uint64(offsets[k] + place)]
            if pixel >= 0:
                misfit -= taps[k] * x[pixel]
        moves[t] = move = step * misfit
        for k in range(taps.size):
            pixel = sources[np.uint64(offsets[k] + place)]
            if pixel >= 0:
                x[pixel] += move * taps[k]
