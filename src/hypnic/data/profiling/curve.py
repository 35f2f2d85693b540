"""The quantile curve of a bin's uncommon values. It is made of means of neighbouring rows, so it holds no row's own."""

import math
from typing import NamedTuple

import numpy as np

from hypnic.data.profiling.grid import Grid
from hypnic.data.profiling.statistics import Floats, Positions
from hypnic.spec.column_base import LARGEST, MIN_ROWS
from hypnic.spec.rounding import roundest, widened

EVEN_GROUPS = 3  # of rows in a bin, each of which gives one knot


class Curve(NamedTuple):
    knots: list[float]  # ascending
    rows: list[int]  # between each knot and the next


def fit_curve(values: Floats, low: float, high: float, grid: Grid) -> Curve:
    """Return the curve of a bin's sorted values. `low` and `high` are its cuts, which are infinite at the ends."""
    count = len(values)
    bounds = _group_bounds(count, is_first=math.isinf(low), is_last=math.isinf(high))
    ranks = (bounds[:-1] + bounds[1:]) / 2
    means = np.add.reduceat(values, bounds[:-1]) / np.diff(bounds)

    # The curve goes on at its slope to the first and the last rank, but not past the values.
    lowest = float(values[0])
    highest = float(values[-1])
    if len(means) > 1:
        slopes = np.diff(means) / np.diff(ranks)
        lowest = max(lowest, means[0] - slopes[0] * ranks[0])
        highest = min(highest, means[-1] + slopes[-1] * (count - ranks[-1]))
    first = _end(means[0], lowest, low, grid)
    last = _end(means[-1], highest, high, grid)
    if not low <= first < last <= high:  # the values are all but equal
        return flat_curve(values, count, low, high, grid)

    inner = grid.midway(means)
    is_inside = (first < inner) & (inner < last)
    knots = np.unique([first, *inner[is_inside], last])
    exact = np.clip([first, *means, last], knots[0], knots[-1])
    passed = np.interp(knots[1:-1], exact, [0, *ranks, count])
    rows = np.diff(np.rint([0, *passed, count])).astype(int)
    return Curve(knots.tolist(), rows.tolist())


def flat_curve(values: Floats, rows: int, low: float, high: float, grid: Grid) -> Curve:
    """Return a curve that spreads rows evenly around all of a bin's values, for rows too few to show their mean."""
    first, last = widened(float(values[0]), float(values[-1]))
    first = float(grid.midway(first - grid.step / 2))
    last = float(grid.midway(last + grid.step / 2))
    return Curve(np.clip([first, last], max(low, -LARGEST), min(high, LARGEST)).tolist(), [rows])


def _group_bounds(count: int, *, is_first: bool, is_last: bool) -> Positions:
    """Return where groups of MIN_ROWS rows or more begin and end. They halve toward a tail, to follow a long one."""
    groups = min(count // MIN_ROWS, EVEN_GROUPS)
    bounds = {count * group // groups for group in range(groups + 1)}
    size = count // groups // 2
    while size >= MIN_ROWS:
        if is_first:
            bounds.add(size)
        if is_last:
            bounds.add(count - size)
        size //= 2
    return np.array(sorted(bounds))


def _end(mean: float, extreme: float, cut: float, grid: Grid) -> float:
    """Return where the curve ends: at the cut if the values run up to it, and otherwise a little short of them."""
    reach = extreme - mean
    if abs(cut - mean) <= 1.5 * abs(reach) + grid.step:
        return cut
    low, high = sorted([mean + reach / 2, extreme - reach / 20])
    end = roundest(low, high)
    outward = math.copysign(grid.step / 2, cut - mean)
    return float(grid.midway(np.rint(end / grid.step) * grid.step + outward))
