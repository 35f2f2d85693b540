"""Rows in the user's spelling, and as cells: numbers, with text as positions and NaN for what is missing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from hypnic.data.spelling import ANSWERS, NO_WORD, find, is_number, listed, shown
from hypnic.errors import InvalidData, Mismatch
from hypnic.spec.columns import AnyColumnSpec, Binary, Categorical, Gaussian, Intensity
from hypnic.spec.transform import Transform


class Cells(NamedTuple):
    """Rows that `to_cells` has already read, which it passes through."""

    values: NDArray[Any]


def is_text(run: AnyColumnSpec) -> TypeGuard[Binary | Categorical]:
    return isinstance(run, Binary | Categorical) and run.is_text


def spans(transform: Transform) -> Iterator[tuple[slice, AnyColumnSpec]]:
    end = 0
    for run in transform.kinds:
        yield slice(end, end := end + run.count), run


def to_cells(transform: Transform, rows: Any) -> NDArray[Any]:
    """[rows, columns], from an array, lists of cells, records keyed by name, or sequences of letters."""
    if isinstance(rows, Cells):
        return rows.values
    grid = (
        _from_array(transform, rows) if isinstance(rows, np.ndarray) and rows.ndim > 1 else _from_lists(transform, rows)
    )
    if not len(grid):
        raise InvalidData("Send one or more rows.")
    if transform.has_text:
        grid = _objects(grid, transform.columns)
        for span, run in spans(transform):
            if is_text(run):
                grid[:, span] = _positions(transform, grid, span, run)
    cells = _numbers(transform, grid)
    if sentinels := [float(word) for word in transform.missing_as if is_number(word)]:
        numeric = np.array([not is_text(run) for run in transform.each_kind()])
        with np.errstate(over="ignore"):
            cells = np.where(
                np.isin(cells.astype(np.float32), np.array(sentinels, np.float32)) & numeric, np.nan, cells
            )
    if cells.dtype.kind == "f" and (infinite := np.isinf(cells)).any():
        row, column = np.argwhere(infinite)[0]
        raise InvalidData(f"rows[{row}][{column}] is infinite. A number must be finite.")
    return cells


def spelled(transform: Transform, cells: NDArray[Any]) -> NDArray[Any]:
    """The cells themselves if every column holds numbers; else objects, with text, integers and floats."""
    if not transform.has_text:
        return cells
    rows = np.empty(cells.shape, object)
    for span, run in spans(transform):
        part = cells[:, span]
        if is_text(run):
            rows[:, span] = looked_up(part, run.values)
        else:
            rows[:, span] = part
            if not isinstance(run, Intensity) and not (isinstance(run, Gaussian) and run.decimals):
                whole = (part == np.rint(part)) & (np.abs(part) < 2**53)
                rows[:, span][whole] = part[whole].astype(np.int64)
    return rows


def looked_up(positions: NDArray[Any], words: Sequence[object]) -> NDArray[Any]:
    """With None for NaN."""
    return np.asarray(np.array([*words, None], object)[np.nan_to_num(positions, nan=-1).astype(np.intp)])


def unknown_letters(transform: Transform) -> set[str]:
    """In a sequence, X and N stand for a missing letter, unless the model knows them as letters."""
    known = {
        str(value).upper() for run in transform.kinds if isinstance(run, Binary | Categorical) for value in run.values
    }
    return {letter for letter in "XNxn" if letter.upper() not in known}


def unknown_value(transform: Transform, column: int, cell: object, subject: str) -> Mismatch:
    run = transform.each_kind()[column]
    known = listed(run.values, 25) if isinstance(run, Binary | Categorical) else "numbers"
    return Mismatch(f"{subject} has {shown(cell)} in {transform.name_of(column)}, where the model knows only {known}.")


def _is_missing(transform: Transform, cell: object) -> bool:
    return (text := str(cell).strip()) in NO_WORD or text in transform.missing_as


def _check_width(transform: Transform, columns: int, subject: str) -> None:
    if columns != transform.columns:
        raise Mismatch(f"{subject} has {columns} columns, and the model takes {transform.columns}.")


def _from_array(transform: Transform, rows: NDArray[Any]) -> NDArray[Any]:
    if rows.shape[1:] == (transform.columns,):
        return rows
    sides, trained = ([side for side in shape if side > 1] for shape in (rows.shape[1:], transform.row_shape))
    if len(sides) > 1 and len(trained) > 1 and sides != trained:
        raise Mismatch(f"The rows have the shape {list(rows.shape[1:])}, and the model takes {transform.row_shape}.")
    _check_width(transform, int(np.prod(rows.shape[1:])), "Each row")
    return rows.reshape(len(rows), transform.columns)


def _from_lists(transform: Transform, rows: Any) -> list[Sequence[Any]]:
    lists: list[Any] = []
    names: set[str | int] = set()
    gaps: set[str] | None = None
    for number, row in enumerate(rows):
        if isinstance(row, Mapping):
            if not transform.column_names:
                raise Mismatch("The model's columns have no names. Send each row as a list.")
            names = names or {*transform.column_names, *transform.other_columns}
            if unknown := [key for key in row if key not in names]:
                known = listed(transform.column_names)
                raise Mismatch(f"rows[{number}] has {listed(unknown)}, and the model's columns are {known}.")
            row = [row.get(name) for name in transform.column_names]
        elif isinstance(row, str) and transform.columns > 1 and all(map(is_text, transform.kinds)):
            gaps = unknown_letters(transform) if gaps is None else gaps
            row = [None if letter in gaps else letter for letter in row]
        elif not isinstance(row, list | tuple) and np.ndim(row) != 1:
            raise InvalidData(f"rows[{number}] is not a list or a record. Send a list of rows, even for one row.")
        _check_width(transform, len(row), f"rows[{number}]")
        lists.append(row)
    return lists


def _objects(grid: Any, width: int) -> NDArray[Any]:
    if isinstance(grid, np.ndarray):
        return grid.astype(object)
    # np.array would unpack a list that stands where a cell should.
    return np.fromiter((cell for row in grid for cell in row), object, len(grid) * width).reshape(-1, width)


def _positions(transform: Transform, grid: NDArray[Any], span: slice, run: Binary | Categorical) -> NDArray[Any]:
    known: dict[object, float] = {value: at for at, value in enumerate(run.values)} | {None: np.nan}

    def position(at: int, cell: Any) -> float:
        if cell != cell:
            return np.nan
        if isinstance(cell, str | int | float | np.generic | None):
            if cell not in known and ((found := find(cell, run.values)) is not None or _is_missing(transform, cell)):
                known[cell] = np.nan if found is None else found
            if cell in known:
                return known[cell]
        raise unknown_value(transform, span.start + at % run.count, cell, f"rows[{at // run.count}]")

    cells = grid[:, span].ravel().tolist()
    return np.array([position(at, cell) for at, cell in enumerate(cells)]).reshape(-1, run.count)


def _numbers(transform: Transform, grid: Any) -> NDArray[Any]:
    if isinstance(grid, np.ndarray) and grid.dtype.kind in "iuf" and grid.itemsize <= 8:
        return grid
    try:
        with np.errstate(over="ignore"):
            if (cells := np.asarray(grid, np.float64)).ndim == 2:
                return cells
    except (ValueError, TypeError, OverflowError):
        pass  # the loop finds the cell at fault
    grid = _objects(grid, transform.columns)
    for (row, column), cell in np.ndenumerate(grid):
        if isinstance(cell, str) and _is_missing(transform, cell):
            grid[row, column] = None
        elif isinstance(cell, str) and cell.strip().lower() in ("false", "true"):
            grid[row, column] = ANSWERS[cell.strip().lower()]
        elif not (cell is None or isinstance(cell, bool | float) or (is_number(str(cell)) and len(str(cell)) < 300)):
            raise InvalidData(f"rows[{row}] has {shown(cell)} in {transform.name_of(column)}, which must be a number.")
    return np.asarray(grid, np.float64)
