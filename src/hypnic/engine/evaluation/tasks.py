"""The parts that an evaluation is made of."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, RowSet, chunk_size


class Task(ABC):
    """A known number of short steps, to be taken in order."""

    name: str
    steps: int
    cost: float = 1  # of a step, roughly, where 1 is a pass through a chunk

    @abstractmethod
    def step(self, index: int) -> None: ...

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """Return the live tensors that hold all it has done."""


class RowByRow(Task):
    """Computes some numbers for each row."""

    def __init__(
        self,
        name: str,
        rows: RowSet,
        function: Callable[[Batch, Noise], Tensor],
        *,
        width: int,
        numbers: int = 1,
        seed: int = 0,
    ) -> None:
        """The function holds about `width` cells for each row that it is given, and returns [rows, numbers]."""
        self.name = name
        self._rows = rows
        self._function = function
        self._chunk_size = chunk_size(width)
        self._noise = Noise(seed, rows.values.device)
        self.steps = math.ceil(len(rows) / self._chunk_size)
        self.results = rows.indices.new_zeros(len(rows), numbers, dtype=torch.float64)

    def step(self, index: int) -> None:
        part = slice(index * self._chunk_size, (index + 1) * self._chunk_size)
        chunk = self._rows.batch_at(self._rows.indices[part])
        self.results[part] = self._function(chunk, self._noise)
        self._noise.advance()

    def state(self) -> dict[str, Tensor]:
        return {"results": self.results, "noise": self._noise.counter}
