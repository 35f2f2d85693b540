"""What a job can be told."""

from enum import StrEnum
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    ConfigDict,
    Discriminator,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    Tag,
    model_validator,
)
from typing_extensions import TypeAliasType

from hypnic.schemas.base import Request, Seed, example

MAX_EPOCHS = 100_000
MAX_LAYERS = 100

Value = TypeVar("Value")


def _starts_at_first_epoch(points: dict[int, Value]) -> dict[int, Value]:
    if min(points, default=0) != 1 or max(points) > MAX_EPOCHS + 1:
        raise ValueError(f"a schedule's epochs must start at 1, and end by {MAX_EPOCHS + 1}")
    return points


class _Schedule(Request):
    # pydantic would search the whole stack for the source of each Steps[...], and slow every command's start.
    model_config = ConfigDict(use_attribute_docstrings=False)


class Steps(_Schedule, Generic[Value]):
    """The value from each of these epochs on."""

    steps: Annotated[dict[int, Value], AfterValidator(_starts_at_first_epoch)]


class Ramp(_Schedule, Generic[Value]):
    """The value at each of these epochs, with straight lines between them."""

    ramp: Annotated[dict[int, Value], AfterValidator(_starts_at_first_epoch)]


def _form(option: Any) -> str:
    fields = vars(option) if isinstance(option, Request) else option
    return ("Ramp" if "ramp" in fields else "Steps") if isinstance(fields, dict) else "Constant"


# A plain alias would not pass its parameter on to Steps and Ramp, and their values would go unchecked.
Scheduled = TypeAliasType(
    "Scheduled",
    Annotated[
        Annotated[Value, Tag("Constant")] | Annotated[Steps[Value], Tag("Steps")] | Annotated[Ramp[Value], Tag("Ramp")],
        Discriminator(_form),
    ],
    type_params=(Value,),
)

# Named, for the sake of OpenAPI.
Rate = TypeAliasType("Rate", Annotated[StrictFloat, Field(ge=0, le=1e30)])  # the engine is float32
Fraction = TypeAliasType("Fraction", Annotated[StrictFloat, Field(ge=0, lt=1)])
Dropout = TypeAliasType("Dropout", Annotated[StrictFloat, Field(ge=0, le=0.99)])
GibbsSteps = TypeAliasType("GibbsSteps", Annotated[StrictInt, Field(ge=1, le=1000)])

Hidden = Annotated[list[Annotated[StrictInt, Field(ge=1, le=100_000)]], Field(min_length=1, max_length=MAX_LAYERS)]


class Options(Request):
    """What is left out is chosen for the data. The job shows what was chosen."""

    epochs: Annotated[StrictInt, Field(ge=1, le=MAX_EPOCHS)] | None = None
    """In pretraining, for each layer."""
    batch_size: Annotated[StrictInt, Field(ge=1, le=100_000)] | None = None
    learning_rate: Scheduled[Rate] | None = None
    momentum: Scheduled[Fraction] | None = None
    weight_decay: Scheduled[Rate] | None = None
    precision: Literal["auto", "float32"] | None = None
    """`auto` trains with 8-bit products where the processor makes them faster."""
    validation: Fraction | str | None = None
    """A data set's id, the fraction of rows to hold out, or 0 for none."""
    keep: Literal["best", "last"] | None = None
    """Which epoch's weights each stage ends with. The best is judged on the validation rows."""
    patience: Annotated[StrictInt, Field(ge=1, le=MAX_EPOCHS)] | None = None
    """End a stage once so many epochs have passed without a better one."""
    seed: Seed | None = None


class GenerativeOptions(Options):
    sampler: Literal["cd", "pcd"] | None = None
    gibbs_steps: Scheduled[GibbsSteps] | None = None
    centering: StrictBool | None = None


class DeviceKind(StrEnum):
    ANY = "any"
    CPU = "cpu"
    CUDA = "cuda"


class JobRequest(Request):
    """What every kind of job is told. A `model` stays as it is; if its job has not finished, this one waits for it."""

    dataset: str
    device: DeviceKind = DeviceKind.ANY
    priority: Annotated[StrictInt, Field(ge=-100, le=100)] = 0
    """Of your own jobs, the highest starts first."""


class PretrainRequest(GenerativeOptions, JobRequest):
    model_config = example(dataset="DATASET_ID", hidden=[8, 8])

    hidden: Hidden | None = None
    """The size of each new hidden layer. One alone makes an RBM. By default they are chosen for the data."""
    model: str | None = None
    """The new layers go on top of this model's. If there are none, its top RBM trains on."""
    use_labels: StrictBool = True
    """Whether the top RBM learns the data set's labels, if it has any."""


class WakeSleepRequest(GenerativeOptions, JobRequest):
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


class FinetuneRequest(Options, JobRequest):
    model_config = example(dataset="DATASET_ID", model="MODEL_ID")

    model: str
    dropout: Dropout | None = None
    """The chance that a hidden unit is left out of a step."""
    input_dropout: Dropout | None = None


class EvaluateRequest(JobRequest):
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
    seed: Seed | None = None


AnyJobRequest = PretrainRequest | WakeSleepRequest | FinetuneRequest | EvaluateRequest


class ChosenEffort(Request):
    """An evaluate job's options, with every default filled in."""

    enumerate: bool
    chains: int
    steps: int
    samples: int
    draws: int = 0
    training: str | None = None
    training_held_out: float = 0
    """The fraction of `training` that the model did not learn from."""
    seed: int

    @property
    def other_dataset(self) -> str | None:
        return self.training


class ChosenOptions(Request):
    """A training job's options, with every default filled in. Those that do not apply to it are null."""

    epochs: int
    batch_size: int
    learning_rate: Scheduled[float]
    momentum: Scheduled[float]
    weight_decay: Scheduled[float]
    sampler: Literal["cd", "pcd"] | None = None
    gibbs_steps: Scheduled[int] | None = None
    centering: bool | None = None
    samples: int | None = None
    dropout: float | None = None
    input_dropout: float | None = None
    precision: Literal["auto", "float32"]
    validation: float | str
    keep: Literal["best", "last"]
    patience: int | None = None
    seed: int

    @property
    def other_dataset(self) -> str | None:
        return self.validation if isinstance(self.validation, str) else None

    @property
    def fraction_held_out(self) -> float:
        return 0 if isinstance(self.validation, str) else self.validation
