"""Putting a model's cells into a column that was sent, with that column's type and in its spelling."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hypnic.data.notation import sent
from hypnic.data.notation.amounts import read_amounts, spell_amounts
from hypnic.data.notation.dates import read_dates, spell_dates
from hypnic.data.writers.columns import to_text
from hypnic.spec.column_base import ColumnSpec
from hypnic.spec.columns import Amount, Date
from hypnic.spec.notation import AmountNotation, DateNotation


def spec_as_sent(column: pa.Array, spec: ColumnSpec, decimal: str) -> ColumnSpec:
    """Return the spec with the notation that the column has. `decimal` is its file's mark."""
    if not isinstance(spec, Amount | Date):
        return spec
    if isinstance(spec, Amount) and _is_numeric(column.type):
        return spec.model_copy(update={"notation": AmountNotation()})
    texts = pc.utf8_trim_whitespace(to_text(column.drop_null().unique()[: sent.SAMPLE_CELLS])).to_pylist()
    if isinstance(spec, Amount):
        return spec.model_copy(update={"notation": sent.amount_notation(texts, spec.notation, decimal)})
    return spec.model_copy(update={"notation": sent.date_notation(list(filter(None, texts)), spec.notation)})


def respelled(cells: pa.Array, spec: ColumnSpec, as_sent: ColumnSpec, data_type: pa.DataType) -> pa.Array:
    """Return cells that the model has spelled, as a column of that spec and type writes them. Words stay."""
    if isinstance(spec, Date) and isinstance(as_sent, Date):
        seconds = read_dates(cells, spec.notation)
        if pa.types.is_temporal(data_type) and np.isnan(seconds).sum() == cells.null_count:
            return _real_dates(seconds, spec.notation, data_type)
        if as_sent.notation != spec.notation:
            return _with_texts(cells, seconds, spell_dates(seconds[~np.isnan(seconds)], as_sent.notation))
    if isinstance(spec, Amount) and isinstance(as_sent, Amount) and as_sent.notation != spec.notation:
        numbers = read_amounts(cells, spec.notation)
        return _with_texts(cells, numbers, spell_amounts(numbers[~np.isnan(numbers)].tolist(), as_sent.notation))
    return cells


def _with_texts(cells: pa.Array, numbers: NDArray[np.float64], texts: list[str]) -> pa.Array:
    return pc.replace_with_mask(cells, pa.array(~np.isnan(numbers)), pa.array(texts, pa.string()))


def _real_dates(seconds: NDArray[np.float64], notation: DateNotation, data_type: pa.DataType) -> pa.Array:
    microseconds = pa.array(np.rint(seconds * 1e6), from_pandas=True).cast(pa.int64(), safe=False)
    moments = microseconds.cast(pa.timestamp("us"))
    zone = getattr(data_type, "tz", None)
    if zone and notation.utc_offset is None:
        moments = pc.assume_timezone(moments, zone, ambiguous="earliest", nonexistent="latest")
    elif zone and notation.utc_offset:
        moments = pc.subtract(moments, pa.scalar(60 * notation.utc_offset, pa.duration("s")))
    return moments.cast(data_type, safe=False)


def as_truths(numbers: pa.Array, text: pa.Array) -> pa.Array:
    """Return whole numbers as booleans if they are all 0 or 1, and the column's text says `True` or `False`."""
    if not pa.types.is_integer(numbers.type) or not _truth_words(text):
        return numbers
    with suppress(pa.ArrowInvalid):
        return _cast(numbers, pa.bool_())
    return numbers


def as_text(cells: pa.Array, text: pa.Array, decimal: str) -> pa.Array:
    """Return new cells for a column of text, with its file's decimal mark and its own words for 0 and 1."""
    cells = as_truths(cells, text)
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, *_truth_words(text))
    return to_text(cells, decimal)


def _truth_words(text: pa.Array) -> tuple[str, ...]:
    for words in (("True", "False"), ("TRUE", "FALSE"), ("true", "false")):
        if pc.any(pc.is_in(text, pa.array(words))).as_py():
            return words
    return ()


def with_cells(column: pa.Array, mask: NDArray[np.bool_], cells: pa.Array) -> pa.Array:
    """Return the column with the cells where the mask is true. It keeps its type if that can hold them."""
    if pa.types.is_dictionary(column.type):
        return with_cells(column.dictionary_decode(), mask, cells).dictionary_encode()
    if mask.all() and pa.types.is_null(column.type):
        return cells
    are_spelled_numbers = _is_numeric(column.type) and cells.type == pa.string()
    wider_types = [pa.float64()] if are_spelled_numbers else [cells.type, pa.float64()]
    for data_type in (column.type, *wider_types):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return pc.replace_with_mask(_cast(column, data_type), pa.array(mask), _cast(cells, data_type))
    return pc.replace_with_mask(to_text(column), pa.array(mask), to_text(cells))


def _cast(column: pa.Array, data_type: pa.DataType) -> pa.Array:
    """Cast a column, or raise ArrowInvalid if that would change it. Arrow itself would make 0.3 true."""
    if data_type == pa.string():
        return to_text(column)
    converted = column.cast(data_type)
    if _is_numeric(column.type) and pa.types.is_boolean(data_type) and not converted.cast(column.type).equals(column):
        raise pa.ArrowInvalid
    return converted


def _is_numeric(data_type: pa.DataType) -> bool:
    return any(test(data_type) for test in (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal))
