"""What the reader of each format is told, and what it gives: a description of the file, and its rows in batches."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
from numpy.typing import NDArray

from hypnic.data.spelling import shown
from hypnic.schemas.datasets import Reading, ReadingOptions

BatchCells = NDArray[Any] | list[pa.Array]  # numbers [rows, columns], or an Arrow array for each column


class ReadOptions(ReadingOptions):
    """The user's options, with what the server knows of the file."""

    max_bytes: int
    for_model: bool = False
    """Whether the file is sent to a model, and is not an upload."""
    model_names: Sequence[str] = ()
    """That model's column names."""
    one_column: bool = False
    """Whether it is a file of labels or weights, and so is likely to have a single column."""


class Batch(NamedTuple):
    cells: BatchCells
    lines: Sequence[int]  # each row's number in the file, from 1


@dataclass
class Source:
    """An open file of any format."""

    reading: Reading  # what the user will be told of how it was read
    row_shape: tuple[int, ...]
    width: int
    # Called with the columns to read, and those that must come as text. The second may grow between batches.
    batches: Callable[[list[int], Collection[int]], Iterator[Batch]]
    names: tuple[str, ...] | None = None
    typed: bool = True  # if not, text may stand for numbers
    alphabet: tuple[str, ...] = ()  # if there is one, every cell is a position in it
    padded: Collection[int] = ()  # columns of codes such as 007
    index: Collection[int] = ()  # columns that the format marks as an index
    unusable: Mapping[int, str] = field(default_factory=dict)  # columns, with the reason
    labels: "Source | None" = None  # other arrays of the same file
    weights: "Source | None" = None

    def key(self, column: int) -> str | int:
        """Return what the user calls a column: its name, or else its position."""
        return self.names[column] if self.names and self.names[column] else column

    def place(self, line: int, column: int) -> str:
        """Return where a cell is, for the start of a message. Columns count from 0, as they do in options."""
        unit = "Line" if self.reading.format == "csv" else "Row"
        name = f" ({shown(self.names[column])})" if self.names and self.names[column] else ""
        return f"{unit} {line}, column {column}{name}"


def numbered(blocks: Iterable[BatchCells]) -> Iterator[Batch]:
    """Yield blocks as batches, for a format whose rows are simply numbered 1, 2, 3, ..."""
    start = 1
    for cells in blocks:
        rows = len(cells[0]) if isinstance(cells, list) else len(cells)
        yield Batch(cells, range(start, start + rows))
        start += rows
