"""Statistics of a table's columns, gathered a block of rows at a time. Missing cells count in none of them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.notation.remarks import FIRST_CELL
from hypnic.data.table import BLOCK_CELLS, Array, blocks

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]
ValueCounts = dict[float, int]  # how often each value occurs, in ascending order of the values
FLOAT32_DIGITS = 7
FLOAT64_DIGITS = 15


class Summary(NamedTuple):
    """Each field is [columns]."""

    minimum: Floats  # NaN in an empty column
    maximum: Floats
    whole: NDArray[np.bool_]
    missing: NDArray[np.int64]
    zeros: NDArray[np.int64]


class Moments(NamedTuple):
    """Each field is [columns]."""

    mean: Floats
    deviation: Floats
    skewness: Floats


def are_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or not (np.abs(values - np.rint(values)) > 0).any()


def summarise(values: Array, with_remarks: Sequence[int] = ()) -> Summary:
    """Measure each column. The cells of remarks, in the columns that have them, are no one's maximum."""
    width = values.shape[1]
    minimum = np.full(width, np.nan)
    maximum = np.full(width, np.nan)
    whole = np.ones(width, np.bool_)
    missing = np.zeros(width, np.int64)
    zeros = np.zeros(width, np.int64)
    for block in blocks(values):
        minimum = np.fmin(minimum, np.fmin.reduce(block))
        greatest = np.fmax.reduce(block).astype(np.float64)
        for column in with_remarks:
            cells = block[:, column].astype(np.float64)
            greatest[column] = cells.max(where=cells < FIRST_CELL, initial=-np.inf)
        maximum = np.fmax(maximum, greatest)
        zeros += (block == 0).sum(0, np.int32)
        if block.dtype.kind == "f":
            is_missing = np.isnan(block)
            missing += is_missing.sum(0)
            whole &= ((block == np.rint(block)) | is_missing).all(0)
    return Summary(minimum, maximum, whole, missing, zeros)


def density(values: Array, summary: Summary) -> float:
    """Return the mean share of a column's rarer value, in a table whose columns have two values each."""
    maximum = summary.maximum.astype(values.dtype)
    at_maximum = sum((block == maximum).sum(0, np.int32) for block in blocks(values))
    shares = at_maximum / (values.shape[0] - summary.missing)
    return float(np.minimum(shares, 1 - shares).mean())


def distinct_values(values: Array, columns: Positions, limit: int) -> list[float] | None:
    """Return the different values of all the columns together, or None if there are more than `limit`."""
    found: set[float] = set()
    for block in _blocks_of(values, columns):
        present = block[block == block]  # NaN differs from itself
        found.update(np.unique(present)[: limit + 1].tolist())
        if len(found) > limit:
            return None
    return sorted(found)


def value_counts(values: Array, columns: Positions, limit: int) -> dict[int, ValueCounts]:
    """Count the values of each column. A column with more than `limit` different ones is left out."""
    # A key has the column in its high 32 bits and the value in its low ones, so that one sort counts every column.
    keys = np.zeros(0, np.int64)
    counts = np.zeros(0, np.int64)
    for block in blocks(values):
        if not len(columns):
            break
        cells = block[:, columns].astype(np.float32) + 0  # adding 0 turns −0 into 0
        cell_keys = columns << 32 | cells.view(np.uint32)
        block_keys, block_counts = np.unique(cell_keys[~np.isnan(cells)], return_counts=True)

        keys, inverse = np.unique(np.concatenate([keys, block_keys]), return_inverse=True)
        counts = np.bincount(inverse, np.concatenate([counts, block_counts])).astype(np.int64)

        within_limit = np.bincount(keys >> 32, minlength=values.shape[1]) <= limit  # [all columns]
        columns = columns[within_limit[columns]]
        kept = within_limit[keys >> 32]
        keys = keys[kept]
        counts = counts[kept]

    key_columns = (keys >> 32).tolist()
    key_values = keys.astype(np.uint32).view(np.float32).tolist()
    found: dict[int, ValueCounts] = {}
    for column, value, count in sorted(zip(key_columns, key_values, counts.tolist(), strict=True)):
        found.setdefault(column, {})[value] = count
    return found


def warp(cells: NDArray[Any], knees: Floats) -> Floats:
    """Return asinh(cell / knee), which is logarithmic beyond the knee. A column whose knee is NaN stays as it is."""
    result = cells.astype(np.float64)
    has_knee = ~np.isnan(knees)
    result[:, has_knee] = np.arcsinh(result[:, has_knee] / knees[has_knee])
    return result


def moments(values: Array, columns: Positions, knees: Floats) -> Moments:
    """Return the moments of the columns after `warp`."""
    sums = np.zeros((4, len(columns)))  # of the powers 0 to 3
    origin = np.full(len(columns), np.nan)  # near the data, so that the squares keep their digits
    for block in _blocks_of(values, columns):
        cells = warp(block, knees)
        origin = np.where(np.isnan(origin), np.fmin.reduce(cells), origin)
        cells -= origin
        is_missing = np.isnan(cells)
        cells[is_missing] = 0
        squares = cells * cells
        sums[0] += len(cells) - is_missing.sum(0)
        sums[1] += cells.sum(0)
        sums[2] += squares.sum(0)
        sums[3] += np.einsum("ij,ij->j", squares, cells)
    first, second, third = sums[1:] / sums[0]
    deviation = np.sqrt(np.maximum(second - first**2, 0))
    skewness = (third - 3 * first * second + 2 * first**3) / np.maximum(deviation, 1e-60) ** 3
    return Moments(origin + first, deviation, skewness)


def small_magnitudes(values: Array, columns: Positions) -> Floats:
    """Return a size at the low end of each column's nonzero values: one deviation under the mean of their logs."""
    sums = np.zeros((3, len(columns)))  # of the powers 0 to 2
    for block in _blocks_of(values, columns):
        nonzero = np.abs(block) > 0
        logs = np.log(np.abs(np.where(nonzero, block, 1), dtype=np.float64))
        sums[0] += nonzero.sum(0)
        sums[1] += logs.sum(0)
        sums[2] += (logs**2).sum(0)
    mean, mean_square = sums[1:] / sums[0]
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 0))
    return np.asarray(np.exp(mean - deviation))


def decimals(values: Array, columns: Positions, limits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return how many decimals each column is written with, up to its limit."""
    found = np.zeros(len(columns), np.int64)
    for block in _blocks_of(values, columns):
        undecided = np.flatnonzero(found < limits)
        while len(undecided):
            cells = block[:, undecided]
            factor = 10.0 ** found[undecided]
            rounded = np.rint(cells * factor) / factor
            # A float32 may lie in a table of float64.
            differs = (np.abs(rounded - cells) > 0) & (rounded.astype(np.float32) != cells)
            undecided = undecided[differs.any(0)]
            found[undecided] += 1
            undecided = undecided[found[undecided] < limits[undecided]]
    return found


def whole_columns(values: Array, columns: Sequence[int]) -> Iterator[NDArray[Any]]:
    """Yield each column's cells as floats. One pass over the rows gathers as many columns as fit in a few blocks."""
    at_once = max(1, 4 * BLOCK_CELLS // values.shape[0])
    for start in range(0, len(columns), at_once):
        positions = np.array(columns[start : start + at_once], np.intp)
        for cells in np.concatenate(list(_blocks_of(values, positions))).T:
            yield cells.astype(np.promote_types(cells.dtype, np.float32))


def _blocks_of(values: Array, columns: Positions) -> Iterator[NDArray[Any]]:
    if len(columns):
        for block in blocks(values):
            yield block.take(columns, axis=1)
