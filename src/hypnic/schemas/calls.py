"""The requests and replies of calls on a model."""

from typing import Annotated, Literal

from pydantic import Field, SkipValidation, StrictBool, StrictFloat, StrictInt

from hypnic.schemas.base import Reply, Request, Seed, example
from hypnic.spec.base import Label

Cell = float | str
# numpy checks the cells, many times faster than pydantic would.
Row = SkipValidation[list[Cell | None] | dict[str, Cell | None] | str]
Steps = Annotated[StrictInt, Field(ge=1, le=100_000)]

MAX_OFFSET = 2 * 10**9  # a row's place must fit the upper half of its counter of noise


class CallRequest(Request):
    offset: Annotated[StrictInt, Field(ge=0, le=MAX_OFFSET)] = 0
    """For a long call made in parts: how many rows came before. With one seed, the parts add up to the whole."""
    answer_only: StrictBool = False
    """Whether to leave a file's other columns, or a sample's label, out of the reply."""


class RowsRequest(CallRequest):
    model_config = example(rows=[[0, 1, 1, 0]])

    rows: Annotated[list[Row], Field(min_length=1, fail_fast=True)]
    """In the training data's units: lists in its column order, records keyed by name, or sequences. Null is missing."""


class RowsReplyOptions(CallRequest):
    """The options of a call that answers with rows."""

    records: StrictBool | None = None
    """Whether rows in JSON are keyed by column name. By default they are if yours were."""
    across: Annotated[StrictInt, Field(ge=1)] | None = None
    """The images on each line of a PNG. By default the grid is about square."""


class ReconstructRequest(RowsReplyOptions, RowsRequest):
    pass


class ImputeRequest(RowsReplyOptions, RowsRequest):
    model_config = example(rows=[[0, 1, None, 0]])

    steps: Steps | None = None
    """Gibbs steps. By default, the model's choice."""
    seed: Seed | None = None
    expected: StrictBool = False
    """Whether a column of 0 and 1, or of other listed numbers, gets its mean in place of its likeliest value."""


class SampleRequest(RowsReplyOptions):
    model_config = example(count=4)

    count: Annotated[StrictInt, Field(ge=1, le=10_000)]
    label: Label | None = None
    steps: Steps | None = None
    """Gibbs steps in the top RBM. By default, the model's choice. A Helmholtz machine needs none."""
    seed: Seed | None = None
    temperature: Annotated[StrictFloat, Field(ge=0.01, le=100)] = 1.0
    """Below 1 the rows are more typical, and above it more varied."""
    output: Literal["states", "probabilities"] | None = None
    """By default, states; but probabilities for intensities such as pixels."""
    clamp: Row | None = None
    """One row or record. Its cells are held in every sample, and those that are null or absent are drawn."""


class CallReply(Reply):
    unknown_cells: int = 0
    """How many of your cells hold a value that the model does not know. Absent if none does."""


class RowsReply(CallReply):
    rows: list[list[Cell | None]] | list[dict[str, Cell | None]]


class SeededRows(RowsReply):
    seed: int


class Codes(CallReply):
    rows: list[list[float]]


class Classification(CallReply):
    labels: list[Label]
    probabilities: list[list[float]]
    """One column for each of `classes`."""
    classes: list[Label]


class Scores(CallReply):
    free_energy: list[float]
