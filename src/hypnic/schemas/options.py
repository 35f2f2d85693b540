"""What a training job can be told."""

from enum import StrEnum
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AfterValidator, Discriminator, Field, StrictBool, StrictFloat, StrictInt, Tag
from typing_extensions import TypeAliasType

from hypnic.schemas.base import Request, Seed, example

MAX_EPOCHS = 100_000

Value = TypeVar("Value")


def _starts_at_first_epoch(points: dict[int, Value]) -> dict[int, Value]:
    if min(points, default=0) != 1 or max(points) > MAX_EPOCHS + 1:
        raise ValueError(f"a schedule's epochs must start at 1, and end by {MAX_EPOCHS + 1}")
    return points


class Steps(Request, Generic[Value]):
    steps: Annotated[dict[int, Value], AfterValidator(_starts_at_first_epoch)]
    """The value from each of these epochs on."""


class Ramp(Request, Generic[Value]):
    ramp: Annotated[dict[int, Value], AfterValidator(_starts_at_first_epoch)]
    """The value at each of these epochs, with straight lines between them."""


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
GibbsSteps = TypeAliasType("GibbsSteps", Annotated[StrictInt, Field(ge=1, le=1000)])

Hidden = Annotated[list[Annotated[StrictInt, Field(ge=1, le=100_000)]], Field(min_length=1, max_length=100)]


class Options(Request):
    """What is left out is chosen for the data. The job shows what was chosen."""

    epochs: Annotated[StrictInt, Field(ge=1, le=MAX_EPOCHS)] | None = None
    """In pretraining, for each layer."""
    batch_size: Annotated[StrictInt, Field(ge=1, le=100_000)] | None = None
    learning_rate: Scheduled[Rate] | None = None
    momentum: Scheduled[Fraction] | None = None
    weight_decay: Scheduled[Rate] | None = None
    sampler: Literal["cd", "pcd"] | None = None
    gibbs_steps: Scheduled[GibbsSteps] | None = None
    centering: StrictBool | None = None
    precision: Literal["auto", "float32"] | None = None
    """`auto` trains with 8-bit products where the processor makes them faster."""
    validation: Fraction | str | None = None
    """A data set's id, the fraction of rows to hold out, or 0 for none."""
    seed: Seed | None = None


class DeviceKind(StrEnum):
    ANY = "any"
    CPU = "cpu"
    CUDA = "cuda"


class JobRequest(Request):
    """What every kind of job is told."""

    dataset: str
    device: DeviceKind = DeviceKind.ANY
    priority: Annotated[StrictInt, Field(ge=-100, le=100)] = 0
    """Of your own jobs, the highest starts first."""


class PretrainRequest(Options, JobRequest):
    model_config = example(dataset="DATASET_ID", hidden=[8, 8])

    hidden: Hidden
    """The size of each hidden layer. One layer makes an RBM."""
    use_labels: StrictBool = True
    """Whether the top RBM learns the data set's labels, if it has any."""


class WakeSleepRequest(Options, JobRequest):
    model_config = example(dataset="DATASET_ID", model="MODEL_ID")

    model: str
    """The model to fine-tune, which stays as it is. If its job has not finished, this one waits for it."""


class ChosenOptions(Request):
    """The options with every default filled in."""

    epochs: int
    batch_size: int
    learning_rate: Scheduled[float]
    momentum: Scheduled[float]
    weight_decay: Scheduled[float]
    sampler: Literal["cd", "pcd"]
    gibbs_steps: Scheduled[int]
    centering: bool
    precision: Literal["auto", "float32"]
    validation: float | str
    seed: int

    @property
    def fraction_held_out(self) -> float:
        return 0 if isinstance(self.validation, str) else self.validation
