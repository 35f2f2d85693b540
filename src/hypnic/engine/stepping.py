"""Long computations in short steps, so that whoever runs them stays in charge."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping
from typing import TypeVar

from torch import Tensor

Result = TypeVar("Result")

# A computation that yields after each step, so that its caller can take turns or give up. It cannot be saved.
Interruptible = Generator[None, None, Result]


def finish(computation: Interruptible[Result]) -> Result:
    """Run all the steps, and return the result."""
    try:
        while True:
            next(computation)
    except StopIteration as end:
        result: Result = end.value
        return result


class Resumable(ABC):
    """A computation that can be saved between any two steps, and then resumed to the same result bit for bit."""

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @property
    @abstractmethod
    def fraction_done(self) -> float: ...

    @abstractmethod
    def step(self, seconds: float = 0) -> object:
        """Take one step, and more while the time lasts."""

    @abstractmethod
    def state(self) -> dict[str, Tensor]:
        """Return all that the rest depends on, with its `position`. The tensors are live: save them before a step."""

    @abstractmethod
    def _go_to(self, position: list[int]) -> None:
        """Take up a saved position, so that `state` has the tensors that were saved there."""

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        self._go_to(saved["position"].tolist())
        for name, tensor in self.state().items():
            tensor.copy_(saved[name])


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the tensors of a part under the names that they have in the whole."""
    return {prefix + name: tensor for name, tensor in tensors.items()}
