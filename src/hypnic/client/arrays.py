"""Converting the user's arrays, data frames and records into the body of a request.

A *table* is either an Arrow table, if the columns have names, or a numpy array. pyarrow is imported only where it is
needed, since it takes longer to load than most calls take.
"""

import os
import sys
from collections.abc import Mapping
from io import BytesIO, RawIOBase
from typing import IO, Any, BinaryIO, Protocol, cast

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from hypnic.client import files
from hypnic.errors import InvalidData

NUMERIC_KINDS = "biuf"  # of numpy's dtypes: boolean, integer, unsigned and float
NONE = np.array(None)


class Frame(Protocol):
    """As much of a data frame as pandas, Polars and Arrow have in common."""

    @property
    def columns(self) -> Any: ...

    def __getitem__(self, name: Any, /) -> Any: ...


Rows = files.FilePath | IO[Any] | Frame | Mapping[str, Any] | list[Any] | ArrayLike


def as_table(rows: Any) -> Any:
    """Return an Arrow table if the columns have names, and otherwise an array."""
    if type(rows) is np.ndarray and rows.dtype.kind in NUMERIC_KINDS:
        return rows
    if type(rows).__module__ == "pyarrow.lib" and hasattr(rows, "column_names"):
        return rows
    rows = _sort_numbered_columns(rows)
    columns = _named_columns(rows)
    if columns is None:
        return _as_array(rows)
    return _as_arrow(columns)


def as_batch(rows: Any) -> Any:
    """Return a table of rows for a model. A single row may be a list of cells, a record, or a row of a data frame."""
    is_pandas_series = hasattr(rows, "to_frame") and hasattr(rows, "index")
    if is_pandas_series:
        rows = _sort_numbered_columns(rows.to_frame().T)
        if _named_columns(rows):
            rows = rows.iloc[0].to_dict()

    is_one_record = isinstance(rows, Mapping) and all(np.ndim(cell) == 0 for cell in rows.values())
    if is_one_record:
        rows = [rows]
    if _are_records(rows):  # they stay records since, unlike a frame, they may leave columns out
        return np.fromiter(rows, object)

    table = as_table(rows)
    if isinstance(table, np.ndarray) and table.ndim == 1:
        return table[np.newaxis]
    return table


def as_file(rows: Any) -> BinaryIO:
    """Return a file to send: the user's own, npy for an array, or Parquet for named columns or rows with text."""
    if files.is_file(rows):
        return files.open_input(rows)
    table = as_table(rows)
    if not isinstance(table, np.ndarray):
        return _as_parquet(table)
    if not table.dtype.hasobject:
        return _as_npy(table)
    if table.ndim == 1:  # labels or sequences
        return _as_npy(np.where(table == NONE, "", table).astype(str))
    columns = table.reshape(len(table), -1).T
    return _as_parquet(_as_arrow(dict(enumerate(columns))))


def as_json(table: Any) -> list[Any]:
    """Return a batch as lists or records, with None for a missing cell."""
    rows = table if isinstance(table, np.ndarray) else table.to_pylist()
    return [_json_cells(row) for row in rows]


def as_json_row(row: Any) -> Any:
    """Return one row, which may be an image, as a list or a record."""
    table = as_batch(row)
    if isinstance(table, np.ndarray) and table.ndim > 1:
        table = table.reshape(1, -1)
    if len(table) != 1:
        raise InvalidData(f"Give one row, not {len(table):,}.")
    return as_json(table)[0]


def _json_cells(row: Any) -> Any:
    if isinstance(row, Mapping):
        return {str(name): None if _is_missing(cell) else cell for name, cell in row.items()}
    return [None if _is_missing(cell) else cell for cell in row.ravel().tolist()]


def _is_missing(cell: Any) -> bool:
    try:
        return cell is None or bool(cell != cell)
    except TypeError:  # pandas' NA is neither true nor false
        return True


def _are_records(rows: Any) -> bool:
    return isinstance(rows, list) and bool(rows) and all(isinstance(row, Mapping) for row in rows)


def _sort_numbered_columns(rows: Any) -> Any:
    """Put a frame's columns in order if they are named 0, 1, 2 and so on. pandas keeps those through a shuffle."""
    names = list(getattr(rows, "columns", ()))
    numbers = list(range(len(names)))
    is_shuffled = names != numbers and set(names) == set(numbers)
    return rows[numbers] if is_shuffled else rows


def _named_columns(rows: Any) -> Mapping[Any, Any] | None:
    """Return each column by its name, or None if the columns have no names."""
    if isinstance(rows, Mapping):
        return rows
    if _are_records(rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return {key: [row.get(key) for row in rows] for key in keys}

    names = list(getattr(rows, "columns", ()))
    if isinstance(rows, np.ndarray) and rows.dtype.names:  # a structured array
        names = list(rows.dtype.names)
    if len(set(map(str, names))) < len(names):
        raise InvalidData("Two columns of the frame have the same name.")
    if names == list(range(len(names))):
        return None
    return {name: rows[name] for name in names}


def _as_array(rows: Any) -> NDArray[Any]:
    """Return an array of numbers with NaN for a missing cell or, if there is text, of objects with None for one."""
    if isinstance(rows, np.ma.MaskedArray):
        rows = np.where(rows.mask, NONE, rows.data)
    if hasattr(rows, "toarray"):  # scipy's sparse arrays
        rows = rows.toarray()
    try:
        array = np.asarray(rows)
    except ValueError:
        raise InvalidData("The rows differ in length.") from None
    if array.ndim == 0:
        raise InvalidData(f"Rows are an array, a data frame, a list or a path, not {type(rows).__name__}.")
    if array.dtype.kind in NUMERIC_KINDS:
        return array

    cells = np.array(rows, object)
    missing = np.vectorize(_is_missing, [bool])(cells)
    if all(isinstance(cell, int | float | np.number | np.bool) for cell in cells[~missing]):
        return np.where(missing, np.nan, cells).astype(np.float64)
    return np.where(missing, NONE, cells)


def _as_arrow(columns: Mapping[Any, Any]) -> Any:
    import pyarrow

    arrays = {}
    for name, cells in columns.items():
        try:
            arrays[str(name)] = pyarrow.array(cells, from_pandas=True)
        except (pyarrow.ArrowException, TypeError, OverflowError) as error:
            raise InvalidData(f"The column {name!r} must hold all numbers or all text: {error}") from None
    lengths = {len(array) for array in arrays.values()}
    if len(lengths) != 1:
        raise InvalidData("Give one or more columns, each with one cell for every row.")
    return pyarrow.table(arrays)


def _as_parquet(table: Any) -> BinaryIO:
    from pyarrow import parquet

    file = BytesIO()
    parquet.write_table(table, file, write_statistics=False)
    return file


def _as_npy(array: NDArray[Any]) -> BinaryIO:
    return cast(BinaryIO, _NpyFile(np.ascontiguousarray(array)))


class _NpyFile(RawIOBase):
    """A file that reads as `np.save` would write the array, without a copy of the array being made."""

    def __init__(self, array: NDArray[Any]) -> None:
        header = BytesIO()
        npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(array))
        self._header = header.getvalue()
        self._body = array.reshape(-1).view(np.uint8).data
        self._position = 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        size = len(self._header) + len(self._body)
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: size}
        self._position = origins[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        end = start + size if size >= 0 else sys.maxsize
        body_start = max(start - len(self._header), 0)
        body_end = max(end - len(self._header), 0)
        chunk = self._header[start:end] + self._body[body_start:body_end]
        self._position += len(chunk)
        return chunk
