"""What every CPU back end does to units and parameters once a product is made, compiled by numba."""

import numba
import numpy as np
import torch
from numpy import float32
from numpy.typing import NDArray

from hypnic.engine.kernels.cpu.loop import INTEGERS, MATRIX, VECTOR, Arguments, Floats, inlined, loop, panels, share_of
from hypnic.engine.kernels.cpu.simd import (
    LANES,
    Vector,
    lane_numbers,
    lane_product,
    lane_sum,
    load_part,
    magnitude,
    prefetch,
    reinterpret,
    store_part,
    to_floats,
    zeros,
)
from hypnic.engine.kernels.statistics import CENTRE_RATE
from hypnic.engine.noise import scramble

DRAW = INTEGERS, numba.int64  # the counter, which is empty if nothing is drawn, and the offset
FIRING = VECTOR, numba.int64, *DRAW, MATRIX, MATRIX  # bias, how many units are logistic, draw, the two results

ROUNDER = 1.5 * 2**23  # adding it to a float32 leaves the nearest whole number in the lowest bits
LOG_2 = float(np.log(2))
NEGLIGIBLE = 1e-9  # beside 1, in float32
ROWS_AHEAD = 4  # shuffled rows come from main memory

_scramble = inlined(scramble)


@inlined
def row_key(counter: NDArray[np.int64], offset: int, row: int) -> int:
    """Return the key of a row's random numbers, as `Draw` defines it, or −1 if nothing is drawn."""
    if len(counter) > 1:
        return int(_scramble(_scramble(counter[row], offset), counter[row] >> 32))
    return _scramble(_scramble(counter[0], offset), row) if len(counter) else -1


@inlined
def random_bits(key: int, start: int) -> Vector:
    return _scramble(key, lane_numbers() + start)


@inlined
def _uniform(key: int, start: int) -> Vector:
    return to_floats(random_bits(key, start) >> 8) * 2.0**-24


@loop(*DRAW, MATRIX)
def uniform(part: int, parts: int, arguments: Arguments) -> None:
    counter, offset, numbers = arguments[0]
    for row in share_of(len(numbers), part, parts):
        key = row_key(counter, offset, row)
        for start in range(0, numbers.shape[1], LANES):
            store_part(_uniform(key, start), numbers, row, start)


@inlined
def _exp(x: Vector) -> Vector:
    """Return exp(x) to float32's precision, as 2ⁿ exp(r)."""
    x = min(max(x, -87), 87)
    rounded = x * 1.442695041 + ROUNDER
    n = rounded - ROUNDER
    r = x - n * 0.693359375 + n * 2.12194440e-4  # ln 2 in two parts, the first exact
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * reinterpret((reinterpret(rounded) + 127) << 23)


@inlined
def _sigmoid(x: Vector) -> Vector:
    return 1 / (1 + _exp(0 - x))


@inlined
def activate(
    totals: Vector, row: int, start: int, logistic: int, key: int, probabilities: Floats, states: Floats
) -> None:
    """Activate 64 of a row's units, and sample them if there is a key. Those that are not logistic get their totals."""
    if start + LANES > logistic and logistic < probabilities.shape[1]:
        store_part(totals, probabilities, row, start)
    if start >= logistic:
        return
    probability = _sigmoid(totals)
    store_part(probability, probabilities[:, :logistic], row, start)
    if key >= 0:
        store_part(_uniform(key, start) < probability, states[:, :logistic], row, start)


@inlined
def _softmax(group: Floats) -> None:
    """Turn a group's totals into probabilities, in place."""
    top = group[0]
    for unit in range(len(group)):
        top = max(top, group[unit])
    total = float32(0)
    for start in range(0, len(group), LANES):
        odds = _exp(load_part(group, start) - top) * (to_floats(lane_numbers()) < len(group) - start)
        store_part(odds, group, start)
        total += lane_sum(odds)
    for start in range(0, len(group), LANES):
        store_part(load_part(group, start) * (1 / total), group, start)


@inlined
def _sample_group(probabilities: Floats, uniform: float, states: Floats) -> None:
    """Switch on the unit in whose share of [0, 1) the number falls. The last unit takes what the others leave."""
    passed = float32(0)
    chosen = 0
    for unit in range(len(probabilities) - 1):
        passed += probabilities[unit]
        chosen += passed <= uniform
    for start in range(0, len(states), LANES):
        is_chosen = magnitude(to_floats(lane_numbers()) - (chosen - start)) < 0.5
        store_part(is_chosen, states, start)


@loop(INTEGERS, *DRAW, MATRIX, MATRIX)
def choose(part: int, parts: int, arguments: Arguments) -> None:
    """Activate the softmax groups that lie between the edges, and sample them if there is a draw."""
    edges, counter, offset, probabilities, states = arguments[0]
    for row in share_of(len(probabilities), part, parts):
        key = row_key(counter, offset, row)
        for group in range(len(edges) - 1):
            first = edges[group]
            stop = edges[group + 1]
            _softmax(probabilities[row, first:stop])
            if key >= 0:
                number = float32(_scramble(key, first) >> 8) * float32(2.0**-24)
                _sample_group(probabilities[row, first:stop], number, states[row, first:stop])


