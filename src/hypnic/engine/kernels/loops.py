"""The CPU back end's loops, compiled by numba."""

import threading
from collections.abc import Callable

import numba
import numpy as np
import torch
from numpy import float32
from numpy.typing import NDArray

from hypnic.engine.noise import scramble

Floats = NDArray[float32]

STRIDED, MATRIX, VECTOR = "float32[:, :]", "float32[:, ::1]", "float32[::1]"
UPDATE = f"{MATRIX}, {MATRIX}, float32, float32, float32"  # value, velocity, rate, momentum, decay

_pool_lock = threading.Lock()  # numba's fallback pool aborts the process if two threads enter it
_caller = threading.local()

# Starting numba's pool sets the size of the OpenMP pool that it shares with torch. Put that back.
_torch_threads, _most_threads = torch.get_num_threads(), numba.get_num_threads()
torch.set_num_threads(_torch_threads)


def run(loop: Callable[..., None], *arguments: torch.Tensor | float) -> None:
    """Call a parallel loop on tensors, with as many threads as torch uses."""
    if getattr(_caller, "threads", None) != (threads := torch.get_num_threads()):
        _caller.threads = threads
        numba.set_num_threads(min(threads, _most_threads))
    with _pool_lock:
        loop(*[each.numpy() if isinstance(each, torch.Tensor) else each for each in arguments])


_scramble = numba.njit()(scramble)


@numba.njit()
def _uniform(row_key: int, column: int) -> float32:
    return float32(np.int32(_scramble(row_key, column) >> 8)) * float32(2.0**-24)


@numba.njit(fastmath={"contract"}, error_model="numpy", inline="always")
def _sigmoid(x: float32) -> float32:
    """To float32's precision. A call to `exp` would keep the loop from being vectorised, so exp(−x) is 2ⁿ exp(r)."""
    y = min(max(-x, float32(-87)), float32(87))
    n = np.floor(y * float32(1.442695041) + float32(0.5))
    r = y - n * float32(0.693359375) + n * float32(2.12194440e-4)  # ln 2 in two parts, the first exact
    series = float32(1 / 24) + r * (float32(1 / 120) + r * (float32(1 / 720) + r * float32(1 / 5040)))
    series = float32(1) + r * (float32(1) + r * (float32(1 / 2) + r * (float32(1 / 6) + r * series)))
    power: float32 = np.int32((np.int32(n) + 127) << 23).view(float32)
    return float32(float32(1) / (float32(1) + series * power))


@numba.njit(fastmath={"contract"})
def _add_rows(total: Floats, factors: Floats, matrix: Floats, at: NDArray[np.uint32]) -> None:
    """total += factors @ matrix, skipping the zeros among the factors. `at` is room for the places of the others."""
    found = np.uint64(0)  # unsigned, which spares each use a check for a negative index
    for index in range(len(factors)):
        at[found] = index
        found += np.uint64(float32(factors[index]).view(np.int32) != 0)  # the bits compare faster than the float
    count = np.int64(found)

    for i in range(count - count % 8, count):
        row, factor = matrix[at[i]], factors[at[i]]
        for j in range(len(total)):
            total[j] += factor * row[j]
    # Eight rows at a time, so that `total` is loaded and stored an eighth as often.
    for i in range(0, count - 7, 8):
        a, b, c, d = matrix[at[i]], matrix[at[i + 1]], matrix[at[i + 2]], matrix[at[i + 3]]
        e, f, g, h = matrix[at[i + 4]], matrix[at[i + 5]], matrix[at[i + 6]], matrix[at[i + 7]]
        ka, kb, kc, kd = factors[at[i]], factors[at[i + 1]], factors[at[i + 2]], factors[at[i + 3]]
        ke, kf, kg, kh = factors[at[i + 4]], factors[at[i + 5]], factors[at[i + 6]], factors[at[i + 7]]
        for j in range(len(total)):
            total[j] += (ka * a[j] + kb * b[j] + kc * c[j] + kd * d[j]) + (
                ke * e[j] + kf * f[j] + kg * g[j] + kh * h[j]
            )


