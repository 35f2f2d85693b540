"""What an attempt needs of a job's work, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from hypnic.schemas.jobs import Evaluation, Metric


class Place(NamedTuple):
    stage: str
    epoch: int | None = None
    ends_stage: bool = False


class Outcome(NamedTuple):
    result: Evaluation | int  # or the id of the metric that describes the model
    model: bytes | None = None


class Run(ABC):
    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @property
    @abstractmethod
    def fraction_done(self) -> float: ...

    @abstractmethod
    def step(self, seconds: float, record: Callable[[Metric], None]) -> Place:
        """Do some work, and not much more than fits the time."""

    @abstractmethod
    def checkpoint(self) -> bytes: ...

    @abstractmethod
    def restore(self, checkpoint: bytes) -> None: ...

    @abstractmethod
    def outcome(self) -> Outcome: ...
