"""What the reader of each format gives: a description of the file, and its rows a batch at a time."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
from numpy.typing import NDArray

from hypnic.data.spelling import shown
from hypnic.schemas.datasets import Reading, ReadingOptions


class Batch(NamedTuple):
    cells: NDArray[Any] | list[pa.Array]  # numbers [rows, columns], or one Arrow array for each column
    lines: Sequence[int]  # each row's number in the file, from 1


@dataclass
class Source:
    reading: Reading
    row_shape: tuple[int, ...]
    width: int
    # Of these columns. A format with no types gives as text at least those that the collection holds at the time.
    batches: Callable[[list[int], Collection[int]], Iterator[Batch]]
    names: tuple[str, ...] | None = None
    typed: bool = True  # if not, text may stand for numbers
    alphabet: tuple[str, ...] = ()  # if there is one, every cell is a position in it
    padded: Collection[int] = ()  # columns of codes such as 007
    index: Collection[int] = ()  # columns that the format marks as one
    unusable: Mapping[int, str] = field(default_factory=dict)  # columns, with the reason
    labels: "Source | None" = None
    weights: "Source | None" = None

    def key(self, column: int) -> str | int:
        """What the user calls a column."""
        return self.names[column] if self.names and self.names[column] else column

    def place(self, line: int, column: int) -> str:
        name = f" ({shown(self.names[column])})" if self.names and self.names[column] else ""
        return f"{'Line' if self.reading.format == 'csv' else 'Row'} {line}, column {column + 1}{name}"


class Wishes(NamedTuple):
    """What a reader is told."""

    options: ReadingOptions
    max_bytes: int
    model_names: Sequence[str] | None = None  # for a serving call: those of the model's columns, if it has any
    one_column: bool = False  # for a file of labels or weights, which is likely to have no more
