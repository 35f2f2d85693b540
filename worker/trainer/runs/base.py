"""What an attempt needs of a job's work, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import singledispatch
from typing import NamedTuple

from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.stepping import Resumable
from hypnic.planning.plan import JobPlan
from hypnic.schemas.jobs import Metric, Result
from hypnic.worker.trainer.job_inputs import JobInputs


class Position(NamedTuple):
    """Where a run is after a step."""

    stage: str
    epoch: int | None = None
    ends_stage: bool = False


class Outcome(NamedTuple):
    result: Result | int  # or the id of the stored metric that describes the model
    model: bytes | None = None  # its file


class Run(ABC):
    """A job's work: one of the engine's computations, and how its checkpoints and its outcome are stored."""

    work: Resumable

    @abstractmethod
    def step(self, seconds: float, record: Callable[[Metric], None]) -> Position:
        """Work for about this long, and pass the metrics of any epoch that ends to `record`."""

    @abstractmethod
    def checkpoint(self) -> bytes:
        """Return everything that the rest of the run depends on."""

    @abstractmethod
    def restore(self, checkpoint: bytes) -> None: ...

    @abstractmethod
    def outcome(self) -> Outcome:
        """Return what the finished run has made."""


@singledispatch
def start_run(plan: JobPlan, inputs: JobInputs, kernels: Kernels) -> Run:
    """Return a plan's run at its first step, from the function that is registered for the plan's class."""
    raise NotImplementedError(type(plan))
