"""Jobs, and what they record as they run."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from hypnic.schemas.base import Reply
from hypnic.schemas.options import ChosenOptions, DeviceKind


class Kind(StrEnum):
    PRETRAIN = "pretrain"
    WAKE_SLEEP = "wake-sleep"


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def finished(self) -> bool:
        return self in (Status.SUCCEEDED, Status.FAILED, Status.CANCELLED)


class Stop(StrEnum):
    """A request that a running job honours after its current batch."""

    CANCEL = "cancel"
    PAUSE = "pause"
    REQUEUE = "requeue"


class Waiting(Reply):
    position: int | None
    """From 1, if users take turns in their present order. Null past the first 1,000 of your own."""
    code: Literal["dependency", "no_worker", "running_limit", "memory", "turn"]
    detail: str


class Progress(Reply):
    stage: str | None = None
    epoch: int | None = None
    """Within the stage, from 1."""
    fraction: float = 0
    """Of the whole job's work."""
    seconds_left: float | None = None


class Environment(Reply):
    """What a run's exact result depends on, besides its options."""

    backend: str
    device: str
    torch: str
    threads: int


class Fit(Reply):
    reconstruction_error: float
    """Mean squared error of a cell, on the scale of 0 to 1."""
    free_energy: float
    label_error: float | None


class Metric(Reply):
    id: int
    """The epoch, counted over all stages."""
    stage: str
    epoch: int
    training: Fit
    validation: Fit | None
    free_energy_gap: float | None
    """Validation minus training. It grows as the model overfits."""
    rows_per_second: float


class Checkpoint(Reply):
    id: int
    stage: str
    epoch: int
    ends_stage: bool
    created_at: datetime


class Failure(Reply):
    code: str
    detail: str


class Job(Reply):
    id: str
    kind: Kind
    status: Status
    attempt: int
    """How many times a worker has taken the job."""
    stop: Stop | None
    waiting: Waiting | None = None
    """Where a queued job stands, and why."""
    progress: Progress
    device: DeviceKind
    priority: int
    dataset: str
    parent: str | None
    """The model that training starts from."""
    model: str
    """The new model's id. It exists once the job has succeeded."""
    hidden: list[int]
    options: ChosenOptions
    environment: Environment | None
    result: Metric | None
    """The last epoch's metrics."""
    error: Failure | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
