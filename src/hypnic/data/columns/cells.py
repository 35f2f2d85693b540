"""Reading the rows of a call, in any of the forms that users give them, as cells."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.coder import coder_for
from hypnic.data.spelling import BOOLEANS, is_missing, is_number, listed, shown
from hypnic.errors import InvalidData, Mismatch
from hypnic.spec.transform import Transform

MAX_DIGITS = 300  # float64 ends near 1e308


class Cells(NamedTuple):
    """Rows that `read_cells` has already read, which it passes through."""

    values: NDArray[Any]  # [rows, columns]
    unlisted_words: Sequence[Any] = ()  # in a column of text, −1 stands for the first of these, −2 for the second


def to_cells(transform: Transform, rows: Any) -> NDArray[Any]:
    """Return the values of `read_cells`."""
    return read_cells(transform, rows).values


def read_cells(transform: Transform, rows: Any) -> Cells:
    """Read an array, lists of values, records keyed by name, or sequences of letters."""
    if isinstance(rows, Cells):
        return rows
    is_array = isinstance(rows, np.ndarray) and rows.ndim > 1
    grid = _from_array(transform, rows) if is_array else _from_lists(transform, rows)
    if not len(grid):
        raise InvalidData("Send one or more rows.")
    unlisted_words = []
    if transform.has_text:
        grid = _as_objects(grid, transform.columns)
        unlisted_words = coder_for(transform).parse(grid)
    cells = _as_numbers(transform, grid)
    if transform.missing_as:
        cells = _without_sentinels(transform, cells)
    if cells.dtype.kind == "f" and np.isinf(cells).any():
        row, column = np.argwhere(np.isinf(cells))[0]
        raise InvalidData(f"rows[{row}][{column}] is infinite. A number must be finite.")
    return Cells(cells, unlisted_words)


def missing_letters(transform: Transform) -> set[str]:
    """Return the letters that stand for a missing one in a sequence: X and N, unless the model knows them."""
    known = {str(value).upper() for spec in transform.kinds for value in spec.categories}
    return {letter for letter in "XNxn" if letter.upper() not in known}


def _from_array(transform: Transform, rows: NDArray[Any]) -> NDArray[Any]:
    row_shape = rows.shape[1:]
    if row_shape == (transform.columns,):
        return rows
    sides = [side for side in row_shape if side > 1]
    model_sides = [side for side in transform.row_shape if side > 1]
    if len(sides) > 1 and len(model_sides) > 1 and sides != model_sides:
        raise Mismatch(f"The rows have the shape {list(row_shape)}, and the model takes {transform.row_shape}.")
    _check_width(transform, int(np.prod(row_shape)), "Each row")
    return rows.reshape(len(rows), transform.columns)


def _from_lists(transform: Transform, rows: Any) -> list[Sequence[Any]]:
    # These two take long to make for a wide model, so they wait for a row that needs them.
    known_names: set[str | int] | None = None
    missing: set[str] | None = None
    lists = []
    for number, row in enumerate(rows):
        if isinstance(row, Mapping):
            if known_names is None:
                known_names = {*(transform.column_names or ()), *transform.other_columns}
            row = _from_record(transform, row, number, known_names)
        elif isinstance(row, str) and transform.columns > 1 and all(spec.words for spec in transform.kinds):
            if missing is None:
                missing = missing_letters(transform)
            row = [None if letter in missing else letter for letter in row]
        elif not isinstance(row, list | tuple) and np.ndim(row) != 1:
            raise InvalidData(f"rows[{number}] is not a list or a record. Send a list of rows, even for one row.")
        _check_width(transform, len(row), f"rows[{number}]")
        lists.append(row)
    return lists


def _from_record(transform: Transform, record: Mapping[Any, Any], number: int, known: set[str | int]) -> list[Any]:
    names = transform.column_names
    if not names:
        raise Mismatch("The model's columns have no names. Send each row as a list.")
    unknown = [key for key in record if key not in known]
    if unknown:
        raise Mismatch(f"rows[{number}] has {listed(unknown)}, and the model's columns are {listed(names)}.")
    return [record.get(name) for name in names]


def _check_width(transform: Transform, columns: int, subject: str) -> None:
    if columns != transform.columns:
        raise Mismatch(f"{subject} has {columns} columns, and the model takes {transform.columns}.")


def _as_objects(grid: Any, width: int) -> NDArray[np.object_]:
    if isinstance(grid, np.ndarray):
        return grid.astype(object)
    # np.array would unpack a list that stands where a value should.
    values = (value for row in grid for value in row)
    return np.fromiter(values, object, len(grid) * width).reshape(-1, width)


def _as_numbers(transform: Transform, grid: Any) -> NDArray[Any]:
    if isinstance(grid, np.ndarray) and grid.dtype.kind in "iuf" and grid.itemsize <= 8:
        return grid
    try:
        with np.errstate(over="ignore"):
            cells = np.asarray(grid, np.float64)
        if cells.ndim == 2:
            return cells
    except (ValueError, TypeError, OverflowError):
        pass  # the loop mends or names the value at fault
    grid = _as_objects(grid, transform.columns)
    for (row, column), value in np.ndenumerate(grid):
        if isinstance(value, str) and is_missing(value, transform.missing_as):
            grid[row, column] = None
        elif isinstance(value, str) and value.strip().lower() in ("false", "true"):
            grid[row, column] = BOOLEANS[value.strip().lower()]
        elif not _fits_a_float(value):
            raise InvalidData(f"rows[{row}] has {shown(value)} in {transform.name_of(column)}, which must be a number.")
    return np.asarray(grid, np.float64)


def _fits_a_float(value: object) -> bool:
    if value is None or isinstance(value, bool | float):
        return True
    text = str(value)
    return is_number(text) and len(text) < MAX_DIGITS


def _without_sentinels(transform: Transform, cells: NDArray[Any]) -> NDArray[Any]:
    """Return the cells with NaN for the numbers, such as −999, that the upload said stand for a missing cell."""
    sentinels = [float(word) for word in transform.missing_as if is_number(word)]
    if not sentinels:
        return cells
    holds_numbers = np.array([not spec.words for spec in transform.each_kind()])
    with np.errstate(over="ignore"):
        is_sentinel = np.isin(cells.astype(np.float32), np.array(sentinels, np.float32))
    return np.where(is_sentinel & holds_numbers, np.nan, cells)
