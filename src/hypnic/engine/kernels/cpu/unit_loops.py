"""What every CPU back end does to units once a product is made, compiled by numba."""

import numba
import numpy as np
import torch
from numpy import float32
from numpy.typing import NDArray

from hypnic.engine.kernels.cpu.loop import INTEGERS, MATRIX, VECTOR, Arguments, Floats, inlined, loop, share_of
from hypnic.engine.kernels.cpu.simd import (
    LANES,
    Vector,
    count_below,
    lane_max,
    lane_numbers,
    lane_product,
    lane_sum,
    load_part,
    magnitude,
    prefetch,
    reinterpret,
    running_sums,
    store_part,
    to_floats,
    zeros,
)
from hypnic.engine.noise import scramble

DRAW = INTEGERS, numba.int64  # the counter, which is empty if nothing is drawn, and the offset
ACTIVATION = VECTOR, numba.int64, *DRAW, MATRIX, MATRIX  # bias, how many units are Bernoulli, draw, the two results

ROUNDER = 1.5 * 2**23  # adding it to a float32 leaves the nearest whole number in the lowest bits
LOG_2 = float(np.log(2))
NEGLIGIBLE = 1e-9  # beside 1, in float32
LOWEST = -1e30  # a logit that no unit has
ROWS_IN_TURN = 8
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
    logits: Vector, row: int, start: int, bernoulli: int, key: int, probabilities: Floats, states: Floats
) -> None:
    """Activate 64 of a row's units, and sample them if there is a key. Those of other kinds get their logits."""
    if start + LANES > bernoulli and bernoulli < probabilities.shape[1]:
        store_part(logits, probabilities, row, start)
    if start >= bernoulli:
        return
    probability = _sigmoid(logits)
    store_part(probability, probabilities[:, :bernoulli], row, start)
    if key >= 0:
        store_part(_uniform(key, start) < probability, states[:, :bernoulli], row, start)


@inlined
def _logits_from(group: Floats, start: int) -> Vector:
    """Return 64 of a group's logits. Lanes past its end are far below any."""
    return load_part(group, start) + (len(group) - start - 0.5 < to_floats(lane_numbers())) * LOWEST


@inlined
def _odds(logits: Vector, largest: float) -> Vector:
    return _exp(logits - largest) * (LOWEST / 2 < logits)  # noqa: SIM300 (vectors have no `>`)


@inlined
def _store_one_hot(chosen: int, states: Floats) -> None:
    for start in range(0, len(states), LANES):
        store_part(magnitude(to_floats(lane_numbers()) - (chosen - start)) < 0.5, states, start)


@inlined
def _small_softmax(group: Floats, uniform: float, keep_means: bool) -> int:
    """Do what `_large_softmax` does for a group that fits one vector, without leaving the registers."""
    logits = _logits_from(group, 0)
    odds = _odds(logits, lane_max(logits))
    total = lane_sum(odds)
    if keep_means:
        store_part(odds * (1 / total), group, 0)
    return int(count_below(running_sums(odds), uniform * total))


@inlined
def _large_softmax(group: Floats, uniform: float) -> int:
    """Turn a group's logits into probabilities. Return the unit in whose share of [0, 1) the number falls."""
    largest = float32(LOWEST)
    for start in range(0, len(group), LANES):
        largest = max(largest, lane_max(_logits_from(group, start)))
    total = float32(0)
    for start in range(0, len(group), LANES):
        odds = _odds(_logits_from(group, start), largest)
        store_part(odds, group, start)
        total += lane_sum(odds)
    chosen = 0
    remaining = float32(uniform * total)
    for start in range(0, len(group), LANES):
        odds = load_part(group, start)
        store_part(odds * (1 / total), group, start)
        chosen += count_below(running_sums(odds), remaining)
        remaining -= lane_sum(odds)
    return chosen


