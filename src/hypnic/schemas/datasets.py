"""Data sets."""

from datetime import datetime

from hypnic.schemas.base import Label, Reply


class Layout(Reply):
    """What a row looks like."""

    columns: int
    """Not counting the label."""
    row_shape: list[int]
    column_names: list[str] | None
    classes: list[Label]
    """The labels that occur; empty if there are none."""


class Profile(Layout):
    """All that must be known of a data set to accept a job without reading its rows."""

    rows: int
    minimum: float
    maximum: float
    whole_numbers: bool


class Dataset(Profile):
    id: str
    name: str
    created_at: datetime
