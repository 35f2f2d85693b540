"""Compiled loops that share their work between threads, and that run one after another with no Python between them."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray
from torch import Tensor

from hypnic.engine.kernels.cpu.simd import LANES

Floats = NDArray[np.float32]
Arguments = Any  # a pointer to the tuple of a loop's arguments

MATRIX, VECTOR, WHOLES = numba.float32[:, :], numba.float32[:], numba.int64[:]

THREAD_WORK = 2**13  # the fewest cells that repay waking a thread

# Without reference counts, which threads would fight over. So compiled code cannot allocate.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inlined: Callable[[Any], Any] = numba.njit(forceinline=True, **_NO_WRAPPERS, **_OPTIONS)

_pool_lock = threading.Lock()  # numba's fallback pool aborts the process if two threads enter it
_caller = threading.local()

# Starting numba's pool sets the size of the OpenMP pool that it shares with torch. Put that back.
_torch_threads, _most_threads = torch.get_num_threads(), numba.get_num_threads()
torch.set_num_threads(_torch_threads)


class Call(NamedTuple):
    address: int
    parts: int
    words: NDArray[np.int64]  # the arguments, as compiled code lays them out
    tensors: Sequence[object]  # held, because the words point into them


@dataclass(frozen=True)
class Loop:
    compiled: Any
    kinds: Sequence[Any]

    def __call__(self, parts: int, *arguments: Tensor | int) -> Call:
        words: list[int] = []
        for kind, each in zip(self.kinds, arguments, strict=True):
            if isinstance(each, int):
                words.append(each)
                continue
            if (each.ndim, str(each.dtype), each.is_cpu) != (kind.ndim, f"torch.{kind.dtype}", True):
                raise TypeError(f"{self.compiled} takes {kind}, not {each.dtype} {list(each.shape)} on {each.device}.")
            size = each.element_size()
            # numba's array: two owners, the counts of cells and of bytes in each, the data, the shape and the strides
            words += 0, 0, each.numel(), size, each.data_ptr(), *each.shape, *(size * step for step in each.stride())
        return Call(self.compiled.address, parts, np.array(words, np.int64), arguments)


def loop(*kinds: Any) -> Callable[[Callable[[int, int, Arguments], None]], Loop]:
    """Compile, once for each machine, a function that does one of several parts of a job. Its integers are int64."""
    signature = numba.void(numba.int64, numba.int64, numba.types.CPointer(numba.types.Tuple(kinds)))
    return lambda function: Loop(numba.cfunc(signature, cache=True, **_OPTIONS)(function), kinds)


def parts_for(cells: int) -> int:
    """How many threads should share the work on so many cells."""
    return max(1, min(cells // THREAD_WORK, torch.get_num_threads(), _most_threads))


@inlined
def share_of(count: int, part: int, parts: int) -> range:
    return range(count * part // parts, count * (part + 1) // parts)


@inlined
def panels(units: int) -> int:
    """How many vectors cover so many units."""
    return (units + LANES - 1) // LANES


class Program:
    """Calls to be made in order, any number of times."""

    def __init__(self, *calls: Call) -> None:
        self.calls = calls
        self._table = np.array([(call.address, call.parts, call.words.ctypes.data) for call in calls], np.int64)
        self._threads = max(call.parts for call in calls)

    def __call__(self) -> None:
        # No more than torch allows the calling thread. Fewer take the same parts in turn, to the same result.
        threads = min(self._threads, torch.get_num_threads())
        if self._threads > 1 and getattr(_caller, "threads", 0) != threads:
            _caller.threads = threads
            numba.set_num_threads(threads)
        with _pool_lock:
            _run(self._table)


@intrinsic
def _jump(_: Any, *__: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address, *arguments = numba.core.cgutils.unpack_tuple(builder, values[0])
        function = ir.FunctionType(ir.VoidType(), [address.type] * 3)
        builder.call(builder.inttoptr(address, function.as_pointer()), arguments)

    return numba.void(numba.types.StarArgTuple([numba.int64] * 4)), generate


@numba.njit("void(int64[:, ::1])", parallel=True, nogil=True, cache=True)
def _run(table: NDArray[np.int64]) -> None:
    for call in range(len(table)):
        address, parts, words = table[call, 0], table[call, 1], table[call, 2]
        if parts == 1:
            _jump(address, 0, 1, words)
        else:
            for part in numba.prange(parts):
                _jump(address, np.int64(part), parts, words)
