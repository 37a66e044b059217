"""Row-action steps, x <- x + step (bᵢ - aᵢ·x) aᵢ, on flat arrays. `moves` keeps each multiple of aᵢ."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from .loops import compiled

LANES = 4  # neighbouring taps that one instruction covers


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
    starts: np.ndarray,
    groups: np.ndarray,
    sources: np.ndarray,
    offsets: np.ndarray,
    taps: np.ndarray,
) -> None:
    """For a blur, whose row is one placement of its taps.

    Inside the image, each of the `groups` of LANES taps lies on x from `corner + start` on. A placement
    across the border has a negative corner, and its `taps` lie on `sources[-1 - corner + offsets]`; -1 there
    is a zero.
    """
    for t, row in enumerate(rows):
        corner, misfit = corners[row], b[row]
        if corner >= 0:
            moves[t] = _grouped_step(x, corner, starts, groups, misfit, step)  # type: ignore[call-arg]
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


@intrinsic
def _grouped_step(_: Any, x: Any, corner: Any, starts: Any, groups: Any, datum: Any, step: Any) -> Any:
    """One step, and its move. It is in LLVM's vector types, as the vectoriser skips runs this short."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pixels, places, taps = (
            context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 2, 3)
        )
        corner, datum, step = arguments[1], arguments[4], arguments[5]
        vector, fused = ir.VectorType(datum.type, LANES), ("contract",)
        lanes = [ir.IntType(32)(lane) for lane in range(LANES)]

        def load(base: Any, offset: Any) -> tuple[Any, Any]:
            address = builder.bitcast(builder.gep(base, [offset]), vector.as_pointer())
            return builder.load(address, align=4), address

        def group(k: Any) -> tuple[Any, Any, Any]:
            start = builder.add(corner, builder.load(builder.gep(places.data, [k])))
            return load(taps.data, builder.mul(k, k.type(LANES)))[0], *load(pixels.data, start)

        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            return builder.fadd(builder.fmul(a, b, flags=fused), c, flags=fused)

        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, places.nitems) as loop:
            weights, values, _ = group(loop.index)
            builder.store(multiply_add(weights, values, builder.load(total)), total)
        for lane in lanes:
            datum = builder.fsub(datum, builder.extract_element(builder.load(total), lane))
        move, spread = builder.fmul(step, datum), vector(None)
        for lane in lanes:
            spread = builder.insert_element(spread, move, lane)
        with cgutils.for_range(builder, places.nitems) as loop:
            weights, values, address = group(loop.index)
            builder.store(multiply_add(weights, spread, values), address, align=4)
        return move

    return x.dtype(x, types.intp, starts, groups, x.dtype, x.dtype), generate
