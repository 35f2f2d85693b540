"""A job's options: as a request gives them, and as the job shows them once the defaults are filled in."""

from enum import StrEnum
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import (
    AfterValidator,
    ConfigDict,
    Discriminator,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    Tag,
)
from typing_extensions import TypeAliasType

from hypnic.schemas.base import Reply, Request, Seed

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


def _schedule_tag(option: Any) -> str:
    """Return which form of `Scheduled` an option has, so that an error speaks of that form alone."""
    fields = vars(option) if isinstance(option, Request) else option
    if not isinstance(fields, dict):
        return "Constant"
    return "Ramp" if "ramp" in fields else "Steps"


# A plain alias would not pass its parameter on to Steps and Ramp, and their values would go unchecked.
Scheduled = TypeAliasType(
    "Scheduled",
    Annotated[
        Annotated[Value, Tag("Constant")] | Annotated[Steps[Value], Tag("Steps")] | Annotated[Ramp[Value], Tag("Ramp")],
        Discriminator(_schedule_tag),
    ],
    type_params=(Value,),
)

# Named, for the sake of OpenAPI.
Rate = TypeAliasType("Rate", Annotated[StrictFloat, Field(ge=0, le=1e30)])  # the engine is float32
Fraction = TypeAliasType("Fraction", Annotated[StrictFloat, Field(ge=0, lt=1)])
Dropout = TypeAliasType("Dropout", Annotated[StrictFloat, Field(ge=0, le=0.99)])
GibbsSteps = TypeAliasType("GibbsSteps", Annotated[StrictInt, Field(ge=1, le=1000)])

Optimizer = Literal["momentum", "adam"]
Precision = Literal["auto", "float32"]
Hidden = Annotated[list[Annotated[StrictInt, Field(ge=1, le=100_000)]], Field(min_length=1, max_length=MAX_LAYERS)]


class TrainingOptions(Request):
    """What is left out is chosen for the data. The job shows what was chosen."""

    epochs: Annotated[StrictInt, Field(ge=1, le=MAX_EPOCHS)] | None = None
    """In pretraining, for each layer."""
    batch_size: Annotated[StrictInt, Field(ge=1, le=100_000)] | None = None
    optimizer: Optimizer | None = None
    """If it is left out and `learning_rate` or `momentum` is given, it is `momentum`."""
    learning_rate: Scheduled[Rate] | None = None
    momentum: Scheduled[Fraction] | None = None
    """For Adam, its β₁."""
    weight_decay: Scheduled[Rate] | None = None
    precision: Precision | None = None
    """`auto` trains with 8-bit products where the processor makes them faster."""
    validation: Fraction | str | None = None
    """A data set's id, the fraction of rows to hold out, or 0 for none."""
    keep: Literal["best", "last"] | None = None
    """Which epoch's weights each stage ends with. The best is judged on the validation rows."""
    patience: Annotated[StrictInt, Field(ge=1, le=MAX_EPOCHS)] | None = None
    """End a stage once so many epochs have passed without a better one."""
    seed: Seed | None = None


class GenerativeOptions(TrainingOptions):
    sampler: Literal["cd", "pcd"] | None = None
    gibbs_steps: Scheduled[GibbsSteps] | None = None
    centering: StrictBool | None = None


class DeviceKind(StrEnum):
    ANY = "any"
    CPU = "cpu"
    CUDA = "cuda"


class ChosenEvaluationOptions(Reply):
    """An evaluate job's options, with every default filled in."""

    enumerate: bool
    chains: int
    steps: int
    samples: int
    draws: int = 0
    training: str | None = None
    """The model's training set, if its samples are compared with it."""
    training_held_out: float = 0
    """The fraction of `training` that the model did not learn from."""
    # A client of 0.2 refuses options that it does not know, so a job that does not use this one leaves it out.
    target: str | int | None = Field(default=None, exclude_if=lambda target: target is None)
    seed: int


class ChosenTrainingOptions(Reply):
    """A training job's options, with every default filled in. Those that do not apply to it are null."""

    epochs: int
    batch_size: int
    optimizer: Optimizer = Field(default="momentum", exclude_if=lambda name: name == "momentum")
    """Left out when it is `momentum`."""
    learning_rate: Scheduled[float]
    momentum: Scheduled[float]
    weight_decay: Scheduled[float]
    sampler: Literal["cd", "pcd"] | None = None
    gibbs_steps: Scheduled[int] | None = None
    centering: bool | None = None
    samples: int | None = None
    dropout: float | None = None
    input_dropout: float | None = None
    precision: Precision
    validation: float | str
    keep: Literal["best", "last"]
    patience: int | None = None
    seed: int