@numba.njit()
def _ascend_row(gradient: Floats, value: Floats, velocity: Floats, rate: float, momentum: float, decay: float) -> None:
    for j in range(len(value)):
        velocity[j] = step = momentum * velocity[j] + rate * (gradient[j] - decay * value[j])
        value[j] += step


@numba.njit(f"float64({STRIDED})", cache=True)
def density(matrix: Floats) -> float:
    """The share of non-zero cells, among some 1,000 spread over the matrix: a wrong guess costs only time."""
    columns = matrix.shape[1]
    seen = non_zero = 0
    for cell in range(0, matrix.size, matrix.size // 1024 | 1):
        seen += 1
        non_zero += matrix[cell // columns, (cell + cell // columns) % columns] != 0
    return non_zero / seen


@numba.njit(f"void({STRIDED}, {MATRIX}, float32[:, :, ::1])", parallel=True, cache=True)
def sparse_product(left: Floats, right: Floats, parts: Floats) -> None:
    """Each part is the product over one band of the rows of `right`."""
    bands, rows, _ = parts.shape
    for task in numba.prange(bands * rows):
        band, row = divmod(np.int64(task), rows)
        start, stop = band * len(right) // bands, (band + 1) * len(right) // bands
        parts[band, row, :] = 0
        _add_rows(parts[band, row], left[row, start:stop], right[start:stop], np.empty(len(right), np.uint32))


@numba.njit(f"void({STRIDED}, {MATRIX}, float32[:], {VECTOR}, {UPDATE})", parallel=True, cache=True)
def sparse_learn(
    inputs: Floats,
    errors: Floats,
    centre: Floats,
    error_sums: Floats,
    value: Floats,
    velocity: Floats,
    rate: float,
    momentum: float,
    decay: float,
) -> None:
    for row in numba.prange(len(value)):
        gradient = np.empty(value.shape[1], float32)
        gradient[:] = 0
        for j in range(len(error_sums)):  # which is empty if there is no centring
            gradient[j] = -centre[row] * error_sums[j]
        _add_rows(gradient, inputs[row], errors, np.empty(len(errors), np.uint32))
        _ascend_row(gradient, value[row], velocity[row], rate, momentum, decay)


@numba.njit(f"void({MATRIX}, {UPDATE})", parallel=True, cache=True)
def ascend(gradient: Floats, value: Floats, velocity: Floats, rate: float, momentum: float, decay: float) -> None:
    for row in numba.prange(len(value)):
        _ascend_row(gradient[row], value[row], velocity[row], rate, momentum, decay)


@numba.njit(
    f"void({STRIDED}, float32[:], {MATRIX}, {MATRIX}, int64)",
    parallel=True,
    fastmath={"contract"},
    error_model="numpy",
    cache=True,
)
def logistic(totals: Floats, bias: Floats, probabilities: Floats, states: Floats, key: int) -> None:
    """The states are drawn unless the key is negative."""
    for row in numba.prange(len(totals)):
        # On its own, because the totals may be transposed and the other loops should vectorise.
        for column in range(len(bias)):
            probabilities[row, column] = totals[row, column] + bias[column]
        for column in range(len(bias)):
            probabilities[row, column] = _sigmoid(probabilities[row, column])
        if key >= 0:
            row_key = _scramble(key, np.int64(row))
            for column in range(len(bias)):
                states[row, column] = _uniform(row_key, column) < probabilities[row, column]


@numba.njit(f"void({MATRIX}, int64)", parallel=True, cache=True)
def fill_uniform(result: Floats, key: int) -> None:
    for row in numba.prange(len(result)):
        row_key = _scramble(key, np.int64(row))
        for column in range(result.shape[1]):
            result[row, column] = _uniform(row_key, column)
