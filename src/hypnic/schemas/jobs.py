"""The kinds of job and their requests, and what a job records as it runs."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from hypnic.schemas.base import Reply, Request, Seed, example
from hypnic.schemas.measures import LabelQuality, TableQuality
from hypnic.schemas.options import (
    ChosenEvaluationOptions,
    ChosenTrainingOptions,
    DeviceKind,
    Dropout,
    GenerativeOptions,
    Hidden,
    TrainingOptions,
)
from hypnic.spec.base import Label


class Kind(StrEnum):
    PRETRAIN = "pretrain"
    WAKE_SLEEP = "wake-sleep"
    FINETUNE = "finetune"
    EVALUATE = "evaluate"


class JobRequest(Request):
    """What every kind of job is told. A `model` stays as it is; if its job has not finished, this one waits for it."""

    kind: ClassVar[Kind]

    dataset: str
    device: DeviceKind = DeviceKind.ANY
    priority: Annotated[StrictInt, Field(ge=-100, le=100)] = 0
    """Of your own jobs, the highest starts first."""


class PretrainRequest(GenerativeOptions, JobRequest):
    """Train an RBM, or a stack of them, one layer after another."""

    kind = Kind.PRETRAIN
    model_config = example(dataset="DATASET_ID", hidden=[8, 8])

    hidden: Hidden | None = None
    """The size of each new hidden layer. One alone makes an RBM. By default they are chosen for the data."""
    model: str | None = None
    """The new layers go on top of this model's. If there are none, its top RBM trains on."""
    use_labels: StrictBool = True
    """Whether the top RBM learns the data set's labels, if it has any."""


class WakeSleepRequest(GenerativeOptions, JobRequest):
    """Train all the layers together: a DBN's by the up-down algorithm, or a Helmholtz machine's."""

    kind = Kind.WAKE_SLEEP
    model_config = example(dataset="DATASET_ID", model="MODEL_ID")

    model: str | None = None
    """A DBN to fine-tune by up-down, or a Helmholtz machine to train on."""
    hidden: Hidden | None = None
    """Or the size of each hidden layer of a new Helmholtz machine."""
    samples: Annotated[StrictInt, Field(ge=1, le=1000)] | None = None
    """A Helmholtz machine's codes for each row. More than one makes it reweighted wake-sleep."""

    @model_validator(mode="after")
    def _has_one_thing_to_train(self) -> Self:
        if (self.hidden is None) == (self.model is None):
            raise ValueError("give either model, to train on from it, or hidden, for a new Helmholtz machine")
        return self


class FinetuneRequest(TrainingOptions, JobRequest):
    """Give a model a classifier: a copy of its way up, trained on the labels by backpropagation."""

    kind = Kind.FINETUNE
    model_config = example(dataset="DATASET_ID", model="MODEL_ID")

    model: str
    dropout: Dropout | None = None
    """The chance that a hidden unit is left out of a step."""
    input_dropout: Dropout | None = None


class EvaluateRequest(JobRequest):
    """Measure a model's likelihood, its labels if the data set has them, and its samples."""

    kind = Kind.EVALUATE
    model_config = example(dataset="DATASET_ID", model="MODEL_ID")

    model: str
    enumerate: StrictBool = True
    """Whether to sum over all states where that takes only seconds."""
    chains: Annotated[StrictInt, Field(ge=2, le=10_000)] = 100
    """Of annealed importance sampling."""
    steps: Annotated[StrictInt, Field(ge=1, le=10_000_000)] = 20_000
    """Of each of those chains."""
    samples: Annotated[StrictInt, Field(ge=2, le=100_000)] | None = None
    """Codes for each row: by default 1,000 in a Helmholtz machine and 10 in a DBN."""
    draws: Annotated[StrictInt, Field(ge=0, le=10_000)] | None = None
    """Samples to draw and check, or 0 for none: by default as many as there are rows, from 1,000 to 10,000."""
    target: str | StrictInt | None = None
    """A column for trees to learn from a table's samples, and not the label: its name or, with no header, number."""
    seed: Seed | None = None


REQUESTS: dict[Kind, type[JobRequest]] = {
    request.kind: request for request in (PretrainRequest, WakeSleepRequest, FinetuneRequest, EvaluateRequest)
}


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
    """What does not apply to the stage is null."""

    reconstruction_error: float | None = None
    """Mean squared error of a unit: on the scale of 0 to 1 or, if it is Gaussian, of its deviation."""
    free_energy: float | None = None
    label_error: float | None = None
    description_length: float | None = None
    """Nats a row, with the bits back: a Helmholtz machine's, and roughly any other's that is judged by it."""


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


class SampleQuality(Reply):
    """Of samples drawn with default options, against the rows evaluated. What cannot be measured is null."""

    count: int
    read_as_asked: float | None
    """The share whose five nearest real rows vote for the label that they were drawn with."""
    real_rows_read_right: float | None
    """The same for the real rows themselves, which shows how far that judge can be trusted."""
    class_ratios: tuple[float, float] | None
    """The least and the greatest of a class's share of the samples, as read, over its share of the rows."""
    ink_ratio: float | None
    """The samples' mean cell over the rows', if all are intensities or binary numbers on one scale."""
    column_mean_error: float
    """The mean gap between a unit's mean in the samples and in the rows."""
    distinct: float
    """The share of the samples that remain when repeats are dropped."""
    variety: float | None
    """The mean distance from a sample to its nearest other, over the same for as many real rows."""
    nearer_to_training: float | None
    """The share that lie nearer to a training row than to any of as many evaluated rows: ideally 0.5; 1 for copies."""
    training_distance_ratio: float | None
    """The mean of the first of those distances over that of the second: ideally 1; 0 for copies."""


class Evaluation(Reply):
    rows: int
    log_likelihood: float | None = None
    """In nats a row, with any label summed out."""
    why_no_likelihood: str | None
    method: Literal["enumeration", "ais", "variational_bound", "importance_sampling"] | None = None
    nature: Literal["exact", "estimate", "bound"] | None = None
    """A bound is a lower one."""
    interval: tuple[float, float] | None = None
    """95%, for the method's own randomness."""
    standard_error: float | None = None
    """For the choice of rows."""
    effective_samples: float | None = None
    """How many of the chains, or of a row's codes, carry the weight. With only a few, distrust the interval."""
    bound: float | None = None
    """The variational bound, where codes were drawn."""
    log_partition: float | None = None
    """log Z of the top RBM."""
    error_rate: float | None
    classes: list[Label]
    confusion: list[list[int]] | None
    """A line for each true label and a column for each chosen one, in the order of `classes`, if 200 or fewer."""
    reconstruction_error: float | None
    free_energy: float | None
    labels: LabelQuality | None = None
    """If the model and the data set both have labels, of 200 classes or fewer."""
    samples: SampleQuality | None = None
    table: TableQuality | None = None
    """If the model is of a table, and samples were drawn."""


class Checkpoint(Reply):
    id: int
    stage: str
    epoch: int | None
    ends_stage: bool
    created_at: datetime


class Failure(Reply):
    code: str
    detail: str


ChosenOptions = ChosenTrainingOptions | ChosenEvaluationOptions
Result = Metric | Evaluation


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
    """The model that the job starts from, or evaluates."""
    model: str | None
    """The new model's id, unless the job only evaluates. It exists once the job has succeeded."""
    hidden: list[int]
    options: ChosenOptions
    environment: Environment | None
    result: Result | None
    """For training, the metrics of the epoch whose weights the model has."""
    error: Failure | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
