"""What the rows of a data set or of a model look like."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field

from hypnic.spec.base import Record
from hypnic.spec.column_base import DistinctLabels
from hypnic.spec.columns import AnyColumnSpec

MAX_LISTED = 1000  # entries of a list with one for each column, in a brief layout


def position_in_file(column: int, other_columns: Sequence[str | int]) -> int:
    """Return the number that options take for one of the learned columns of a file with no header."""
    for other in other_columns:  # they ascend
        if isinstance(other, int) and other <= column:
            column += 1
    return column


class Layout(Record):
    """What a row looks like."""

    columns: int
    """How many are learned: not the label, the weight, or any that were left out."""
    row_shape: list[int]
    column_names: list[str] | None
    kinds: list[AnyColumnSpec]
    """In the order of the columns."""
    other_columns: list[str | int] = Field(default_factory=list)
    """The file's columns that are not learned: their names, or their positions if it has no header."""
    missing_as: list[str] = Field(default_factory=list)
    """The upload's `missing`, which holds for later rows too."""
    classes: DistinctLabels
    """The labels that occur; empty if there are none."""
    whole_numbers: bool

    def each_kind(self) -> list[AnyColumnSpec]:
        """Return `kinds` with one entry for each column."""
        return [spec for spec in self.kinds for _ in range(spec.count)]

    def brief(self) -> Self:
        """Return a copy whose very long lists are empty, for a reply that lists many layouts."""
        lengths = {
            "column_names": len(self.column_names or ()),
            "kinds": self.columns if len(self.kinds) > 1 else 1,  # how well neighbours merge is chance
            "other_columns": len(self.other_columns),
        }
        return self.model_copy(update={name: [] for name, length in lengths.items() if length > MAX_LISTED})

    def name_of(self, column: int) -> str:
        """Return what a message calls a column."""
        if self.column_names:
            return f"column {self.column_names[column]!r:.60}"
        return f"column {position_in_file(column, self.other_columns)}"


class Profile(Layout):
    """All that must be known of a data set to accept a job without reading its rows."""

    rows: int
    minimum: float
    maximum: float
    missing: int
    """How many cells have no value."""
    density: float | None
    """If every column is binary: the mean share of a column's rarer value."""
    weighted: bool
    """Whether the rows have weights."""
    min_category_rows: int | None = None
    """How many rows must hold a category for a new model to keep it. Null until the rows have been counted."""
