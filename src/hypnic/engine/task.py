"""A long computation in short steps, so that it can be stopped, saved and resumed between any two."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import TypeVar

import torch
from torch import Tensor

from hypnic.engine.noise import Noise
from hypnic.engine.rows import Batch, Rows, chunk_size

Result = TypeVar("Result")
Work = Generator[None, None, Result]  # one that need not be saved: it yields so that its caller can take turns, or quit


def finish(work: Work[Result]) -> Result:
    try:
        while True:
            next(work)
    except StopIteration as end:
        result: Result = end.value
        return result


class Task(ABC):
    name: str
    steps: int
    cost: float = 1  # of a step, roughly, where 1 is a pass through a chunk

    @abstractmethod
    def step(self, index: int) -> None: ...

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """The live tensors that hold all it has done."""


class RowByRow(Task):
    """Some numbers for each row."""

    def __init__(
        self, name: str, rows: Rows, width: int, numbers: int, function: Callable[[Batch, Noise], Tensor], seed: int = 0
    ) -> None:
        """The function holds about `width` cells for each row that it is given, and returns [rows, numbers]."""
        self.name, self._rows, self._function = name, rows, function
        self._size, self._noise = chunk_size(width), Noise(seed, rows.values.device)
        self.steps = -(-len(rows) // self._size)
        self.results = rows.members.new_zeros(len(rows), numbers, dtype=torch.float64)

    def step(self, index: int) -> None:
        part = slice(index * self._size, (index + 1) * self._size)
        self.results[part] = self._function(self._rows.batch(self._rows.members[part]), self._noise)
        self._noise.advance()

    def state(self) -> dict[str, Tensor]:
        return {"results": self.results, "noise": self._noise.counter}


class Agenda:
    """Tasks to be done one after another."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks, self._position = tasks, (0, 0)  # a task, and its next step

    @property
    def finished(self) -> bool:
        return self._position[0] == len(self._tasks)

    @property
    def task(self) -> Task:
        """That of the next step, or the last once there is none."""
        return self._tasks[self._position[0] - self.finished]

    @property
    def fraction_done(self) -> float:
        number, step = self._position
        done = sum(task.steps * task.cost for task in self._tasks[:number]) + step * self.task.cost
        return done / sum(task.steps * task.cost for task in self._tasks)

    def step(self) -> None:
        number, step = self._position
        self.task.step(step)
        self._position = (number, step + 1) if step + 1 < self.task.steps else (number + 1, 0)

    def state(self) -> dict[str, Tensor]:
        states = {f"{task.name}.{name}": tensor for task in self._tasks for name, tensor in task.state().items()}
        return states | {"position": torch.tensor(self._position)}

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        self._position = int(saved["position"][0]), int(saved["position"][1])
        for name, tensor in self.state().items():
            tensor.copy_(saved[name])
