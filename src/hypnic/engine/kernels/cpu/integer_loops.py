"""Activations and weight updates through products of small integers, compiled by numba.

Integers are kept in *quads* of 32 bits, as the instructions take them. Weights are rounded a tile of 64 × 64 at a time,
with a *step* (the value of an integer 1) for each unit that the tile feeds. So one large weight coarsens only 63
others, and a tile can be rounded while its update still has it in the cache. A *band* is a row of tiles, and a *panel*
a column of them.
"""

from typing import Any

import numba
import numpy as np
from numpy import float32
from numpy.typing import NDArray

from hypnic.engine.kernels.cpu.loop import MATRIX, VECTOR, Arguments, Floats, inlined, loop, panels, share_of
from hypnic.engine.kernels.cpu.products import (
    BYTE_MAX,
    BYTE_ONE,
    MAX_QUADS,
    ROWS_AT_ONCE,
    WORD_ONE,
    Quads,
    add_product,
    mark_quads,
)
from hypnic.engine.kernels.cpu.simd import (
    LANES,
    Vector,
    lane_max,
    load,
    load_part,
    magnitude,
    prefetch,
    reinterpret,
    store,
    store_bytes,
    store_words,
    to_floats,
    transpose,
    zeros,
)
from hypnic.engine.kernels.cpu.unit_loops import ACTIVATION, DRAW, ROUNDER, activate, random_bits, row_key
from hypnic.engine.kernels.cpu.update_loops import UPDATE, ascend, settle

QUADS = LANES // 4  # along the side of a tile
TINY = 1e-30  # keeps a step above 0

BLOCKS = numba.uint32[:, :, :]
MASKS = numba.uint64[:, :, :]  # [blocks, rows, 2], as `mark_quads` fills them
TILES = numba.uint32[:, :, :, :], numba.float32[:, :, :]  # [units / 64, inputs / 64] of [16, 64] quads, and [64] steps
SCRATCH = numba.float32[:, :, :]  # [parts, 64, 64]


@inlined
def _round(x: Vector) -> Vector:
    """Return the nearest whole numbers in the lowest bits of each lane."""
    return reinterpret(x + ROUNDER)


@inlined
def _pack(a: Vector, b: Vector, c: Vector, d: Vector) -> Vector:
    """Round four vectors to bytes, and join them into a quad in each lane."""
    return _round(a) & 0xFF | (_round(b) & 0xFF) << 8 | (_round(c) & 0xFF) << 16 | _round(d) << 24


@inlined
def _row_or_zeros(matrix: Floats, row: int, start: int) -> Vector:
    return load_part(matrix, row, start) if row < len(matrix) else zeros()


# Rounding weights


