"""What a call returns, before it is put in any format, and its form as a table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hypnic.data.readers.originals import Original, decimal_mark
from hypnic.data.writers import columns, filling
from hypnic.schemas.datasets import Reading
from hypnic.spec.column_base import ColumnSpec
from hypnic.spec.columns import Amount
from hypnic.spec.transform import Transform
from hypnic.workbook import UNNAMED


class SentFile(NamedTuple):
    """The file that an answer goes into."""

    original: Original
    reading: Reading
    cells: NDArray[Any]  # [rows, the model's columns], as they were parsed

    @property
    def decimal(self) -> str:
        return decimal_mark(self.reading)


class Answer(NamedTuple):
    field: str  # the values' name in JSON
    values: NDArray[Any]  # [rows] or [rows, columns]
    column_names: Sequence[object] | None = None
    other_fields: Mapping[str, Any] = {}  # of the JSON
    labels: NDArray[Any] | None = None  # one for each row
    label_name: str = "label"

    # Only for rows in the model's own columns. Their label comes after them, and a prediction before its values.
    are_rows: bool = False
    as_records: bool = False  # whether JSON's rows are keyed by column name
    across: int | None = None  # the images on each line of a picture
    new_cells: NDArray[np.bool_] | None = None  # those that replace the file's

    offset: int = 0  # the first row's place in the whole
    file: SentFile | None = None

    def with_label(self, values: Sequence[Any], label: Any) -> list[Any]:
        """Return what a row has for each value, with what it has for its label in the right place."""
        return [*values, label] if self.are_rows else [label, *values]


def as_table(answer: Answer, transform: Transform, *, typed: bool) -> pa.Table:
    """Return the answer's columns, in the file that was sent if there is one.

    If `typed` is false, numbers that came as text stay as they were spelled.
    """
    file = answer.file
    if file is None:
        return _own_table(answer, transform)
    table, positions = file.original
    if not positions:
        return columns.beside(table, _own_table(answer, transform))

    came_as_text = file.reading.format != "parquet"
    if typed and came_as_text:
        table = columns.with_nulls(table)
    if typed and file.reading.format == "csv":
        table = columns.unguarded(table)
    changed = {}
    decimals = {}
    for column, (position, spec) in enumerate(zip(positions, transform.each_kind(), strict=True)):
        cells = table.column(position).combine_chunks()
        as_sent = filling.spec_as_sent(cells, spec, file.decimal)
        if came_as_text and isinstance(as_sent, Amount):
            decimals[position] = as_sent.notation.decimal
        if came_as_text and typed:
            cells = _with_types(cells, file.cells[:, column], as_sent)
            changed[position] = cells
        if answer.new_cells is not None and answer.new_cells[:, column].any():
            mask = answer.new_cells[:, column]
            new = columns.to_column(answer.values[mask, column], spec)
            new = filling.respelled(new, spec, as_sent, cells.type)
            if came_as_text and not typed:
                new = filling.as_text(new, cells, file.decimal)
            changed[position] = filling.with_cells(cells, mask, new)
    table = columns.replaced(table, changed, decimals)
    return table if answer.are_rows else columns.beside(table, _own_table(answer, transform))


def _with_types(text: pa.Array, cells: NDArray[Any], spec: ColumnSpec) -> pa.Array:
    """Return one of the model's columns with the type that it stands for, given its text and its parsed cells."""
    if not spec.is_text:
        return filling.as_truths(columns.to_column(cells, spec), text)
    return columns.with_real_dates(pc.if_else(np.isnan(cells), None, text), spec)


def _own_table(answer: Answer, transform: Transform) -> pa.Table:
    values = answer.values.reshape(len(answer.values), -1)
    specs = transform.each_kind() if answer.are_rows else [None] * values.shape[1]
    arrays = list(map(columns.to_column, values.T, specs))
    arrays = list(map(columns.with_real_dates, arrays, specs))
    names = [str(name) for name in answer.column_names or range(len(arrays))]
    marks = None if answer.column_names else {UNNAMED: b""}
    fields = [pa.field(name, array.type, metadata=marks) for name, array in zip(names, arrays, strict=True)]
    if answer.labels is not None:
        labels = pa.array(answer.labels, pa.array(transform.classes).type)
        arrays = answer.with_label(arrays, labels)
        fields = answer.with_label(fields, pa.field(answer.label_name, labels.type))
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))
