"""A model's answers as Arrow columns, and putting them into the table that was sent."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hypnic.spec.columns import ColumnSpec
from hypnic.spec.quantities import Date
from hypnic.workbook import UNTYPED, has_mark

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


def with_cells(column: pa.Array, mask: NDArray[np.bool_], cells: pa.Array) -> pa.Array:
    """Return the column with the cells where the mask is true. It keeps its type if that can hold them."""
    if pa.types.is_dictionary(column.type):
        return with_cells(column.dictionary_decode(), mask, cells).dictionary_encode()
    if mask.all() and pa.types.is_null(column.type):
        return cells
    for data_type in (column.type, cells.type, pa.float64()):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return pc.replace_with_mask(_cast(column, data_type), pa.array(mask), _cast(cells, data_type))
    return pc.replace_with_mask(to_text(column), pa.array(mask), to_text(cells))


def _cast(column: pa.Array, data_type: pa.DataType) -> pa.Array:
    """Cast a column, or raise ArrowInvalid if that would change it. Arrow itself would make 0.3 true."""
    converted = column.cast(data_type)
    is_number = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    if is_number and pa.types.is_boolean(data_type) and not converted.cast(column.type).equals(column):
        raise pa.ArrowInvalid
    return converted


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


def replaced(table: pa.Table, columns: dict[int, pa.Array], untyped: Collection[int]) -> pa.Table:
    """Return the table with new columns at some positions. Only the `untyped` may hold numbers as text."""
    fields = list(table.schema)
    arrays = table.columns
    metadata = table.schema.metadata
    for position, column in columns.items():
        field = fields[position]
        if field.type != column.type and not pa.types.is_dictionary(column.type):
            metadata = None  # or pandas would give the column its old dtype again
        marks = {mark: b"" for mark in field.metadata or () if mark != UNTYPED or position in untyped}
        fields[position] = pa.field(field.name, column.type, metadata=marks or None)
        arrays[position] = column
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields, metadata))


def is_untyped(table: pa.Table) -> bool:
    """Return whether a table came as text."""
    return has_mark(table.schema.field(0), UNTYPED)
