"""Stored models."""

import math
from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import Field, SkipValidation, StrictBool, StrictInt, computed_field

from hypnic.schemas.base import Label, Reply, Request, Seed, example
from hypnic.schemas.columns import Binary, Categorical
from hypnic.schemas.transform import Transform

CHANNELS = (3, 4)
SMALLEST_SIDE = 8  # of flat rows that are taken for square images


def image_shape(transform: Transform) -> tuple[int, int, int] | None:
    """Height, width and channels, if the rows can be shown as images."""
    if any(isinstance(run, Binary | Categorical) and run.is_text for run in transform.kinds):
        return None
    match [side for side in transform.row_shape if side > 1]:
        case [cells] if transform.scale and (side := math.isqrt(cells)) >= SMALLEST_SIDE and side**2 == cells:
            return side, side, 1
        case [height, width]:
            return height, width, 1
        case [height, width, channels] if channels in CHANNELS:
            return height, width, channels
        case [channels, height, width] if channels in CHANNELS:
            return height, width, channels
    return None


class Architecture(StrEnum):
    RBM = "rbm"
    DBN = "dbn"
    HELMHOLTZ = "helmholtz"


class StoredModel(Reply):
    id: str
    architecture: Architecture
    hidden: list[int]
    label_group: bool
    """Whether the top RBM has learned the labels, so that it can draw rows of one."""
    finetuned: bool
    """Whether a classifier trained by backpropagation answers `classify`."""
    transform: Transform
    job: str | None
    """Null if the model was imported."""
    dataset: str | None
    parent: str | None
    """The model that this one was trained from."""
    shared: bool
    created_at: datetime

    @computed_field  # type: ignore[prop-decorator]
    @property
    def image_shape(self) -> tuple[int, int, int] | None:
        """Height, width and channels, if calls can answer with a PNG."""
        return image_shape(self.transform)


class Sharing(Request):
    model_config = example(shared=True)

    shared: StrictBool
    """Whether every user of this server may use, download and fine-tune the model."""


class RowsRequest(Request):
    model_config = example(rows=[[0, 1, 1, 0]])

    # numpy checks the cells, many times faster than pydantic would.
    rows: Annotated[list[SkipValidation[list[float]]], Field(min_length=1, fail_fast=True)]
    """In the units and column order of the training data."""


class SampleRequest(Request):
    model_config = example(count=4)

    count: Annotated[StrictInt, Field(ge=1, le=10_000)]
    label: Label | None = None
    steps: Annotated[StrictInt, Field(ge=1, le=100_000)] = 100
    """Gibbs steps in the top RBM. A Helmholtz machine needs none."""
    seed: Seed | None = None


class RowsReply(Reply):
    rows: list[list[float]]


class Samples(RowsReply):
    seed: int


class Classification(Reply):
    labels: list[Label]
    probabilities: list[list[float]]
    """One column for each of `classes`."""
    classes: list[Label]


class Scores(Reply):
    free_energy: list[float]
