"""Users' arrays, data frames and paths as the bytes of a request, and replies as arrays."""

import os
from collections.abc import Mapping
from io import BytesIO
from typing import Any, BinaryIO, Protocol, runtime_checkable

import httpx2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from hypnic.client import files
from hypnic.errors import InvalidData

NPY = "application/x-npy"


@runtime_checkable
class Frame(Protocol):
    """As much of a data frame as pandas and Polars have in common."""

    @property
    def columns(self) -> Any: ...

    def __getitem__(self, name: Any, /) -> Any: ...


Rows = files.File | Frame | Mapping[str, ArrayLike] | list[Any] | ArrayLike


def as_file(rows: Rows) -> BinaryIO:
    """A path's own file, or else an npy one."""
    if isinstance(rows, str | os.PathLike):
        return files.opened(rows)
    np.save(file := BytesIO(), as_array(rows), allow_pickle=False)
    return file


def from_reply(response: httpx2.Response, field: str) -> NDArray[Any]:
    """Rows that hold text come as JSON."""
    if response.headers["Content-Type"] == NPY:
        array: NDArray[Any] = np.load(BytesIO(response.content))
        return array
    return np.array(response.json()[field], object)


def as_array(rows: Any) -> NDArray[Any]:
    """An array with no Python objects in it. Named columns become the fields of a structured one."""
    if isinstance(rows, np.ndarray) and not rows.dtype.hasobject:
        return rows
    if isinstance(rows, np.ndarray) and rows.dtype.names:
        return _structured({name: rows[name] for name in rows.dtype.names})
    if isinstance(rows, Mapping):
        return _structured(rows)
    if isinstance(rows, list) and rows and all(isinstance(row, Mapping) for row in rows):
        names = list(dict.fromkeys(name for row in rows for name in row))
        return _structured({name: [row.get(name) for row in rows] for name in names})
    if isinstance(rows, Frame):
        names = list(rows.columns)
        if len(set(map(str, names))) < len(names):
            raise InvalidData("Two columns of the frame have the same name.")
        if names != list(range(len(names))):  # pandas counts columns that have no names
            return _structured({name: rows[name] for name in names})
    return _plain(rows)


def _structured(columns: Mapping[Any, Any]) -> NDArray[Any]:
    arrays = {str(name): _plain(cells) for name, cells in columns.items()}
    if len(shapes := {array.shape for array in arrays.values()}) != 1 or len(shape := shapes.pop()) != 1:
        raise InvalidData("Give one or more columns, each with one cell for every row.")
    table = np.empty(shape, [(name, array.dtype) for name, array in arrays.items()])
    for name, array in zip(table.dtype.names or (), arrays.values(), strict=True):
        table[name] = array
    return table


def _plain(cells: Any) -> NDArray[Any]:
    """Numbers, with NaN for a missing one; or else text, with "" for that."""
    try:
        array = np.asarray(cells)
    except ValueError:
        raise InvalidData("The rows differ in length.") from None
    if array.dtype.kind in "biuf":
        return array
    array = np.array(cells, object)
    missing = np.asarray(cells.isna()) if hasattr(cells, "isna") else (array == np.array(None)) | (array != array)
    if all(isinstance(cell, int | float | np.number | np.bool) for cell in array[~missing]):
        return np.where(missing, np.nan, array).astype(np.float64)
    return np.where(missing, "", array).astype(str)


def json_row(row: Any) -> Any:
    """One row or record, with None for NaN, which JSON lacks."""
    if isinstance(row, Mapping):
        return dict(zip(row, json_row(list(row.values())), strict=True))
    return [None if cell != cell else cell for cell in np.array(row, object).ravel()]
