"""Float32 on the CPU: products that skip zeros, and numba loops for random numbers and the update."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.noise import Draw, scramble
from hypnic.engine.units import Parameter

Floats = NDArray[np.float32]

SPARSE_DENSITY = 0.3  # with a larger share of non-zero inputs, the dense product wins
SPARSE_SIZE = 2**20  # and also with fewer multiplications than this

_scramble = numba.njit(scramble, inline="always")
_pool_lock = threading.Lock()  # numba's fallback pool aborts the process if two threads enter it

# Starting numba's pool sets the size of the OpenMP pool that it shares with torch. Put that back.
_torch_threads, _most_threads = torch.get_num_threads(), numba.get_num_threads()
torch.set_num_threads(_torch_threads)


@contextmanager
def _thread_pool() -> Iterator[None]:
    with _pool_lock:
        numba.set_num_threads(min(torch.get_num_threads(), _most_threads))
        yield


class CpuKernels(Kernels):
    name = "cpu-float32"

    def for_reuse(self, weight: Tensor) -> Tensor:
        return weight.contiguous()  # as the sparse product needs it

    def product(self, left: Tensor, right: Tensor) -> Tensor:
        if left.numel() * right.shape[1] < SPARSE_SIZE or not right.is_contiguous() or not _is_sparse(left.numpy()):
            return left @ right
        result = torch.empty(len(left), right.shape[1])
        with _thread_pool():
            _sparse_product(left.numpy(), right.numpy(), result.numpy())
        return result

    def uniform(self, draw: Draw, like: Tensor) -> Tensor:
        result = torch.empty_like(like)
        with _thread_pool():
            _fill_uniform(result.numpy(), scramble(int(draw.counter), draw.offset))
        return result

    def ascend(self, parameter: Parameter, gradient: Tensor, rates: Tensor) -> None:
        rate, momentum, decay = rates.tolist()
        value, velocity = parameter.value.numpy(), parameter.velocity.numpy()
        with _thread_pool():
            _ascend(value, velocity, gradient.numpy(), rate, momentum, decay * parameter.decays)


@numba.njit("boolean(float32[:, :])", cache=True)
def _is_sparse(matrix: Floats) -> bool:
    """Judged on some 4,000 cells spread over the matrix: a wrong guess costs only time."""
    rows, columns = matrix.shape
    stride = max(1, matrix.size // 4096)
    seen = non_zero = 0
    for row in range(rows):
        for column in range(row % stride, columns, stride):
            seen += 1
            non_zero += matrix[row, column] != 0
    return non_zero < SPARSE_DENSITY * seen


@numba.njit("void(float32[:, :], float32[:, ::1], float32[:, ::1])", parallel=True, fastmath={"contract"}, cache=True)
def _sparse_product(left: Floats, right: Floats, result: Floats) -> None:
    for row in numba.prange(len(left)):
        # The row's non-zero cells, padded with zeros to a multiple of eight.
        at = np.zeros(len(right) + 8, np.uint32)
        by = np.zeros(len(right) + 8, np.float32)
        count = 0
        for column in range(len(right)):
            at[count], by[count] = column, left[row, column]
            count += left[row, column] != 0

        total = result[row]
        total[:] = 0
        # Eight rows of `right` at a time, so that `total` is loaded and stored an eighth as often.
        for i in range(0, count, 8):
            a, b, c, d = right[at[i]], right[at[i + 1]], right[at[i + 2]], right[at[i + 3]]
            e, f, g, h = right[at[i + 4]], right[at[i + 5]], right[at[i + 6]], right[at[i + 7]]
            ka, kb, kc, kd = by[i], by[i + 1], by[i + 2], by[i + 3]
            ke, kf, kg, kh = by[i + 4], by[i + 5], by[i + 6], by[i + 7]
            for j in range(len(total)):
                total[j] += (ka * a[j] + kb * b[j] + kc * c[j] + kd * d[j]) + (
                    ke * e[j] + kf * f[j] + kg * g[j] + kh * h[j]
                )


@numba.njit("void(float32[:, ::1], int64)", parallel=True, cache=True)
def _fill_uniform(result: Floats, key: int) -> None:
    for row in numba.prange(len(result)):
        row_key = _scramble(key, np.int64(row))
        for column in range(result.shape[1]):
            result[row, column] = np.float32(np.int32(_scramble(row_key, column) >> 8)) * np.float32(2.0**-24)


@numba.njit(
    "void(float32[:, ::1], float32[:, ::1], float32[:, ::1], float32, float32, float32)", parallel=True, cache=True
)
def _ascend(value: Floats, velocity: Floats, gradient: Floats, rate: float, momentum: float, decay: float) -> None:
    for row in numba.prange(len(value)):
        for column in range(value.shape[1]):
            step = momentum * velocity[row, column] + rate * (gradient[row, column] - decay * value[row, column])
            velocity[row, column] = step
            value[row, column] += step
