"""Answering for rows in blocks of a few fixed sizes, so that the work on each is recorded once and replayed."""

import copy
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.network import Network
from hypnic.engine.rows import chunk_size

Bench = TypeVar("Bench")

SMALLEST = 4  # the int8 product takes so many rows at once
CACHED_CELLS = 2**17  # a CPU's block stays in its second-level cache


class Benches(Generic[Bench]):
    """A bench holds the tensors for one block. Work that is under way has its own, so any number may be."""

    def __init__(self, kernels: Kernels, network: Network) -> None:
        self._kernels = kernels
        rows = max(1, CACHED_CELLS // network.width) if network.device.type == "cpu" else chunk_size(network.width)
        self._largest = max(SMALLEST, 2 ** min(rows.bit_length() - 1, 10))
        self._idle: dict[int, Bench] = {}

    def blocks(self, count: int, make: Callable[[Kernels, int], Bench]) -> Iterator[tuple[slice, Bench]]:
        for start in range(0, count, self._largest):
            rows = min(self._largest, count - start)
            size = max(SMALLEST, 2 ** (rows - 1).bit_length())
            # A copy of the kernels shares their rounded weights, and records by itself.
            bench = self._idle.pop(size, None) or make(copy.copy(self._kernels), size)
            yield slice(start, start + rows), bench
            self._idle[size] = bench
