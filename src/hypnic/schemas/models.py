"""Stored models, and the calls that they serve."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import Field, SkipValidation, StrictBool, StrictInt

from hypnic.schemas.base import Label, Reply, Request, Seed, example
from hypnic.schemas.transform import Transform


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
