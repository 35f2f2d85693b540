"""Cutting a column of numbers into ordered bins."""

import bisect
import math
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hypnic.data.profiling.grid import Grid
from hypnic.data.profiling.statistics import Floats, Positions
from hypnic.spec.column_base import MIN_ROWS
from hypnic.spec.rounding import roundest

Counts = NDArray[np.int64]

SMALLEST_BIN = 2 * MIN_ROWS  # rows, unless it holds a common value
GAP_NEIGHBOURS = 10  # a gap is wide if it is wider than so many values on both its sides together
MAX_BINS_IN_ALL = 8000


def bin_count(rows: int, columns: int) -> int:
    """Return about how many bins each of a table's columns of numbers gets. Piles, gaps and tails add a few."""
    by_rows = min(round(0.48 * math.sqrt(rows)), 72)
    return max(min(by_rows, MAX_BINS_IN_ALL // columns), 4)


def bin_starts(values: Floats, counts: Counts, is_common: NDArray[np.bool_], bins: int) -> list[int]:
    """Return where each bin but the first starts, among a column's different values in ascending order."""
    size = _bin_size(counts, bins)
    is_pile = is_common & ((counts >= size / 2) | (len(values) <= bins))
    piles = np.flatnonzero(is_pile)
    around_piles = np.stack([piles, piles + 1], 1).ravel()
    gaps = _wide_gaps(values)[: bins // 4 + 1]
    quantiles = _quantiles(np.where(is_pile, 0, counts), size)

    # A common value is enough for a bin. Other rows must be so many that no single one shows.
    worth = np.where(is_common, SMALLEST_BIN, counts)
    worth_before = np.append(0, worth.cumsum())
    starts = [0, len(values)]
    for start in chain(around_piles.tolist(), gaps.tolist(), quantiles.tolist()):
        place = bisect.bisect_left(starts, start, 1)
        below = worth_before[start] - worth_before[starts[place - 1]]
        above = worth_before[starts[place]] - worth_before[start]
        if min(below, above) >= SMALLEST_BIN:
            starts.insert(place, start)
    return starts[1:-1]


def cut_between(below: float, above: float, grid: Grid) -> float:
    """Return a number that parts two neighbouring values, and from which neither can be worked out."""
    quarter = (above - below) / 4
    between = roundest(below + quarter, above - quarter)
    for cut in float(grid.midway(between)), between:  # the values may be finer than any grid, as 1e-200 is
        if below < cut < above:
            return cut
    return above  # no float lies between them


def _bin_size(counts: Counts, bins: int) -> float:
    """Return the rows of an ordinary bin. Where large piles hold most rows, the other rows get finer bins."""
    usual = counts.sum() / bins
    is_large = counts > usual
    shared_out = counts[~is_large].sum() / max(bins - is_large.sum(), 1)
    return float(max(shared_out, usual / 4, SMALLEST_BIN))


def _wide_gaps(values: Floats) -> Positions:
    """Return the positions of the values that come after a wide gap, the most striking gap first."""
    after = np.arange(1, len(values))
    gaps = np.diff(values)
    lowest = values[np.maximum(after - 1 - GAP_NEIGHBOURS, 0)]
    highest = values[np.minimum(after + GAP_NEIGHBOURS, len(values) - 1)]
    shares = gaps / (highest - lowest)
    wide = np.flatnonzero(shares > 0.5)
    return after[wide[np.argsort(-shares[wide], kind="stable")]]


def _quantiles(counts: Counts, size: float) -> Positions:
    """Return the positions that part the rows into bins of about `size`, down to an eighth of that in the tails."""
    total = counts.sum()
    even = np.linspace(0, total, max(round(total / size), 1) + 1)[1:-1]
    tail = size / np.array([2, 4, 8])
    marks = np.concatenate([even, tail, total - tail])
    marks = marks[(marks > 0) & (marks < total)]
    return np.asarray(np.searchsorted(counts.cumsum() - counts / 2, marks))
