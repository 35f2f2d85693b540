"""The innermost product of small integers, with VNNI or with AVX2: the only loop that differs between the two.

Every sum is exact, since none can overflow or saturate. A weight's byte lies in ±127, and one product runs over at
most 64 quads, which is 256 bytes.

- With VNNI an input's byte is at most 255, and 256 × 255 × 127 < 2³¹.
- With AVX2 it is at most 128. Two neighbouring products are added in an int16, and 2 × 128 × 127 = 32,512 < 2¹⁵.
  They are then widened, and 256 × 128 × 127 < 2³¹.
- With AVX2, binary inputs count as 0 or 1, and each int16 sum takes half of the products: 128 × 127 < 2¹⁵.
- A product of words runs over at most 16 quads, which is 32 words, and 32 × 8,160 × 8,191 < 2³¹.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers
from numpy import uint64
from numpy.typing import NDArray

from hypnic.engine.kernels.cpu.instructions import (
    BINARY_SHIFT,
    HAS_VNNI,
    avx2_dot_binary,
    avx2_dot_bytes,
    avx2_dot_words,
    avx2_widen,
    vnni_dot_bytes,
    vnni_dot_words,
)
from hypnic.engine.kernels.cpu.loop import Floats, inlined
from hypnic.engine.kernels.cpu.simd import Vector, load, reinterpret, store, to_floats, zeros

Quads = NDArray[np.uint32]
Masks = NDArray[np.uint64]  # [rows, 2]: a bit for each of a row's binary quads, and one for each of its grey quads

BYTE_ONE = 255 if HAS_VNNI else 2**BINARY_SHIFT  # an input of 1
BYTE_MAX = 127  # the largest weight
WORD_ONE = 8160
WORD_MAX = 8191
MAX_QUADS = 64  # in one product of bytes. They also fit the first-level cache, and the bits of a mask
ROWS_AT_ONCE = 4

_GREY_BITS = 0x7F7F7F7F  # none is set in a quad whose bytes are all 0 or 128

_lowest_bit: Any = numbers.trailing_zeros


@inlined
def mark_quads(inputs: Quads, masks: Masks, cell_bytes: int) -> None:
    """Find each row's binary quads and its grey ones, for the AVX2 product, which skips those that are all 0."""
    if HAS_VNNI:
        return
    for row in range(len(inputs)):
        non_zero = uint64(0)
        grey = uint64(0)
        for quad in range(inputs.shape[1]):
            cells = inputs[row, quad]
            non_zero |= uint64(cells != 0) << uint64(quad)
            grey |= uint64(cells & _GREY_BITS != 0) << uint64(quad)
        if cell_bytes == 2:
            grey = non_zero  # words have no shortcut
        masks[row, 0] = non_zero & ~grey
        masks[row, 1] = grey


@inlined
def add_product(
    results: Floats, row: int, inputs: Quads, masks: Masks, weights: Quads, steps: Floats, fresh: bool, cell_bytes: int
) -> None:
    """Add inputs [rows, quads] @ weights [quads, lanes] × steps to four rows of `results`. Fresh rows start from 0."""
    if HAS_VNNI:
        a, b, c, d = _vnni_sums(inputs, row, weights, cell_bytes)
        scale = load(steps, 0)
        _add_sums(results, row, a, scale, fresh)
        _add_sums(results, row + 1, b, scale, fresh)
        _add_sums(results, row + 2, c, scale, fresh)
        _add_sums(results, row + 3, d, scale, fresh)
    else:
        for each in range(row, row + ROWS_AT_ONCE):
            sums = _avx2_sums(inputs, masks, uint64(each), weights, cell_bytes)
            _add_sums(results, each, sums, load(steps, 0), fresh)


@inlined
def _add_sums(results: Floats, row: int, sums: Vector, scale: Vector, fresh: bool) -> None:
    # One expression for both cases, or the compiler fuses it for some of the four rows only, and they round unalike.
    store(to_floats(sums) * scale + (zeros() if fresh else load(results, row, 0)), results, row, 0)


@inlined
def _vnni_sums(inputs: Quads, row: int, weights: Quads, cell_bytes: int) -> tuple[Vector, Vector, Vector, Vector]:
    """Return the sums of four rows, which share each load of the weights."""
    a = b = c = d = reinterpret(zeros())
    for index in range(inputs.shape[1]):
        lanes = load(weights, index, 0)
        quad = uint64(index)  # unsigned, which spares each use a check for a negative index
        a = _vnni_dot(a, inputs[row, quad], lanes, cell_bytes)
        b = _vnni_dot(b, inputs[row + 1, quad], lanes, cell_bytes)
        c = _vnni_dot(c, inputs[row + 2, quad], lanes, cell_bytes)
        d = _vnni_dot(d, inputs[row + 3, quad], lanes, cell_bytes)
    return a, b, c, d


@inlined
def _vnni_dot(sums: Vector, quad: int, lanes: Vector, cell_bytes: int) -> Vector:
    return vnni_dot_bytes(sums, quad, lanes) if cell_bytes == 1 else vnni_dot_words(sums, quad, lanes)


@inlined
def _avx2_sums(inputs: Quads, masks: Masks, row: int, weights: Quads, cell_bytes: int) -> Vector:
    """Return the sums of one row, which fill half of the registers. Binary quads cost half as much as grey ones."""
    half_sums = reinterpret(zeros())
    binary = masks[row, 0]
    while binary:
        quad = _lowest_bit(binary)
        half_sums = avx2_dot_binary(half_sums, inputs[row, quad], load(weights, quad, 0))
        binary &= binary - uint64(1)
    sums = avx2_widen(half_sums)
    grey = masks[row, 1]
    while grey:
        quad = _lowest_bit(grey)
        sums = _avx2_dot(sums, inputs[row, quad], load(weights, quad, 0), cell_bytes)
        grey &= grey - uint64(1)
    return sums


@inlined
def _avx2_dot(sums: Vector, quad: int, lanes: Vector, cell_bytes: int) -> Vector:
    return avx2_dot_bytes(sums, quad, lanes) if cell_bytes == 1 else avx2_dot_words(sums, quad, lanes)
