"""Compiled loops whose work is split into parts. A `Program` runs them, and shares the parts between threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hypnic.engine.kernels.cpu.simd import LANES

Floats = NDArray[np.float32]
Arguments = Any  # a pointer to the tuple of a loop's arguments

MATRIX = numba.float32[:, :]
VECTOR = numba.float32[:]
INTEGERS = numba.int64[:]

THREAD_WORK = 2**13  # the fewest cells that repay waking a thread

# Without reference counts, which threads would fight over. So compiled code cannot allocate.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inlined: Callable[[Any], Any] = numba.njit(forceinline=True, **_NO_WRAPPERS, **_OPTIONS)

# Starting numba's pool sets the size of the OpenMP pool that it shares with torch. Put that back.
_torch_threads = torch.get_num_threads()
_numba_threads = numba.get_num_threads()
torch.set_num_threads(_torch_threads)


class Call(NamedTuple):
    """A loop with its arguments, ready to run."""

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
        for kind, argument in zip(self.kinds, arguments, strict=True):
            words += [argument] if isinstance(argument, int) else self._as_array(argument, kind)
        return Call(self.compiled.address, parts, np.array(words, np.int64), arguments)

    def _as_array(self, tensor: Tensor, kind: Any) -> list[int]:
        """Return the fields of numba's array: two owners, the cells, a cell's bytes, the data, shape and strides."""
        if (tensor.ndim, str(tensor.dtype), tensor.is_cpu) != (kind.ndim, f"torch.{kind.dtype}", True):
            raise TypeError(f"{self.compiled} takes {kind}, not {tensor.dtype} {[*tensor.shape]} on {tensor.device}.")
        cell_bytes = tensor.element_size()
        strides = [cell_bytes * stride for stride in tensor.stride()]
        return [0, 0, tensor.numel(), cell_bytes, tensor.data_ptr(), *tensor.shape, *strides]


def loop(*kinds: Any) -> Callable[[Callable[[int, int, Arguments], None]], Loop]:
    """Compile a function of (part, parts, arguments), once for each machine. Its integers are int64."""
    signature = numba.void(numba.int64, numba.int64, numba.types.CPointer(numba.types.Tuple(kinds)))
    return lambda function: Loop(numba.cfunc(signature, cache=True, **_OPTIONS)(function), kinds)


def parts_for(cells: int) -> int:
    """Return how many threads should share the work on so many cells."""
    return max(1, min(cells // THREAD_WORK, torch.get_num_threads(), _numba_threads))


@inlined
def share_of(count: int, part: int, parts: int) -> range:
    """Return which of `count` items are this part's."""
    return range(count * part // parts, count * (part + 1) // parts)


@inlined
def panels(units: int) -> int:
    """Return how many vectors cover so many units."""
    return (units + LANES - 1) // LANES
