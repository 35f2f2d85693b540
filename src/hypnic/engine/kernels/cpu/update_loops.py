"""The optimisers' updates, which other loops fuse with the making of a gradient, compiled by numba."""

from typing import Any

import numba
from numpy import float32

from hypnic.engine.kernels.cpu.loop import INTEGERS, MATRIX, VECTOR, Arguments, inlined, loop, panels, share_of
from hypnic.engine.kernels.cpu.simd import LANES, Vector, lane_sum, load_part, square_root, store_part, zeros
from hypnic.engine.kernels.statistics import CENTRE_RATE
from hypnic.engine.optimisers import EPSILON, LEARNING_RATE, MOMENTUM, SQUARE_DECAY, WEIGHT_DECAY

# What an update does with a gradient.
BY_MOMENTUM, BY_ADAM, STORE_GRADIENT = range(3)

# The rule, the value, two matrices and a vector of the optimiser's state, and the rates. Unused state is empty.
UPDATE = numba.int64, MATRIX, MATRIX, MATRIX, VECTOR, VECTOR
SPARSE = INTEGERS, INTEGERS, VECTOR  # a `SparseMatrix`

Update = Any


@inlined
def settle(update: Update, decays: bool) -> Update:
    """Return the update with its rates as scalars, which can stay in registers."""
    rule, value, first, second, powers, rates = update
    rate = rates[LEARNING_RATE]
    correction = float32(1)
    if rule == BY_ADAM:
        rate /= float32(1) - powers[0]
        correction /= float32(1) - powers[1]
    decay = rates[WEIGHT_DECAY] if decays else float32(0)
    return rule, value, first, second, rate, rates[MOMENTUM], decay, correction


@inlined
def ascend(gradient: Vector, row: int, start: int, settled: Update) -> Vector:
    """Move 64 of a row's parameters, and return them."""
    rule, value, first, second, rate, momentum, decay, correction = settled
    old = load_part(value, row, start)
    gradient = gradient - decay * old
    if rule == BY_MOMENTUM:
        step = momentum * load_part(first, row, start) + rate * gradient
        store_part(step, first, row, start)
    elif rule == BY_ADAM:
        mean = momentum * load_part(first, row, start) + (1 - momentum) * gradient
        square = SQUARE_DECAY * load_part(second, row, start) + (1 - SQUARE_DECAY) * gradient * gradient
        store_part(mean, first, row, start)
        store_part(square, second, row, start)
        step = rate * mean / (square_root(square * correction) + EPSILON)
    else:
        store_part(gradient, first, row, start)
        return old
    store_part(old + step, value, row, start)
    return old + step


@loop(VECTOR, VECTOR)
def count_adam_step(part: int, parts: int, arguments: Arguments) -> None:
    powers, rates = arguments[0]
    powers[0] *= rates[MOMENTUM]
    powers[1] *= float32(SQUARE_DECAY)


@loop(MATRIX, VECTOR, VECTOR, *UPDATE)
def update_bias(part: int, parts: int, arguments: Arguments) -> None:
    """Move the bias along Σ row weight × (output − centre), with no decay."""
    outputs, row_weights, centre = arguments[0][:3]
    update = settle(arguments[0][3:], False)
    for panel in share_of(panels(outputs.shape[1]), part, parts):
        start = panel * LANES
        gradient = zeros()
        mean = load_part(centre, start)
        for row in range(len(outputs)):
            gradient = gradient + (load_part(outputs, row, start) - mean) * row_weights[row]
        ascend(gradient, 0, start, update)


@inlined
def _sparse_times(sparse: Any, row: int, matrix: Any, start: int) -> Vector:
    """Return 64 columns of one row of sparse @ matrix."""
    offsets, columns, values = sparse
    total = zeros()
    for entry in range(numba.uint64(offsets[row]), numba.uint64(offsets[row + 1])):
        total = total + load_part(matrix, columns[entry], start) * values[entry]
    return total


@loop(*SPARSE, MATRIX, *UPDATE)
def step_coefficients(part: int, parts: int, arguments: Arguments) -> None:
    """Take the gradient into a basis, and leave the optimiser's step there as its value."""
    transposed_basis = arguments[0][:3]
    gradient = arguments[0][3]
    steps = arguments[0][5]
    update = settle(arguments[0][4:], False)
    for row in share_of(len(steps), part, parts):
        for start in range(0, steps.shape[1], LANES):
            store_part(zeros(), steps, row, start)
            ascend(_sparse_times(transposed_basis, row, gradient, start), row, start, update)


@loop(*SPARSE, MATRIX, MATRIX)
def add_from_basis(part: int, parts: int, arguments: Arguments) -> None:
    """Add basis @ steps to the value."""
    basis = arguments[0][:3]
    steps, value = arguments[0][3:]
    for row in share_of(len(value), part, parts):
        for start in range(0, value.shape[1], LANES):
            store_part(load_part(value, row, start) + _sparse_times(basis, row, steps, start), value, row, start)


@loop(VECTOR, MATRIX, VECTOR)
def move_centre(part: int, parts: int, arguments: Arguments) -> None:
    """Move the centre toward the weighted mean of the rows."""
    centre, units, row_weights = arguments[0]
    for panel in share_of(panels(len(centre)), part, parts):
        start = panel * LANES
        mean = zeros()
        for row in range(len(units)):
            mean = mean + load_part(units, row, start) * row_weights[row]
        store_part(load_part(centre, start) * (1 - CENTRE_RATE) + mean * CENTRE_RATE, centre, start)


@loop(VECTOR, MATRIX, VECTOR, VECTOR)
def correct_row_weights(part: int, parts: int, arguments: Arguments) -> None:
    """Multiply each row's weight by 1 − (units − centre) · centre."""
    centre, units, row_weights, corrected = arguments[0]
    for row in share_of(len(units), part, parts):
        along = zeros()
        for start in range(0, len(centre), LANES):
            along = along + (load_part(units, row, start) - load_part(centre, start)) * load_part(centre, start)
        corrected[row] = row_weights[row] * (1 - lane_sum(along))