@inlined
def ascend(gradient: Vector, row: int, start: int, value: Floats, velocity: Floats, rates: Floats) -> Vector:
    """Move 64 of a row's parameters, and return them. The rates are the learning rate, momentum and decay."""
    old = load_part(value, row, start)
    step = rates[1] * load_part(velocity, row, start) + rates[0] * (gradient - rates[2] * old)
    store_part(step, velocity, row, start)
    store_part(old + step, value, row, start)
    return old + step


@loop(MATRIX, VECTOR, VECTOR, MATRIX, MATRIX, VECTOR)
def learn_bias(part: int, parts: int, arguments: Arguments) -> None:
    """Move the bias along Σ row weight × (output − centre), with no decay."""
    outputs, row_weights, centre, value, velocity, rates = arguments[0]
    for panel in share_of(panels(outputs.shape[1]), part, parts):
        start = panel * LANES
        gradient = zeros()
        mean = load_part(centre, start)
        for row in range(len(outputs)):
            gradient = gradient + (load_part(outputs, row, start) - mean) * row_weights[row]
        ascend(gradient, 0, start, value, velocity, (rates[0], rates[1], float32(0)))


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
def correct_shares(part: int, parts: int, arguments: Arguments) -> None:
    """Multiply each row's weight by 1 − (units − centre) · centre."""
    centre, units, row_weights, corrected = arguments[0]
    for row in share_of(len(units), part, parts):
        along = zeros()
        for start in range(0, len(centre), LANES):
            along = along + (load_part(units, row, start) - load_part(centre, start)) * load_part(centre, start)
        corrected[row] = row_weights[row] * (1 - lane_sum(along))


# softplus(x) = max(x, 0) + log(1 + exp(−|x|)), and the logarithms are summed as one of a product.


@inlined
def _add_softplus(x: Vector, small: Vector, room: int, total: Vector, product: Vector) -> tuple[Vector, Vector]:
    """Add softplus(x) to a running total and product, in the first `room` lanes. `small` is exp(−|x|).

    Each lane's product is kept under 2, so that all of them together fit a float32.
    """
    product = product * (1 + (to_floats(lane_numbers()) < room) * small)
    halved = 2 < product  # noqa: SIM300 (vectors have no `>`)
    return total + (max(x, 0) + halved * LOG_2), product * (1 - halved * 0.5)


@loop(MATRIX, MATRIX, MATRIX)
def softplus_sums(part: int, parts: int, arguments: Arguments) -> None:
    """Compute Σ softplus(totals + shift) over the units, for each row and shift."""
    totals, shifts, sums = arguments[0]
    for row in share_of(len(totals), part, parts):
        for shift in range(len(shifts)):
            total = zeros()
            product = zeros() + 1
            for start in range(0, totals.shape[1], LANES):
                x = load_part(totals, row, start) + load_part(shifts, shift, start)
                total, product = _add_softplus(x, _exp(0 - magnitude(x)), totals.shape[1] - start, total, product)
            sums[row, shift] = lane_sum(total) + np.log(lane_product(product))


@loop(MATRIX, MATRIX, VECTOR)
def compare(part: int, parts: int, arguments: Arguments) -> None:
    """Compute each row's log-probability of the targets. The totals become the errors, targets − σ(totals)."""
    totals, targets, log_probabilities = arguments[0]
    for row in share_of(len(totals), part, parts):
        total = zeros()
        product = zeros() + 1
        for start in range(0, totals.shape[1], LANES):
            x = load_part(totals, row, start)
            target = load_part(targets, row, start)
            small = _exp(0 - magnitude(x))
            total, product = _add_softplus(x, small, totals.shape[1] - start, total - target * x, product)
            store_part(target - max(small, 1 - (x < 0)) / (1 + small), totals, row, start)
        log_probabilities[row] = -lane_sum(total) - np.log(lane_product(product))


@loop(MATRIX, MATRIX, MATRIX, MATRIX)
def sigmoid_mixture(part: int, parts: int, arguments: Arguments) -> None:
    """Compute Σ share × σ(totals + shift) over the shifts."""
    totals, shifts, shares, mixture = arguments[0]
    for row in share_of(len(totals), part, parts):
        for start in range(0, totals.shape[1], LANES):
            x = load_part(totals, row, start)
            mean = zeros()
            for shift in range(len(shifts)):
                if shares[row, shift] > NEGLIGIBLE:
                    mean = mean + _sigmoid(x + load_part(shifts, shift, start)) * shares[row, shift]
            store_part(min(mean, 1), mixture, row, start)


def _gather(part: int, parts: int, arguments: Arguments) -> None:
    """Fill the batch with the rows from the cursor on, scaled to units."""
    values, members, cursor, scale, batch = arguments[0]
    low, span, floor, ceiling = scale
    for row in share_of(len(batch), part, parts):
        member = members[cursor[0] + row]
        upcoming = members[min(cursor[0] + row + ROWS_AHEAD, len(members) - 1)]
        for start in range(0, batch.shape[1], LANES):
            prefetch(values, upcoming, start)
            scaled = (load_part(values, member, start) - low) / span
            store_part(min(max(scaled, floor), ceiling), batch, row, start)


gather = {
    torch.uint8: loop(numba.uint8[:, :], INTEGERS, INTEGERS, VECTOR, MATRIX)(_gather),
    torch.float32: loop(MATRIX, INTEGERS, INTEGERS, VECTOR, MATRIX)(_gather),
}
