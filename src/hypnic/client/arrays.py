"""Users' arrays, data frames and paths as the bytes of a request, and replies as arrays."""

import os
import sys
from collections.abc import Mapping
from io import BytesIO, RawIOBase
from typing import IO, Any, BinaryIO, Protocol, cast

import httpx2
import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from hypnic.client import files
from hypnic.client.formats import MEDIA_TYPES
from hypnic.errors import InvalidData


class Frame(Protocol):
    """As much of a data frame as pandas, Polars and Arrow have in common."""

    @property
    def columns(self) -> Any: ...

    def __getitem__(self, name: Any, /) -> Any: ...


Rows = files.File | IO[Any] | Frame | Mapping[str, Any] | list[Any] | ArrayLike


class _NpyFile(RawIOBase):
    """An array as np.save would write it, with no copy of it made."""

    def __init__(self, array: NDArray[Any]) -> None:
        npy.write_array_header_1_0(header := BytesIO(), npy.header_data_from_array_1_0(array))
        self._header, self._cells, self._at = header.getvalue(), array.reshape(-1).view(np.uint8).data, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + (0, self._at, len(self._header) + len(self._cells))[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        start, end = self._at, self._at + size if size >= 0 else sys.maxsize
        skipped = len(self._header)
        piece = self._header[start:end] + self._cells[max(start - skipped, 0) : max(end - skipped, 0)]
        self._at += len(piece)
        return piece


def as_table(rows: Any) -> Any:
    """An Arrow table if the columns have names, and else an array: of numbers if it can be, with NaN for a gap."""
    if type(rows) is np.ndarray and rows.dtype.kind in "biuf":
        return rows
    if type(rows).__module__ == "pyarrow.lib" and hasattr(rows, "column_names"):
        return rows
    rows = _in_order(rows)
    if (columns := _named_columns(rows)) is not None:
        return _arrow(columns)
    if isinstance(rows, np.ma.MaskedArray):
        rows = np.where(rows.mask, np.array(None), rows.data)
    try:
        array = np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows)  # scipy's sparse arrays
    except ValueError:
        raise InvalidData("The rows differ in length.") from None
    if array.ndim == 0:
        raise InvalidData(f"Rows are an array, a data frame, a list or a path, not {type(rows).__name__}.")
    if array.dtype.kind in "biuf":
        return array
    cells = np.array(rows, object)
    missing = np.vectorize(_is_gap, [bool])(cells)
    if all(isinstance(cell, int | float | np.number | np.bool) for cell in cells[~missing]):
        return np.where(missing, np.nan, cells).astype(np.float64)
    return np.where(missing, np.array(None), cells)


def as_batch(rows: Any) -> Any:
    """Rows for a model, which may be just one: a list of cells, a record, or a row of a data frame."""
    if hasattr(rows, "to_frame") and hasattr(rows, "index"):  # a pandas Series
        rows = _in_order(rows.to_frame().T)
        rows = rows.iloc[0].to_dict() if _named_columns(rows) else rows
    if isinstance(rows, Mapping) and not any(map(np.ndim, rows.values())):
        rows = [rows]
    if _are_records(rows):  # unlike a frame, they may leave columns out
        return np.fromiter(rows, object)
    table = as_table(rows)
    return table[None] if isinstance(table, np.ndarray) and table.ndim == 1 else table


def as_file(rows: Any) -> BinaryIO:
    """A path's own file; or else npy, or Parquet for a table."""
    if files.is_file(rows):
        return files.opened(rows)
    table = as_table(rows)
    if isinstance(table, np.ndarray) and table.dtype.hasobject:
        if table.ndim == 1:
            table = np.where(table == np.array(None), "", table).astype(str)
        else:
            table = _arrow(dict(enumerate(table.reshape(len(table), -1).T)))
    if isinstance(table, np.ndarray):
        return cast(BinaryIO, _NpyFile(np.ascontiguousarray(table)))
    from pyarrow import parquet

    parquet.write_table(table, file := BytesIO(), write_statistics=False)
    return file


def as_json(table: Any) -> list[Any]:
    """A batch as lists or records, with None for a gap."""

    def cells(row: Any) -> Any:
        if isinstance(row, Mapping):
            return {str(name): None if _is_gap(cell) else cell for name, cell in row.items()}
        return [None if _is_gap(cell) else cell for cell in row.ravel().tolist()]

    return [cells(row) for row in (table if isinstance(table, np.ndarray) else table.to_pylist())]


def as_json_row(row: Any) -> Any:
    """One row, which may be an image."""
    table = as_batch(row)
    if isinstance(table, np.ndarray) and table.ndim > 1:
        table = table.reshape(1, -1)
    if len(table) != 1:
        raise InvalidData(f"Give one row, not {len(table):,}.")
    return as_json(table)[0]


def from_reply(response: httpx2.Response, field: str) -> NDArray[Any]:
    """Rows that hold text come as JSON."""
    if response.headers["Content-Type"] == MEDIA_TYPES["npy"]:
        array: NDArray[Any] = np.load(BytesIO(response.content))
        return array
    return np.array(response.json()[field], object)


def _is_gap(cell: Any) -> bool:
    try:
        return cell is None or bool(cell != cell)
    except TypeError:  # pandas' NA is neither true nor false
        return True


def _in_order(rows: Any) -> Any:
    """pandas numbers the columns that have no names, and they keep their numbers when they are shuffled."""
    names = list(getattr(rows, "columns", ()))
    numbers = list(range(len(names)))
    return rows[numbers] if names != numbers and set(names) == set(numbers) else rows


def _are_records(rows: Any) -> bool:
    return isinstance(rows, list) and bool(rows) and all(isinstance(row, Mapping) for row in rows)


def _named_columns(rows: Any) -> Mapping[Any, Any] | None:
    if isinstance(rows, Mapping):
        return rows
    if _are_records(rows):
        return {name: [row.get(name) for row in rows] for name in dict.fromkeys(key for row in rows for key in row)}
    names = list(rows.dtype.names or () if isinstance(rows, np.ndarray) else getattr(rows, "columns", ()))
    if len(set(map(str, names))) < len(names):
        raise InvalidData("Two columns of the frame have the same name.")
    return None if names == list(range(len(names))) else {name: rows[name] for name in names}


def _arrow(columns: Mapping[Any, Any]) -> Any:
    import pyarrow  # here, since it takes longer to load than most calls take

    arrays = {}
    for name, cells in columns.items():
        try:
            arrays[str(name)] = pyarrow.array(cells, from_pandas=True)
        except (pyarrow.ArrowException, TypeError, OverflowError) as error:
            raise InvalidData(f"The column {name!r} must hold all numbers or all text: {error}") from None
    if len(set(map(len, arrays.values()))) != 1:
        raise InvalidData("Give one or more columns, each with one cell for every row.")
    return pyarrow.table(arrays)
