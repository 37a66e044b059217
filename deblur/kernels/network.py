"""A 3×3 convolution layer on (height, width, channels) float32 arrays with a one-pixel margin."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from . import compiled

PIXELS, LANES = 6, 16  # the block of sums that fills the vector registers of AVX2; LLVM adapts it to others


def pack(filters: np.ndarray) -> np.ndarray:
    """Reorder (3, 3, in, out) filters as (groups of LANES outputs, 9 * in, LANES), as `layer` reads them."""
    rows = np.pad(filters.reshape(-1, filters.shape[-1]), ((0, 0), (0, -filters.shape[-1] % LANES)))
    return np.ascontiguousarray(rows.reshape(len(rows), -1, LANES).swapaxes(0, 1), np.float32)


@intrinsic
def _block(_: Any, source: Any, weights: Any, out: Any, into: Any, line: Any, across: Any) -> Any:
    """Sums for PIXELS pixels and LANES outputs, from and to addresses.

    Written in LLVM's vector types because its vectoriser does not keep such a block in registers.
    `into`, `line` and `across` are the floats in a source pixel, a source row and an output pixel.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        single, index = ir.FloatType(), ir.IntType(32)
        vector = ir.VectorType(single, LANES)
        x, w, y = (builder.inttoptr(a, single.as_pointer()) for a in arguments[:3])
        into, line, across = arguments[3:]
        number, zero, fused = into.type, ir.Constant(vector, None), ("contract",)
        sums = [cgutils.alloca_once_value(builder, zero) for _ in range(PIXELS)]
        count = builder.mul(into, number(3))

        def lanes(base: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(base, [offset]), vector.as_pointer())

        with cgutils.for_range(builder, number(3)) as r, cgutils.for_range(builder, count) as k:
            tap = builder.add(builder.mul(r.index, count), k.index)
            weight = builder.load(lanes(w, builder.mul(tap, number(LANES))), align=4)
            at = builder.add(builder.mul(r.index, line), k.index)
            for p, total in enumerate(sums):
                value = builder.load(builder.gep(x, [builder.add(at, builder.mul(into, number(p)))]))
                spread = builder.insert_element(zero, value, index(0))
                spread = builder.shuffle_vector(spread, zero, ir.Constant(ir.VectorType(index, LANES), None))
                product = builder.fmul(spread, weight, flags=fused)
                builder.store(builder.fadd(builder.load(total), product, flags=fused), total)
        for p, total in enumerate(sums):
            builder.store(builder.load(total), lanes(y, builder.mul(across, number(p))), align=4)

    return types.void(*[types.intp] * 6), generate


@compiled
def layer(
    first: int,
    last: int,
    source: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    gain: np.ndarray,
    trunk: np.ndarray,
    out: np.ndarray,
    floor: float,
) -> None:
    """out <- max(gain * (weights ⋆ source) + bias, floor) inside the margin, on a range of rows.

    `bias` holds one whole row, whose width is a multiple of PIXELS. `gain` (one a pixel) may be empty.
    Unless `trunk` is empty, the sum is added to it and the result goes on in its place: a residual connection.
    """
    width, into, across = source.shape[1] - 2, source.shape[2], out.shape[2]
    sums = np.empty(width * across, np.float32)
    for y in range(first, last):
        for group in range(len(weights)):
            here, w, to = source[y].ctypes.data, weights[group].ctypes.data, sums.ctypes.data + 4 * LANES * group
            for x in range(0, width, PIXELS):
                _block(np.intp(here + 4 * x * into), np.intp(w), np.intp(to + 4 * x * across), into, (width + 2) * into, across)  # type: ignore[call-arg]
        if gain.size:
            for x in range(width):
                pixel = sums[x * across : (x + 1) * across]
                for i in range(across):
                    pixel[i] *= gain[y, x]
        for i in range(sums.size):
            sums[i] += bias[i]
        if trunk.size:
            kept = trunk[y].reshape(-1)
            for i in range(sums.size):
                sums[i] += kept[i]
                kept[i] = sums[i]
        row = out[y + 1].reshape(-1)[across:]
        for i in range(sums.size):
            row[i] = max(sums[i], floor)