@loop(INTEGERS, numba.int64, *DRAW, MATRIX, MATRIX)
def softmax(part: int, parts: int, arguments: Arguments) -> None:
    """Activate the softmax groups that lie between the edges, and sample them if there is a draw."""
    edges, keep_means, counter, offset, means, states = arguments[0]
    rows = share_of(len(means), part, parts)
    # Several rows take turns: a load that overlaps the store just made to the group before would wait for it.
    for top in range(rows.start, rows.stop, ROWS_IN_TURN):
        for index in range(len(edges) - 1):
            first = edges[index]
            group_means = means[:, first : edges[index + 1]]
            group_states = states[:, first : edges[index + 1]]
            size = group_means.shape[1]
            for row in range(top, min(top + ROWS_IN_TURN, rows.stop)):
                key = row_key(counter, offset, row)
                number = float32(_scramble(key, first) >> 8) * float32(2.0**-24)
                if size <= LANES:
                    chosen = _small_softmax(group_means[row], number, keep_means)
                else:
                    chosen = _large_softmax(group_means[row], number)
                if key >= 0:
                    _store_one_hot(min(chosen, size - 1), group_states[row])  # the last takes what the others leave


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
    """Compute Σ softplus(logits + shift) over the units, for each row and shift."""
    logits, shifts, sums = arguments[0]
    for row in share_of(len(logits), part, parts):
        for shift in range(len(shifts)):
            total = zeros()
            product = zeros() + 1
            for start in range(0, logits.shape[1], LANES):
                x = load_part(logits, row, start) + load_part(shifts, shift, start)
                total, product = _add_softplus(x, _exp(0 - magnitude(x)), logits.shape[1] - start, total, product)
            sums[row, shift] = lane_sum(total) + np.log(lane_product(product))


@loop(MATRIX, MATRIX, VECTOR)
def bernoulli_errors(part: int, parts: int, arguments: Arguments) -> None:
    """Compute each row's log-probability of the targets. The logits become the errors, targets − σ(logits)."""
    logits, targets, log_probabilities = arguments[0]
    for row in share_of(len(logits), part, parts):
        total = zeros()
        product = zeros() + 1
        for start in range(0, logits.shape[1], LANES):
            x = load_part(logits, row, start)
            target = load_part(targets, row, start)
            small = _exp(0 - magnitude(x))
            total, product = _add_softplus(x, small, logits.shape[1] - start, total - target * x, product)
            store_part(target - max(small, 1 - (x < 0)) / (1 + small), logits, row, start)
        log_probabilities[row] = -lane_sum(total) - np.log(lane_product(product))


@loop(MATRIX, MATRIX, MATRIX, MATRIX)
def sigmoid_mixture(part: int, parts: int, arguments: Arguments) -> None:
    """Compute Σ share × σ(logits + shift) over the shifts."""
    logits, shifts, shares, mixture = arguments[0]
    for row in share_of(len(logits), part, parts):
        for start in range(0, logits.shape[1], LANES):
            x = load_part(logits, row, start)
            mean = zeros()
            for shift in range(len(shifts)):
                if shares[row, shift] > NEGLIGIBLE:
                    mean = mean + _sigmoid(x + load_part(shifts, shift, start)) * shares[row, shift]
            store_part(min(mean, 1), mixture, row, start)


def _gather(part: int, parts: int, arguments: Arguments) -> None:
    """Fill the batch with the rows from the cursor on, scaled to units."""
    values, indices, cursor, scale, batch = arguments[0]
    low, span, floor, ceiling = scale
    for row in share_of(len(batch), part, parts):
        index = indices[cursor[0] + row]
        upcoming = indices[min(cursor[0] + row + ROWS_AHEAD, len(indices) - 1)]
        for start in range(0, batch.shape[1], LANES):
            prefetch(values, upcoming, start)
            scaled = (load_part(values, index, start) - low) / span
            store_part(min(max(scaled, floor), ceiling), batch, row, start)


gather = {
    torch.uint8: loop(numba.uint8[:, :], INTEGERS, INTEGERS, VECTOR, MATRIX)(_gather),
    torch.float32: loop(MATRIX, INTEGERS, INTEGERS, VECTOR, MATRIX)(_gather),
}
