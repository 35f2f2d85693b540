"""Products of small integers, compiled by numba. The instruction takes four bytes at once, so they are kept in *quads*.

Weights are rounded a tile of 64 × 64 at a time, with a step of its own for each unit that the tile feeds: one large
weight coarsens only 63 others, and a tile can be rounded while its update still has it in the cache.
"""

from typing import Any

import numba
import numpy as np
from numpy import float32
from numpy.typing import NDArray

from hypnic.engine.kernels.cpu.loop import MATRIX, VECTOR, Arguments, Floats, inlined, loop, panels, share_of
from hypnic.engine.kernels.cpu.simd import (
    LANES,
    Vector,
    dot_bytes,
    dot_words,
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
from hypnic.engine.kernels.cpu.unit_loops import DRAW, FIRING, ROUNDER, activate, ascend, random_bits, row_key

Quads = NDArray[np.uint32]

QUADS = LANES // 4  # along the side of a tile
ON, LARGEST = 255, 127  # the byte of an input of 1, and of the largest weight or output
WIDE_ON, WIDE_LARGEST = 32 * ON, 2**13 - 1  # the same in cells of two bytes: a tile's 32 products just fit an int32
TINY = 1e-30  # keeps a step above 0
QUADS_AT_ONCE = 64  # fit the first-level cache, and cannot overflow a sum

BLOCKS = numba.uint32[:, :, :]
TILES = numba.uint32[:, :, :, :], numba.float32[:, :, :]  # [units / 64, inputs / 64] of [16, 64] quads, and [64] steps
SCRATCH = numba.float32[:, :, :]  # [parts, 64, 64]


@inlined
def _quads(a: Vector, b: Vector, c: Vector, d: Vector) -> Vector:
    """Round four vectors to bytes, and join them lane by lane."""
    a, b, c, d = reinterpret(a + ROUNDER), reinterpret(b + ROUNDER), reinterpret(c + ROUNDER), reinterpret(d + ROUNDER)
    return a & 0xFF | (b & 0xFF) << 8 | (c & 0xFF) << 16 | d << 24


@inlined
def _dot(sums: Vector, cells: int, lanes: Vector, size: int) -> Vector:
    return dot_bytes(sums, cells, lanes) if size == 1 else dot_words(sums, cells, lanes)


@inlined
def _add_product(
    totals: Floats, row: int, left: Quads, right: Quads, quads: int, step: Vector, fresh: bool, size: int
) -> None:
    """Four rows of `totals` gain left [rows, quads] @ right [quads, lanes] × step. Fresh ones start from 0."""
    a = b = c = d = reinterpret(zeros())
    for quad in range(quads):
        lanes, at = load(right, quad, 0), np.uint64(quad)
        a, b = _dot(a, left[row, at], lanes, size), _dot(b, left[row + 1, at], lanes, size)
        c, d = _dot(c, left[row + 2, at], lanes, size), _dot(d, left[row + 3, at], lanes, size)
    _add_sums(totals, row, a, step, fresh)
    _add_sums(totals, row + 1, b, step, fresh)
    _add_sums(totals, row + 2, c, step, fresh)
    _add_sums(totals, row + 3, d, step, fresh)


@inlined
def _add_sums(totals: Floats, row: int, sums: Vector, step: Vector, fresh: bool) -> None:
    # One expression for both cases, or the compiler fuses it for some of the four rows only, and they round unalike.
    store(to_floats(sums) * step + (zeros() if fresh else load(totals, row, 0)), totals, row, 0)


# Rounding weights


@inlined
def _round_columns(tile: Floats, quads: Quads, steps: Floats) -> None:
    """For the product x @ tile."""
    top = zeros() + TINY
    for row in range(LANES):
        top = max(top, magnitude(load(tile, row, 0)))
    store(top * (1 / LARGEST / ON), steps, 0)
    scale = LARGEST / top
    for row in range(0, LANES, 4):
        a, b, c, d = load(tile, row, 0), load(tile, row + 1, 0), load(tile, row + 2, 0), load(tile, row + 3, 0)
        store(_quads(a * scale, b * scale, c * scale, d * scale), quads, row // 4, 0)


@inlined
def _round_rows(tile: Floats, quads: Quads, steps: Floats) -> None:
    """For the product x @ tileᵀ. Overwrites the tile."""
    for row in range(LANES):
        weights = load(tile, row, 0)
        top = max(lane_max(magnitude(weights)), float32(TINY))
        steps[row] = top * float32(1 / LARGEST / ON)
        store_bytes(reinterpret(weights * (float32(LARGEST) / top) + ROUNDER), tile, row // 4, row % 4 * QUADS)
    transpose(tile, quads)


@inlined
def _round_tile(tile: Floats, band: int, panel: int, copies: Any) -> None:
    forward, forward_steps, backward, backward_steps = copies
    if len(forward):
        _round_columns(tile, forward[panel, band], forward_steps[panel, band])
    if len(backward):
        _round_rows(tile, backward[band, panel], backward_steps[band, panel])


@loop(MATRIX, *TILES, *TILES, SCRATCH)
def round_weights(part: int, parts: int, arguments: Arguments) -> None:
    weight, forward, forward_steps, backward, backward_steps, scratch = arguments[0]
    tile, across = scratch[part], panels(weight.shape[1])
    for task in share_of(panels(len(weight)) * across, part, parts):
        band, panel = divmod(task, across)
        for row in range(LANES):
            unit = band * LANES + row
            store(load_part(weight, unit, panel * LANES) if unit < len(weight) else zeros(), tile, row, 0)
        _round_tile(tile, band, panel, (forward, forward_steps, backward, backward_steps))


# Firing


@loop(MATRIX, numba.int64, BLOCKS)
def round_inputs(part: int, parts: int, arguments: Arguments) -> None:
    """To [blocks, rows, 16] quads, in cells of so many bytes."""
    inputs, size, rounded = arguments[0]
    for block in share_of(len(rounded), part, parts):
        for row in range(len(inputs)):
            cells = load_part(inputs, row, block * LANES // size)
            if size == 1:
                store_bytes(reinterpret(cells * ON + ROUNDER), rounded, block, row, 0)
            else:
                store_words(reinterpret(cells * WIDE_ON + ROUNDER), rounded, block, row, 0)


@loop(BLOCKS, numba.int64, numba.int64, *TILES, SCRATCH, *FIRING)
def fire(part: int, parts: int, arguments: Arguments) -> None:
    inputs, width, size, weights, steps, scratch, bias, first, counter, offset, probabilities, states = arguments[0]
    totals, bands = scratch[part], panels(len(probabilities))
    height = (len(probabilities) + 4 * bands - 1) // (4 * bands) * 4  # even bands, so that the threads end together
    for task in share_of(len(weights) * bands, part, parts):
        panel, band = divmod(task, bands)
        top, start = band * height, panel * LANES
        rows = min(height, len(probabilities) - top)
        for block in range(len(inputs)):
            left, right = inputs[block, top:], weights[panel, block]
            quads = min(QUADS, (width * size + 3) // 4 - block * QUADS)
            for row in range(0, rows, 4):
                if size == 1:  # as a constant, so that the inner loop has no branch
                    _add_product(totals, row, left, right, quads, load(steps, panel, block, 0), block == 0, 1)
                else:
                    _add_product(totals, row, left, right, quads, load(steps, panel, block, 0), block == 0, 2)
        for row in range(rows):
            key = row_key(counter, offset, top + row)
            activate(load(totals, row, 0) + load_part(bias, start), top + row, start, first, key, probabilities, states)


# Learning. Its bytes are rounded up or down at random, so that the gradient is right on average.


@inlined
def _dither(counter: NDArray[np.int64], offset: int, row: int, start: int) -> tuple[Vector, Vector, Vector, Vector]:
    """For four rows. Strictly between −½ and ½, so that a whole number stays as it is."""
    upper = random_bits(row_key(counter, offset, row), start)
    lower = random_bits(row_key(counter, offset, row + 1), start)
    return _centred(upper), _centred(upper >> 16), _centred(lower), _centred(lower >> 16)


@inlined
def _centred(bits: Vector) -> Vector:
    return to_floats(bits & 0xFFF) * 2.0**-12 - (0.5 - 2.0**-13)


@inlined
def _row_or_zeros(matrix: Floats, row: int, start: int) -> Vector:
    return load_part(matrix, row, start) if row < len(matrix) else zeros()


@inlined
def _weighed(outputs: Floats, shares: Floats, mean: Vector, row: int, start: int) -> Vector:
    return (load_part(outputs, row, start) - mean) * shares[row] if row < len(outputs) else zeros()


@inlined
def _whole(x: Vector) -> Vector:
    return x + ROUNDER - ROUNDER


@loop(MATRIX, MATRIX, VECTOR, VECTOR, *DRAW, BLOCKS, BLOCKS, MATRIX, MATRIX)
def round_factors(part: int, parts: int, arguments: Arguments) -> None:
    """The inputs and the weighed, centred outputs, to [units / 64, rows / 4, 64] quads; the latter's steps and sums."""
    inputs, outputs, shares, centre, counter, offset, left, right, steps, sums = arguments[0]
    for panel in share_of(len(left), part, parts):
        start = panel * LANES
        for row in range(0, len(inputs), 4):
            a, b, c, d = _dither(counter, offset, row, start)
            a, b = _row_or_zeros(inputs, row, start) * ON + a, _row_or_zeros(inputs, row + 1, start) * ON + b
            c, d = _row_or_zeros(inputs, row + 2, start) * ON + c, _row_or_zeros(inputs, row + 3, start) * ON + d
            store(_quads(a, b, c, d), left, panel, row // 4, 0)
    for panel in share_of(len(right), part, parts):
        start, top, total = panel * LANES, zeros() + TINY, zeros()
        mean = load_part(centre, start)
        for row in range(len(outputs)):
            top = max(top, magnitude(_weighed(outputs, shares, mean, row, start)))
        scale = LARGEST / top
        for row in range(0, len(outputs), 4):
            a, b, c, d = _dither(counter, offset, row + 2, start)
            a = _whole(_weighed(outputs, shares, mean, row, start) * scale + a)
            b = _whole(_weighed(outputs, shares, mean, row + 1, start) * scale + b)
            c = _whole(_weighed(outputs, shares, mean, row + 2, start) * scale + c)
            d = _whole(_weighed(outputs, shares, mean, row + 3, start) * scale + d)
            store(_quads(a, b, c, d), right, panel, row // 4, 0)
            total = total + (a + b + c + d)
        store(top * (1 / LARGEST / ON), steps, panel, 0)
        store(total / scale, sums, panel, 0)


@loop(BLOCKS, BLOCKS, MATRIX, MATRIX, VECTOR, MATRIX, MATRIX, VECTOR, *TILES, *TILES, SCRATCH)
def learn(part: int, parts: int, arguments: Arguments) -> None:
    left, right, steps, sums, centre, value, velocity, rates = arguments[0][:8]
    copies, tile, pace = arguments[0][8:12], arguments[0][12][part], (rates[0], rates[1], rates[2])
    for task in share_of(len(left) * len(right), part, parts):
        band, panel = divmod(task, len(right))
        top, start = band * LANES, panel * LANES
        rows = min(LANES, len(value) - top)
        for first in range(0, left.shape[1], QUADS_AT_ONCE):
            inputs, outputs = left[band, first:].T, right[panel, first:]
            for row in range(0, rows, 4):
                for unit in range(top + row, top + row + 4 if first == 0 else 0):
                    prefetch(value, unit, start + 15)
                    prefetch(velocity, unit, start + 15)
                quads = min(QUADS_AT_ONCE, len(outputs))
                _add_product(tile, row, inputs, outputs, quads, load(steps, panel, 0), first == 0, 1)
        for row in range(rows):
            slope = load(tile, row, 0) - load(sums, panel, 0) * (centre[top + row] if len(centre) else float32(0))
            store(ascend(slope, top + row, start, value, velocity, pace), tile, row, 0)
        for row in range(rows, LANES):
            store(zeros(), tile, row, 0)
        _round_tile(tile, band, panel, copies)
