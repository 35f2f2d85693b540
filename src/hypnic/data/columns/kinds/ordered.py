"""Columns of numbers, as softmax groups whose first members are ordered bins. They can show piles, gaps and humps."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds.base import DecodeOptions, with_integers
from hypnic.data.columns.kinds.grouped import BLANK, GroupedKind
from hypnic.data.profiling.bins import Counts, bin_count, bin_starts, cut_between
from hypnic.data.profiling.curve import fit_curve, flat_curve
from hypnic.data.profiling.grid import Grid
from hypnic.data.profiling.statistics import Floats, whole_columns
from hypnic.data.profiling.survey import Survey
from hypnic.data.table import Label
from hypnic.spec.column_base import MIN_ROWS
from hypnic.spec.columns import Ordered
from hypnic.spec.transform import Placement, Transform

MAX_COMMON = 1000  # values of one column. The spec travels in replies
STRAYS = 0.1  # under this share of a bin, a few uncommon rows are drawn as its common values


class OrderedKind(GroupedKind[Ordered]):
    needs_float64 = True

    @classmethod
    def recognise(cls, survey: Survey, columns: list[int]) -> list[int]:
        return columns

    @classmethod
    def fit(cls, survey: Survey, columns: list[int]) -> list[Ordered]:
        bins = bin_count(survey.table.values.shape[0], len(columns))
        return [fit_column(cells, bins) for cells in whole_columns(survey.table.values, columns)]

    def __init__(self, transform: Transform, placements: Sequence[Placement[Ordered]]) -> None:
        super().__init__(transform, placements)
        specs = self.column_specs()
        self._cuts = [np.array(spec.cuts) for spec in specs]
        # Each is [columns].
        self._scale = np.array([10.0**spec.decimals for spec in specs])
        self._multiple = np.array([spec.multiple for spec in specs], np.float64)

        columns = [_pieces(spec, start) for spec, start in zip(specs, self._starts, strict=True)]
        pieces = _Pieces(*map(np.concatenate, zip(*columns, strict=True)))
        shares = pieces.rows / np.bincount(pieces.unit, pieces.rows)[pieces.unit]  # of its unit
        self._pieces = pieces
        self._piece_ends = shares.cumsum()  # a unit's pieces fill the stretch from its number to the next

        # Each is [units].
        steps = (self._multiple / self._scale).repeat(self._sizes)
        means = np.bincount(pieces.unit, shares * (pieces.low + pieces.high) / 2)
        self._is_bin = ~np.isnan(means)
        self._means = np.nan_to_num(means)
        log_densities = np.log(shares / np.maximum(pieces.high - pieces.low, steps[pieces.unit]))
        self._log_densities = np.nan_to_num(np.bincount(pieces.unit, shares * log_densities))
        self._first_piece = np.searchsorted(pieces.unit, np.arange(len(means)))
        self._last_piece = np.searchsorted(pieces.unit, np.arange(len(means)), "right") - 1

    def members(self, cells: NDArray[Any]) -> NDArray[np.intp]:
        members = np.empty((len(cells), len(self.columns)), np.intp)
        for at, (column, cuts) in enumerate(zip(self.columns.tolist(), self._cuts, strict=True)):
            members[:, at] = cuts.searchsorted(cells[:, column], "right")
        return members

    def decode(self, units: NDArray[Any], cells: NDArray[Any], options: DecodeOptions) -> None:
        groups = units[:, self.units]
        values = self._expected(groups) if options.seed is None else self._drawn(groups, options.seed, options)
        cells[:, self.columns] = values + 0  # adding 0 turns −0 into 0

    def spell(self, cells: NDArray[Any], rows: NDArray[np.object_]) -> None:
        values = cells[:, self.columns]
        is_whole = self._scale == 1
        spelled = values.astype(object)
        spelled[:, is_whole] = with_integers(values[:, is_whole])
        spelled[np.isnan(values)] = None
        rows[:, self.columns] = spelled

    def log_jacobian(self, units: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(units[:, self.units] @ self._log_densities)

    def unit_labels(self, spec: Ordered) -> Sequence[Label | None]:
        bounds = [-math.inf, *spec.cuts, math.inf]
        return [f"{low:.10g} to {high:.10g}" for low, high in pairwise(bounds)] + [BLANK] * spec.has_blank

    def _expected(self, groups: NDArray[Any]) -> Floats:
        """Return each cell's mean, given that it holds a number, to the column's decimals."""
        chances = (groups.astype(np.float64) + 1e-30) * self._is_bin  # the blank may have taken all the rest
        total = np.add.reduceat(chances * self._means, self._starts, axis=1)
        means = total / np.add.reduceat(chances, self._starts, axis=1)
        return np.asarray(np.rint(means * self._scale) / self._scale)

    def _drawn(self, groups: NDArray[Any], seed: int, options: DecodeOptions) -> Floats:
        """Draw a value from the bin that is on in each group."""
        units = np.flatnonzero(groups > 0.5).reshape(len(groups), -1) % groups.shape[1]  # [rows, columns]
        # A stream of its own, filled row by row, so a row's numbers depend only on the seed and its position.
        key = [seed, options.stream or self.placements[0].spec.rank]
        stream = np.random.PCG64(key).advance(2 * options.first_row * len(self.columns))
        uniform = np.random.Generator(stream).random((*units.shape, 2))
        chosen = self._piece_ends.searchsorted(units + uniform[..., 0], "right")
        chosen = chosen.clip(self._first_piece[units], self._last_piece[units])  # against rounding in the sums
        low = self._pieces.low[chosen]
        high = self._pieces.high[chosen]
        values = np.minimum(low + (high - low) * uniform[..., 1], np.nextafter(high, low))
        rounded = np.rint(values * self._scale / self._multiple) * self._multiple / self._scale
        return np.asarray(np.where((low < rounded) & (rounded < high), rounded, values))


def fit_column(cells: NDArray[Any], bins: int) -> Ordered:
    """Return the spec of one whole column, with about so many bins."""
    present = cells[~np.isnan(cells)]
    stored, counts = np.unique(present, return_counts=True)
    if np.array_equal(stored.astype(np.float32), stored):  # a column of float32 may lie in a table of float64
        stored = stored.astype(np.float32)
    grid = Grid.of(stored)
    values = stored.astype(np.float64) + 0  # adding 0 turns −0 into 0
    if stored.dtype == np.float32:  # so that 0.1 is not 0.10000000149
        values = np.rint(values * 10.0**grid.decimals) / 10.0**grid.decimals
    is_common = _are_common(counts)
    starts = bin_starts(values, counts, is_common, bins)
    cuts = [cut_between(values[start - 1], values[start], grid) for start in starts]

    knots: list[float] = []
    rows_between: list[int] = []
    spans = pairwise([0, *starts, len(values)])
    for (start, stop), (low, high) in zip(spans, pairwise([-math.inf, *cuts, math.inf]), strict=True):
        uncommon = values[start:stop].repeat(np.where(is_common[start:stop], 0, counts[start:stop]))
        if len(uncommon) < min(MIN_ROWS, STRAYS * counts[start:stop].sum()):
            continue
        if len(uncommon) < MIN_ROWS:
            curve = flat_curve(values[start:stop], len(uncommon), low, high, grid)
        else:
            curve = fit_curve(uncommon, low, high, grid)
        if knots and knots[-1] == curve.knots[0]:
            knots.pop()
        elif knots:
            rows_between.append(0)
        knots += curve.knots
        rows_between += curve.rows

    return Ordered(
        cuts=cuts,
        common=values[is_common].tolist(),
        common_rows=counts[is_common].tolist(),
        knots=knots,
        rows_between=rows_between,
        decimals=grid.decimals,
        multiple=grid.multiple,
        has_blank=len(present) < len(cells),
    )


def _are_common(counts: Counts) -> NDArray[np.bool_]:
    is_common = counts >= MIN_ROWS
    if is_common.sum() > MAX_COMMON:
        is_common &= counts > np.sort(counts)[-MAX_COMMON - 1]
    return is_common


class _Pieces(NamedTuple):
    """The stretches that values are drawn from, evenly, in the order of their units. Each field is [pieces]."""

    unit: NDArray[np.intp]
    low: Floats  # NaN for a member that is not a bin
    high: Floats  # the same as `low` for a common value
    rows: Floats


def _pieces(spec: Ordered, first_unit: int) -> _Pieces:
    others = np.arange(spec.bins, spec.group_size)
    numbers = [*spec.common, *spec.knots[:-1]]
    members = np.concatenate([np.searchsorted(spec.cuts, numbers, "right"), others])
    low = np.array(numbers + [np.nan] * len(others))
    high = np.array(spec.common + spec.knots[1:] + [np.nan] * len(others))
    rows = np.array(spec.common_rows + spec.rows_between + [1] * len(others), np.float64)
    order = np.argsort(members, kind="stable")
    order = order[rows[order] > 0]
    return _Pieces(first_unit + members[order], low[order], high[order], rows[order])
