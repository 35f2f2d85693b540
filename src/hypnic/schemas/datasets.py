"""Data sets."""

from datetime import datetime

from pydantic import Field

from hypnic.schemas.base import Reply
from hypnic.schemas.columns import Run, Spellings


class Layout(Reply):
    """What a row looks like."""

    columns: int
    """Those that are learned: not the label, the weight, or any that were left out."""
    row_shape: list[int]
    column_names: list[str] | None
    kinds: list[Run]
    """In the order of the columns."""
    other_columns: list[str | int] = Field(default_factory=list)
    """The file's columns that are not learned: their names, or their positions if it has no header."""
    classes: Spellings
    """The labels that occur; empty if there are none."""
    whole_numbers: bool

    def each_kind(self) -> list[Run]:
        """One for each column."""
        return [run for run in self.kinds for _ in range(run.count)]

    def name_of(self, column: int) -> str:
        """For a message."""
        return f"column {self.column_names[column]!r:.60}" if self.column_names else f"column {column + 1}"


class Profile(Layout):
    """All that must be known of a data set to accept a job without reading its rows."""

    rows: int
    minimum: float
    maximum: float
    missing: int
    """How many cells have no value."""
    weighted: bool
    """Whether the rows have weights."""


class Dataset(Profile):
    id: str
    name: str
    created_at: datetime
