"""Float32 products that skip zeros, and what follows a product, compiled by numba."""

from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe import numbers
from numpy import float32
from numpy.typing import NDArray

from hypnic.engine.kernels.cpu.loop import MATRIX, VECTOR, Arguments, Floats, inlined, loop, panels, share_of
from hypnic.engine.kernels.cpu.simd import LANES, Vector, load_part, non_zero_lanes, store_part, zeros
from hypnic.engine.kernels.cpu.unit_loops import ACTIVATION, activate, row_key
from hypnic.engine.kernels.cpu.update_loops import UPDATE, Update, ascend, settle

Places = NDArray[np.uint32]

_lowest_bit: Any = numbers.trailing_zeros

PLACES = numba.uint32[:, :]
STACK = numba.float32[:, :, :]
CENTRING = VECTOR, MATRIX  # the inputs' centre, and the errors' sums [1, units]


@inlined
def _find_non_zero(factors: Floats, places: Places) -> int:
    """List the places of the factors that are not 0, and return how many there are."""
    found = np.uint64(0)  # unsigned, which spares each use a check for a negative index
    for index in range(len(factors)):
        places[found] = index
        found += np.uint64(float32(factors[index]).view(np.int32) != 0)  # the bits compare faster than the float
    return int(np.int64(found))


@inlined
def _find_non_zero_in_row(factors: Floats, places: Places) -> int:
    """Do the same for contiguous factors, a vector at a time."""
    found = np.uint64(0)
    for start in range(0, len(factors), LANES):
        lanes = non_zero_lanes(load_part(factors, start))
        while lanes:
            places[found] = np.uint64(start) + _lowest_bit(lanes)
            found += np.uint64(1)
            lanes &= lanes - np.uint64(1)
    return int(np.int64(found))


@inlined
def _combine(factors: Floats, matrix: Floats, places: Places, count: int, start: int) -> Vector:
    """Return 64 columns of factors @ matrix, from the factors at the listed places."""
    total = zeros()
    for index in range(count):
        total = total + load_part(matrix, places[index], start) * factors[places[index]]
    return total


@inlined
def _ascend_centred(gradient: Vector, row: int, start: int, centre: Floats, sums: Floats, update: Update) -> None:
    if len(centre):
        gradient = gradient - load_part(sums, 0, start) * centre[row]
    ascend(gradient, row, start, update)


@numba.njit("float64(float32[:, :])", cache=True)
def density(matrix: Floats) -> float:
    """Estimate the share of non-zero cells from some 1,000 spread over the matrix. A wrong guess costs only time."""
    columns = matrix.shape[1]
    seen = 0
    non_zero = 0
    for cell in range(0, matrix.size, matrix.size // 1024 | 1):
        seen += 1
        non_zero += matrix[cell // columns, (cell + cell // columns) % columns] != 0
    return non_zero / seen


@loop(MATRIX, MATRIX, PLACES, STACK)
def sparse_product(part: int, parts: int, arguments: Arguments) -> None:
    """Multiply `left` by `right`. Each layer of the result is the product over one band of the rows of `right`."""
    left, right, places, result = arguments[0]
    bands, rows, columns = result.shape
    for task in share_of(bands * rows, part, parts):
        band, row = divmod(task, rows)
        top = band * len(right) // bands
        bottom = (band + 1) * len(right) // bands
        count = _find_non_zero(left[row, top:bottom], places[part])
        for start in range(0, columns, LANES):
            store_part(_combine(left[row, top:], right[top:], places[part], count, start), result, band, row, start)


@loop(STACK, *ACTIVATION)
def activate_stack(part: int, parts: int, arguments: Arguments) -> None:
    """Add up the stack's layers and the bias, and activate the units."""
    stack, bias, bernoulli, counter, offset, probabilities, states = arguments[0]
    for row in share_of(len(probabilities), part, parts):
        key = row_key(counter, offset, row)
        for start in range(0, len(bias), LANES):
            logits = load_part(bias, start)
            for layer in range(len(stack)):
                logits = logits + load_part(stack, layer, row, start)
            activate(logits, row, start, bernoulli, key, probabilities, states)


@loop(MATRIX, MATRIX, PLACES, *ACTIVATION)
def activate_from_sparse(part: int, parts: int, arguments: Arguments) -> None:
    """Add up the weights of the few inputs that are on, and activate the units."""
    inputs, weight, places = arguments[0][:3]
    bias, bernoulli, counter, offset, probabilities, states = arguments[0][3:]
    for row in share_of(len(inputs), part, parts):
        key = row_key(counter, offset, row)
        count = _find_non_zero_in_row(inputs[row], places[part])
        for start in range(0, len(bias), LANES):
            logits = _combine(inputs[row], weight, places[part], count, start) + load_part(bias, start)
            activate(logits, row, start, bernoulli, key, probabilities, states)


@loop(MATRIX, MATRIX)
def transpose(part: int, parts: int, arguments: Arguments) -> None:
    source, target = arguments[0]
    for row in share_of(len(target), part, parts):
        for column in range(len(source)):
            target[row, column] = source[column, row]


@loop(MATRIX, VECTOR, VECTOR, MATRIX, MATRIX)
def weigh(part: int, parts: int, arguments: Arguments) -> None:
    """Compute the errors, (outputs − centre) × row weights, and their sum for each unit."""
    outputs, row_weights, centre, errors, sums = arguments[0]
    for panel in share_of(panels(outputs.shape[1]), part, parts):
        start = panel * LANES
        total = zeros()
        mean = load_part(centre, start)
        for row in range(len(outputs)):
            error = (load_part(outputs, row, start) - mean) * row_weights[row]
            store_part(error, errors, row, start)
            total = total + error
        store_part(total, sums, 0, start)


@loop(MATRIX, MATRIX, PLACES, *CENTRING, *UPDATE)
def sparse_update(part: int, parts: int, arguments: Arguments) -> None:
    """Update the weights. Each piece of the gradient is used as it is made, so the whole is never stored."""
    inputs, errors, places, centre, sums = arguments[0][:5]
    update = settle(arguments[0][5:], True)
    for unit in share_of(inputs.shape[1], part, parts):
        count = _find_non_zero(inputs[:, unit], places[part])
        for start in range(0, errors.shape[1], LANES):
            gradient = _combine(inputs[:, unit], errors, places[part], count, start)
            _ascend_centred(gradient, unit, start, centre, sums, update)


@loop(MATRIX, *CENTRING, *UPDATE)
def dense_update(part: int, parts: int, arguments: Arguments) -> None:
    """Update the weights from a stored gradient."""
    gradient, centre, sums = arguments[0][:3]
    update = settle(arguments[0][3:], True)
    for unit in share_of(len(gradient), part, parts):
        for start in range(0, gradient.shape[1], LANES):
            _ascend_centred(load_part(gradient, unit, start), unit, start, centre, sums, update)
