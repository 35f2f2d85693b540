"""A model's answers as Arrow columns, and as part of the table that was sent."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hypnic.data.spelling import unescaped
from hypnic.spec.column_base import ColumnSpec
from hypnic.spec.columns import Date
from hypnic.workbook import UNTYPED

NAME_PREFIX = "predicted_"  # of a new column whose name the table has already


def to_column(cells: NDArray[Any], spec: ColumnSpec | None = None) -> pa.Array:
    """Return cells as a column in which NaN is null. They are integers if `spec` and they themselves allow it."""
    if spec is None:
        return pa.array(cells, from_pandas=True)
    if spec.is_text:
        return _as_text(cells)
    numbers = cells.astype(np.float64) if cells.dtype == object else cells
    column = pa.array(numbers, from_pandas=True)
    if _holds_integers(spec):
        with suppress(pa.ArrowInvalid):  # such as a probability
            return column.cast(pa.int64())
    return column


def _as_text(cells: NDArray[Any]) -> pa.Array:
    with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
        return pa.array(cells, pa.string(), from_pandas=True)
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())  # some are numbers


def with_real_dates(column: pa.Array, spec: ColumnSpec | None) -> pa.Array:
    """Return ISO dates, which is how a file's real dates are read, as real ones again. Other spellings stay text."""
    if not isinstance(spec, Date) or not spec.notation.pattern.startswith("%Y-%m-%d"):
        return column
    zone = None if spec.notation.utc_offset is None else "UTC"
    with suppress(pa.ArrowInvalid):  # such as a word among them
        return column.cast(pa.timestamp("us", zone) if spec.notation.has_time else pa.date32())
    return column


def _holds_integers(spec: ColumnSpec) -> bool:
    if spec.categories:
        return all(isinstance(value, int) for value in spec.categories)
    return getattr(spec, "decimals", None) == 0


def to_text(column: pa.Array, decimal: str = ".") -> pa.Array:
    """Return a column of any type as text, with the decimal mark in its numbers."""
    try:
        text = column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # such as lists
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(text, r"\.0+($|[Z+-])", r"\1")
    if not pa.types.is_floating(column.type):
        return text
    text = pc.if_else(pc.is_nan(column), None, text)
    return text if decimal == "." else pc.replace_substring(text, ".", decimal)


def beside(table: pa.Table, answer: pa.Table) -> pa.Table:
    """Return the table with the answer's columns after its own."""
    taken = set(table.column_names)
    fields = list(table.schema)
    for field in answer.schema:
        name = field.name
        while name in taken:
            name = NAME_PREFIX + name
        taken.add(name)
        fields.append(field.with_name(name))
    return pa.Table.from_arrays(table.columns + answer.columns, schema=pa.schema(fields, table.schema.metadata))


def replaced(table: pa.Table, columns: dict[int, pa.Array], decimals: Mapping[int, str]) -> pa.Table:
    """Return the table with new columns at some positions.

    Text that may stand for numbers is marked with its decimal mark, which `decimals` has by position.
    """
    fields = list(table.schema)
    arrays = table.columns
    metadata = table.schema.metadata
    for position, column in columns.items():
        field = fields[position]
        if field.type != column.type and not pa.types.is_dictionary(column.type):
            metadata = None  # or pandas would give the column its old dtype again
        marks = {mark: value for mark, value in (field.metadata or {}).items() if mark != UNTYPED}
        if position in decimals:
            marks[UNTYPED] = decimals[position].encode()
        fields[position] = pa.field(field.name, column.type, metadata=marks or None)
        arrays[position] = column
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields, metadata))


def with_nulls(table: pa.Table) -> pa.Table:
    """Return a table of text with null for each empty cell."""
    arrays = [pc.if_else(pc.equal(column, ""), None, column) for column in table.columns]
    return pa.Table.from_arrays(arrays, schema=table.schema)


def unguarded(table: pa.Table) -> pa.Table:
    """Return a table of text without the quotes that guard CSV's cells against being taken for formulas."""
    arrays = []
    for column in table.columns:
        cells = column.combine_chunks()
        is_quoted = pc.starts_with(cells, "'").fill_null(False)
        texts = pa.array(map(unescaped, cells.filter(is_quoted).to_pylist()), pa.string())
        arrays.append(pc.replace_with_mask(cells, is_quoted, texts))
    return pa.Table.from_arrays(arrays, schema=table.schema)
