"""Answering for rows in batches of a few fixed sizes, so that the work on each is recorded once and replayed."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from hypnic.engine.families.network import Network
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.rows import chunk_size

Buffers = TypeVar("Buffers")

FEWEST_ROWS = 4  # the int8 product takes so many at once
MOST_ROWS = 1024
CACHED_CELLS = 2**17  # a CPU's batch stays in its second-level cache


class BufferPool(Generic[Buffers]):
    """Keeps the tensors and recorded steps for each size of batch. A call has its own while it runs, so many may."""

    def __init__(self, kernels: Kernels, network: Network) -> None:
        self._kernels = kernels
        rows = CACHED_CELLS // network.width if network.device.type == "cpu" else chunk_size(network.width)
        rows = min(max(rows, FEWEST_ROWS), MOST_ROWS)
        self._largest = 2 ** (rows.bit_length() - 1)  # a power of two
        self._idle: dict[int, Buffers] = {}  # by size

    def batches(self, count: int, make: Callable[[Kernels, int], Buffers]) -> Iterator[tuple[slice, Buffers]]:
        """Split so many rows into batches. Yield each with buffers that are large enough, made if none are idle."""
        for start in range(0, count, self._largest):
            rows = min(self._largest, count - start)
            size = max(FEWEST_ROWS, 2 ** (rows - 1).bit_length())
            buffers = self._idle.pop(size, None) or make(self._kernels, size)
            yield slice(start, start + rows), buffers
            self._idle[size] = buffers
