"""Facts about a table's columns, gathered a block of rows at a time. Missing cells count in none of them."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hypnic.data.table import Array, blocks

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]
DIGITS = 7  # that float32 keeps


def are_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or not (np.abs(values - np.rint(values)) > 0).any()


class Extent(NamedTuple):
    """One value of each for each column."""

    minimum: Floats  # NaN in an empty column
    maximum: Floats
    whole: NDArray[np.bool_]
    missing: NDArray[np.int64]
    zeros: NDArray[np.int64]

    @classmethod
    def of(cls, values: Array) -> Self:
        width = values.shape[1]
        minimum, maximum = np.full(width, np.nan), np.full(width, np.nan)
        whole, missing, zeros = np.ones(width, np.bool_), np.zeros(width, np.int64), np.zeros(width, np.int64)
        for block in blocks(values):
            minimum, maximum = np.fmin(minimum, np.fmin.reduce(block)), np.fmax(maximum, np.fmax.reduce(block))
            zeros += (block == 0).sum(0, np.int32)
            if block.dtype.kind == "f":
                gaps = np.isnan(block)
                missing += gaps.sum(0)
                whole &= ((block == np.rint(block)) | gaps).all(0)
        return cls(minimum, maximum, whole, missing, zeros)


def rarer_share(values: Array, extent: Extent) -> float:
    """Of columns with two values, on average."""
    tops = extent.maximum.astype(values.dtype)
    shares = sum((block == tops).sum(0, np.int32) for block in blocks(values)) / (values.shape[0] - extent.missing)
    return float(np.minimum(shares, 1 - shares).mean())


def shared_levels(values: Array, columns: Positions, most: int) -> list[float] | None:
    """The different values of the columns together; None if there are more than `most`."""
    found: set[float] = set()
    for block in _taken(values, columns):
        found.update(np.unique(block[block == block])[: most + 1].tolist())
        if len(found) > most:
            return None
    return sorted(found)


def levels(values: Array, columns: Positions, most: int) -> dict[int, dict[float, int]]:
    """How often each value occurs in each of the columns that have no more than `most`."""
    keys, counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
    for block in blocks(values):
        if not len(columns):
            break
        # A column's position and a value's bits make one key, so that one sort counts every column.
        cells = block[:, columns].astype(np.float32) + 0  # which turns −0 into 0
        new, seen = np.unique((columns << 32 | cells.view(np.uint32))[cells == cells], return_counts=True)
        keys, places = np.unique(np.concatenate([keys, new]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([counts, seen])).astype(np.int64)
        few = np.bincount(keys >> 32, minlength=values.shape[1]) <= most
        columns, keys, counts = columns[few[columns]], keys[kept := few[keys >> 32]], counts[kept]
    found: dict[int, dict[float, int]] = {}
    distinct = keys.astype(np.uint32).view(np.float32)
    for column, value, count in sorted(zip((keys >> 32).tolist(), distinct.tolist(), counts.tolist(), strict=True)):
        found.setdefault(column, {})[value] = count
    return found


def warped(cells: NDArray[Any], knees: Floats) -> Floats:
    """Columns with a knee, which is NaN in the others, on a scale that is logarithmic beyond it."""
    result, bent = cells.astype(np.float64), ~np.isnan(knees)
    result[:, bent] = np.arcsinh(result[:, bent] / knees[bent])
    return result


class Moments(NamedTuple):
    mean: Floats
    deviation: Floats
    skewness: Floats

    @classmethod
    def of(cls, values: Array, columns: Positions, knees: Floats) -> Self:
        sums, origin = np.zeros((4, len(columns))), np.full(len(columns), np.nan)
        for block in _taken(values, columns):
            cells = warped(block, knees)
            origin = np.where(np.isnan(origin), np.fmin.reduce(cells), origin)  # so that squares keep their digits
            cells -= origin
            cells[gaps := np.isnan(cells)] = 0
            squares = cells * cells
            sums += len(cells) - gaps.sum(0), cells.sum(0), squares.sum(0), np.einsum("ij,ij->j", squares, cells)
        first, second, third = sums[1:] / sums[0]
        deviation = np.sqrt(np.maximum(second - first**2, 0))
        skewness = (third - 3 * first * second + 2 * first**3) / np.maximum(deviation, 1e-60) ** 3
        return cls(origin + first, deviation, skewness)


def small_values(values: Array, columns: Positions) -> Floats:
    """For each column, a size at the low end of those that are not 0: a deviation under the mean of their logs."""
    sums = np.zeros((3, len(columns)))
    for block in _taken(values, columns):
        counted = np.abs(block) > 0
        logs = np.log(np.abs(np.where(counted, block, 1), dtype=np.float64))
        sums += counted.sum(0), logs.sum(0), (logs**2).sum(0)
    mean, square = sums[1:] / sums[0]
    return np.asarray(np.exp(mean - np.sqrt(np.maximum(square - mean**2, 0))))


def decimals(values: Array, columns: Positions, most: NDArray[np.int64]) -> NDArray[np.int64]:
    """How many each column is written with, up to its `most`."""
    found = np.zeros(len(columns), np.int64)
    for block in _taken(values, columns):
        unsure = np.flatnonzero(found < most)
        while len(unsure):
            cells, unit = block[:, unsure], 10.0 ** found[unsure]
            unsure = unsure[(np.abs((np.rint(cells * unit) / unit).astype(np.float32) - cells) > 0).any(0)]
            found[unsure] += 1
            unsure = unsure[found[unsure] < most[unsure]]
    return found


def _taken(values: Array, columns: Positions) -> Iterator[NDArray[Any]]:
    return (block.take(columns, axis=1) for block in blocks(values) if len(columns))
