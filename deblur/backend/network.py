"""The learned prior's network: six 3×3 layers on cells of 2×2 pixels, in float32 with channels last."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from . import compiled, threads

PIXELS, LANES = 6, 16  # the block of sums that fills the vector registers of AVX2; LLVM adapts it to others


def pack(filters: np.ndarray) -> np.ndarray:
    """Reorder (3, 3, in, out) filters as (groups of LANES outputs, 9 * in, LANES), as `_layer` reads them."""
    rows = np.pad(filters.reshape(-1, filters.shape[-1]), ((0, 0), (0, -filters.shape[-1] % LANES)))
    return np.ascontiguousarray(rows.reshape(len(rows), -1, LANES).swapaxes(0, 1), np.float32)


def apply(
    layers: list[np.ndarray],
    bias: np.ndarray,
    inputs: list[np.ndarray],
    spread: np.ndarray | None,
    shift: int,
) -> np.ndarray:
    """One plane from several periodic ones: a first layer, two residual blocks, and a last layer.

    The network works in multiples of `spread`, which may vary over the plane. `shift` moves the cells by a pixel.
    """
    height, width = inputs[0].shape
    rows, columns = -(-(height + shift) // 2), -(-(width + shift) // (2 * PIXELS)) * PIXELS
    margins = (2 + shift, 2 * rows + 2 - shift - height), (2 + shift, 2 * columns + 2 - shift - width)
    source = np.empty((rows + 2, columns + 2, 4 * len(inputs)), "f4")
    for k, plane in enumerate(inputs):
        _fold(np.pad(plane.astype("f4", copy=False), margins, "wrap"), source, 4 * k)
    a, b = np.zeros((2, rows + 2, columns + 2, bias.shape[1]), "f4")
    trunk, out = (
        np.zeros((rows, columns, bias.shape[1]), "f4"),
        np.empty((rows + 2, columns + 2, LANES), "f4"),
    )
    no_trunk, no_gain = np.empty((0, 0, 0), "f4"), np.empty((0, 0), "f4")
    gain = no_gain if spread is None else (1 / np.pad(spread, margins, "wrap")[2:-2:2, 2:-2:2]).astype("f4")
    wiring = (
        (source, gain, trunk, a, 0.0),
        (a, no_gain, no_trunk, b, 0.0),
        (b, no_gain, trunk, a, 0.0),
        (a, no_gain, no_trunk, b, 0.0),
        (b, no_gain, trunk, a, -np.inf),
        (a, no_gain, no_trunk, out, -np.inf),
    )
    for weights, offsets, (x, *rest, floor) in zip(layers, [*bias, np.zeros(LANES)], wiring, strict=True):
        row = np.tile(offsets.astype("f4"), columns)
        threads.split(_layer, rows, a.size, x, weights, row, *rest, np.float32(floor))
    result = _unfolded(out)[shift : shift + height, shift : shift + width]
    return result if spread is None else result * spread


@compiled
def _fold(plane: np.ndarray, cells: np.ndarray, channel: int) -> None:
    for y in range(len(plane)):
        for x in range(plane.shape[1]):
            cells[y >> 1, x >> 1, channel + 2 * (y & 1) + (x & 1)] = plane[y, x]


@compiled
def _unfolded(cells: np.ndarray) -> np.ndarray:
    plane = np.empty((2 * cells.shape[0] - 4, 2 * cells.shape[1] - 4), np.float32)
    for y in range(len(plane)):
        for x in range(plane.shape[1]):
            plane[y, x] = cells[1 + (y >> 1), 1 + (x >> 1), 2 * (y & 1) + (x & 1)]
    return plane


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
def _layer(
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
            here, w, to = (
                source[y].ctypes.data,
                weights[group].ctypes.data,
                sums.ctypes.data + 4 * LANES * group,
            )
            for x in range(0, width, PIXELS):
                _block(
                    np.intp(here + 4 * x * into),
                    np.intp(w),
                    np.intp(to + 4 * x * across),
                    into,
                    (width + 2) * into,
                    across,
                )  # type: ignore[call-arg]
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
