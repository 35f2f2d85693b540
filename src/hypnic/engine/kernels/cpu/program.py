"""Running compiled loops one after another on several threads, with no Python between them.

A part of a loop goes to whichever thread claims it first. So a thread that has lost its core to another process holds
up the others only in the middle of a part, and at the end. A part's result does not depend on the thread that runs it.
"""

import threading
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from hypnic.engine.kernels.cpu.loop import Call, inlined

Integers = NDArray[np.int64]

_pool_lock = threading.Lock()  # numba's fallback pool aborts the process if two threads enter it
_caller = threading.local()

_emitted: Callable[[Any], Any] = intrinsic  # its stubs take the typing context for an argument
_yield_core = numba.types.ExternalFunction("sched_yield", numba.intc())


class Program:
    """Calls to be made in order, any number of times."""

    def __init__(self, *calls: Call) -> None:
        self.calls = calls
        self._table = np.array([(call.address, call.parts, call.words.ctypes.data) for call in calls], np.int64)
        self._most_parts = max(call.parts for call in calls)

    def __call__(self) -> None:
        threads = min(self._most_parts, torch.get_num_threads())
        if threads == 1:
            _run_alone(self._table)
            return
        if getattr(_caller, "threads", 0) != threads:  # setting it takes longer than a small loop
            _caller.threads = threads
            numba.set_num_threads(threads)
        claims = np.zeros((len(self.calls), self._most_parts), np.int64)
        finished = np.zeros(len(self.calls), np.int64)
        with _pool_lock:
            _run_together(self._table, claims, finished, threads)


@_emitted
def _call_loop(_: Any, *__: Any) -> Any:
    """Call the loop at an address, with (part, parts, arguments)."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address, *arguments = cgutils.unpack_tuple(builder, values[0])
        function = ir.FunctionType(ir.VoidType(), [address.type] * 3)
        builder.call(builder.inttoptr(address, function.as_pointer()), arguments)

    return numba.void(numba.types.StarArgTuple([numba.int64] * 4)), generate


def _cell_address(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(array.data, [values[1]])


@_emitted
def _increment(_: Any, counts: Any, index: Any) -> Any:
    """Add 1 to a count atomically, and return what it was."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _cell_address(context, builder, signature, values)
        return builder.atomic_rmw("add", address, ir.IntType(64)(1), "acq_rel")

    return numba.int64(counts, numba.int64), generate


@_emitted
def _read(_: Any, counts: Any, index: Any) -> Any:
    """Return a count. What other threads wrote before they raised it is then visible."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_cell_address(context, builder, signature, values), "acquire", 8)

    return numba.int64(counts, numba.int64), generate


@inlined
def _work(thread: int, table: Integers, claims: Integers, finished: Integers) -> None:
    for call in range(len(table)):
        address, parts, words = table[call]
        for turn in range(parts):
            part = (thread + turn) % parts  # its own first, whose data is still in its cache
            if _read(claims[call], part) == 0 and _increment(claims[call], part) == 0:
                _call_loop(address, part, parts, words)
                _increment(finished, call)
        while _read(finished, call) < parts:
            _yield_core()  # the thread that it waits for may need this very core


@numba.njit("void(int64[:, ::1], int64[:, ::1], int64[::1], int64)", parallel=True, nogil=True, cache=True)
def _run_together(table: Integers, claims: Integers, finished: Integers, threads: int) -> None:
    for thread in numba.prange(threads):
        _work(np.int64(thread), table, claims, finished)


@numba.njit("void(int64[:, ::1])", nogil=True, cache=True)
def _run_alone(table: Integers) -> None:
    for address, parts, words in table:
        for part in range(parts):
            _call_loop(address, part, parts, words)