@inlined
def _round_columns(tile: Floats, quads: Quads, steps: Floats) -> None:
    """Round a tile for the product x @ tile."""
    largest = zeros() + TINY
    for row in range(LANES):
        largest = max(largest, magnitude(load(tile, row, 0)))
    store(largest * (1 / BYTE_MAX / BYTE_ONE), steps, 0)
    scale = BYTE_MAX / largest
    for row in range(0, LANES, 4):
        a = load(tile, row, 0) * scale
        b = load(tile, row + 1, 0) * scale
        c = load(tile, row + 2, 0) * scale
        d = load(tile, row + 3, 0) * scale
        store(_pack(a, b, c, d), quads, row // 4, 0)


@inlined
def _round_rows(tile: Floats, quads: Quads, steps: Floats) -> None:
    """Round a tile for the product x @ tileᵀ. This overwrites the tile."""
    for row in range(LANES):
        weights = load(tile, row, 0)
        largest = max(lane_max(magnitude(weights)), float32(TINY))
        steps[row] = largest * float32(1 / BYTE_MAX / BYTE_ONE)
        store_bytes(_round(weights * (float32(BYTE_MAX) / largest)), tile, row // 4, row % 4 * QUADS)
    transpose(tile, quads)


@inlined
def _round_tile(tile: Floats, band: int, panel: int, copies: Any) -> None:
    """Write a tile into the rounded copies of its matrix, for each direction that has one."""
    forward, forward_steps, backward, backward_steps = copies
    if len(forward):
        _round_columns(tile, forward[panel, band], forward_steps[panel, band])
    if len(backward):
        _round_rows(tile, backward[band, panel], backward_steps[band, panel])


@loop(MATRIX, *TILES, *TILES, SCRATCH)
def round_weights(part: int, parts: int, arguments: Arguments) -> None:
    weight, forward, forward_steps, backward, backward_steps, scratch = arguments[0]
    tile = scratch[part]
    across = panels(weight.shape[1])
    for task in share_of(panels(len(weight)) * across, part, parts):
        band, panel = divmod(task, across)
        for row in range(LANES):
            store(_row_or_zeros(weight, band * LANES + row, panel * LANES), tile, row, 0)
        _round_tile(tile, band, panel, (forward, forward_steps, backward, backward_steps))


# Activations


@loop(MATRIX, numba.int64, BLOCKS, MASKS)
def round_inputs(part: int, parts: int, arguments: Arguments) -> None:
    """Round inputs in [0, 1] to bytes or words, in blocks of [rows, 16] quads: one block for each band of weights."""
    inputs, cell_bytes, rounded, masks = arguments[0]
    for block in share_of(len(rounded), part, parts):
        for row in range(len(inputs)):
            cells = load_part(inputs, row, block * LANES // cell_bytes)
            if cell_bytes == 1:
                store_bytes(_round(cells * BYTE_ONE), rounded, block, row, 0)
            else:
                store_words(_round(cells * WORD_ONE), rounded, block, row, 0)
        mark_quads(rounded[block, :, :QUADS], masks[block], cell_bytes)


@loop(BLOCKS, MASKS, numba.int64, numba.int64, *TILES, SCRATCH, *ACTIVATION)
def multiply_and_activate(part: int, parts: int, arguments: Arguments) -> None:
    """Multiply rounded inputs by rounded weights, and activate the units, up to 64 rows of one panel at a time."""
    inputs, masks, width, cell_bytes, weights, steps, scratch = arguments[0][:7]
    bias, bernoulli, counter, offset, probabilities, states = arguments[0][7:]
    logits = scratch[part]
    groups = panels(len(probabilities))
    height = (len(probabilities) + 4 * groups - 1) // (4 * groups) * 4  # even, so that the threads end together
    all_quads = (width * cell_bytes + 3) // 4
    for task in share_of(len(weights) * groups, part, parts):
        panel, group = divmod(task, groups)
        top = group * height
        start = panel * LANES
        rows = min(height, len(probabilities) - top)
        for block in range(len(inputs)):
            left = inputs[block, top:, : all_quads - block * QUADS]
            marks = masks[block, top:]
            right = weights[panel, block]
            for row in range(0, rows, ROWS_AT_ONCE):
                if cell_bytes == 1:  # passed as a constant, so that the inner loop has no branch
                    add_product(logits, row, left, marks, right, steps[panel, block], block == 0, 1)
                else:
                    add_product(logits, row, left, marks, right, steps[panel, block], block == 0, 2)
        for row in range(rows):
            key = row_key(counter, offset, top + row)
            biased = load(logits, row, 0) + load_part(bias, start)
            activate(biased, top + row, start, bernoulli, key, probabilities, states)


# Learning. Its bytes are rounded up or down at random, so that the gradient is right on average.


@inlined
def _dither(counter: NDArray[np.int64], offset: int, row: int, start: int) -> tuple[Vector, Vector, Vector, Vector]:
    """Return noise for four rows. It is strictly between −½ and ½, so that a whole number stays as it is."""
    upper = random_bits(row_key(counter, offset, row), start)
    lower = random_bits(row_key(counter, offset, row + 1), start)
    return _centred(upper), _centred(upper >> 16), _centred(lower), _centred(lower >> 16)


@inlined
def _centred(bits: Vector) -> Vector:
    return to_floats(bits & 0xFFF) * 2.0**-12 - (0.5 - 2.0**-13)


@inlined
def _weighted(outputs: Floats, row_weights: Floats, mean: Vector, row: int, start: int) -> Vector:
    return (load_part(outputs, row, start) - mean) * row_weights[row] if row < len(outputs) else zeros()


@inlined
def _whole(x: Vector) -> Vector:
    return x + ROUNDER - ROUNDER


@loop(MATRIX, MATRIX, VECTOR, VECTOR, *DRAW, BLOCKS, MASKS, BLOCKS, MATRIX, MATRIX)
def round_factors(part: int, parts: int, arguments: Arguments) -> None:
    """Round the gradient's two factors to [units / 64, rows / 4, 64] quads.

    The left one is the inputs. The right one is the outputs, centred and weighted by row, and has steps and sums.
    """
    inputs, outputs, row_weights, centre, counter, offset, left, masks, right, steps, sums = arguments[0]
    for band in share_of(len(left), part, parts):
        start = band * LANES
        for row in range(0, len(inputs), 4):
            a, b, c, d = _dither(counter, offset, row, start)
            a = _row_or_zeros(inputs, row, start) * BYTE_ONE + a
            b = _row_or_zeros(inputs, row + 1, start) * BYTE_ONE + b
            c = _row_or_zeros(inputs, row + 2, start) * BYTE_ONE + c
            d = _row_or_zeros(inputs, row + 3, start) * BYTE_ONE + d
            store(_pack(a, b, c, d), left, band, row // 4, 0)
        for first in range(0, left.shape[1], MAX_QUADS):
            mark_quads(left[band, first : first + MAX_QUADS].T, masks[first // MAX_QUADS, start:], 1)
    for panel in share_of(len(right), part, parts):
        start = panel * LANES
        mean = load_part(centre, start)
        largest = zeros() + TINY
        for row in range(len(outputs)):
            largest = max(largest, magnitude(_weighted(outputs, row_weights, mean, row, start)))
        scale = BYTE_MAX / largest
        total = zeros()
        for row in range(0, len(outputs), 4):
            a, b, c, d = _dither(counter, offset, row + 2, start)
            a = _whole(_weighted(outputs, row_weights, mean, row, start) * scale + a)
            b = _whole(_weighted(outputs, row_weights, mean, row + 1, start) * scale + b)
            c = _whole(_weighted(outputs, row_weights, mean, row + 2, start) * scale + c)
            d = _whole(_weighted(outputs, row_weights, mean, row + 3, start) * scale + d)
            store(_pack(a, b, c, d), right, panel, row // 4, 0)
            total = total + (a + b + c + d)
        store(largest * (1 / BYTE_MAX / BYTE_ONE), steps, panel, 0)
        store(total / scale, sums, panel, 0)


@loop(BLOCKS, MASKS, BLOCKS, MATRIX, MATRIX, VECTOR, *UPDATE, *TILES, *TILES, SCRATCH)
def update_weight(part: int, parts: int, arguments: Arguments) -> None:
    """Make the gradient from its rounded factors, update the weights, and round them afresh, a tile at a time."""
    left, masks, right, steps, sums, centre = arguments[0][:6]
    value, first_state = arguments[0][7:9]
    update = settle(arguments[0][6:12], True)
    copies = arguments[0][12:16]
    tile = arguments[0][16][part]
    for task in share_of(len(left) * len(right), part, parts):
        band, panel = divmod(task, len(right))
        top = band * LANES
        start = panel * LANES
        rows = min(LANES, len(value) - top)
        for first in range(0, left.shape[1], MAX_QUADS):
            inputs = left[band, first : first + MAX_QUADS].T
            marks = masks[first // MAX_QUADS, top:]
            outputs = right[panel, first:]
            for row in range(0, rows, ROWS_AT_ONCE):
                if first == 0:
                    for unit in range(top + row, top + row + ROWS_AT_ONCE):
                        prefetch(value, unit, start + 15)
                        prefetch(first_state, unit, start + 15)
                add_product(tile, row, inputs, marks, outputs, steps[panel], first == 0, 1)
        for row in range(rows):
            mean = centre[top + row] if len(centre) else float32(0)
            gradient = load(tile, row, 0) - load(sums, panel, 0) * mean
            store(ascend(gradient, top + row, start, update), tile, row, 0)
        for row in range(rows, LANES):
            store(zeros(), tile, row, 0)
        _round_tile(tile, band, panel, copies)
