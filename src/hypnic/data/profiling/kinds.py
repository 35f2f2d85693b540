"""Choosing each column's kind."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

import numpy as np

from hypnic.data.limits import MAX_CATEGORIES
from hypnic.data.profiling import statistics
from hypnic.data.profiling.statistics import DIGITS, Extent, Moments, Positions
from hypnic.data.spelling import shown
from hypnic.data.table import Label, Table
from hypnic.errors import InvalidData, OverLimit
from hypnic.spec.columns import LARGEST, SMALLEST, AnyColumnSpec, Binary, Categorical, Gaussian, Intensity

FEW_LEVELS = 10  # whole numbers are categories if there are no more of them than this,
COMMON = 5  # and each occurs this often, so that later rows are unlikely to bring another
WIDE = 64  # the columns of a small picture
SKEWED = 2  # as an exponential distribution is


def choose(table: Table, extent: Extent) -> list[AnyColumnSpec]:
    width = table.values.shape[1]
    chosen = {column: _of_words(table, column) for column in table.words}
    bits = np.flatnonzero(extent.whole & (extent.minimum >= 0) & (extent.maximum <= 1)).tolist()
    found: dict[int, AnyColumnSpec] = dict.fromkeys(bits, Binary())
    for family in _families(table):
        found |= _of_family(table, extent, family)
    chosen = {column: run for column, run in found.items() if table.kinds.get(column, run.kind) == run.kind} | chosen
    chosen |= _intensities(table, extent, [column for column in range(width) if column not in chosen])
    chosen |= _of_levels(table, extent, [column for column in range(width) if column not in chosen])
    chosen |= _gaussians(table, extent, np.array([column for column in range(width) if column not in chosen], np.intp))
    runs = groupby(chosen[column] for column in range(width))
    return [run.model_copy(update={"count": len(list(members))}) for run, members in runs]


def _scale(minimum: float, maximum: float) -> Intensity:
    """One for all columns, so a pixel that is always dark in the training rows may still light up later."""
    low, high = min(minimum, 0), max(maximum, 0)
    if low >= -1 and high <= 1:
        low, high = math.floor(low), 1
    elif low == 0 and 128 <= high <= 255:
        high = 255
    if high - low > LARGEST / 3:
        raise InvalidData(
            f"The values run from {low:g} to {high:g}, too wide a range for intensities. Scale them down."
        )
    return Intensity(low=low, high=high)


def _families(table: Table) -> list[Positions]:
    """Columns of numbers that may all be of one sort: those with no names, or numbered alike, as pixel0 and pixel1."""
    families = defaultdict(list)
    for column in sorted(set(range(table.values.shape[1])) - set(table.words)):
        families[re.sub(r"\d+", "", table.column_names[column]) if table.column_names else ""].append(column)
    largest = sorted(families.values(), key=len)[-8:]  # each takes a pass over the rows
    return [np.array(family) for family in largest if len(family) > 1]


def _of_family(table: Table, extent: Extent, family: Positions) -> dict[int, AnyColumnSpec]:
    if not (run := _shared(table, extent, family)):
        return {}
    found = dict.fromkeys(family.tolist(), run)
    # A square image with one column more, as MNIST is often saved with no header: that one is no pixel.
    if isinstance(run, Intensity) and len(family) > WIDE and math.isqrt(len(family) - 1) ** 2 == len(family) - 1:
        for column, counts in statistics.levels(table.values, family[[0, -1]], 100).items():
            if (
                extent.whole[column]
                and extent.maximum[column] < 100
                and max(counts.values()) < 0.9 * sum(counts.values())
            ):
                return found | {column: Categorical(values=_spelled(counts))}
    return found


def _shared(table: Table, extent: Extent, family: Positions) -> AnyColumnSpec | None:
    """The kind of them all, if they are states with a few levels, or pixels."""
    lows, highs, whole = extent.minimum[family], extent.maximum[family], extent.whole[family].all()
    minimum, maximum = float(np.nanmin(lows)), float(np.nanmax(highs))
    if minimum < -1 or maximum > 255 or (whole and minimum >= 0 and maximum <= 1):
        return None
    is_image = len(table.row_shape) > 1 and min(table.row_shape[:2]) > 1
    zeros = extent.zeros[family].mean() / table.values.shape[0]
    most = 3 * FEW_LEVELS if zeros > 0.75 and maximum <= 3 * FEW_LEVELS else FEW_LEVELS  # counts have a long tail
    if whole and (found := statistics.shared_levels(table.values, family, most)):
        if len(found) == 2 and (0 in found or found == [-1, 1]):
            return Binary(values=_spelled(found))
        # A few columns of codes among many of 0 and 1 make no family.
        if len(found) > 2 and not is_image and len(family) >= 16 and (highs - lows > 1).mean() >= 0.1:
            return Categorical(values=_spelled(found))
    scale = _scale(minimum, maximum)
    if is_image:
        return scale if maximum <= 1 or (minimum >= 0 and (whole or scale.high == 255)) else None
    # An intensity has no spread of its own, so it would ruin marks or fractions. Flat rows must look like pictures.
    if minimum < 0 or not (varying := lows < highs).any():
        return None
    spanned = np.median(lows[varying]) <= 0.1 * maximum and np.quantile(highs[varying], 0.25) >= maximum / 2
    if whole and maximum >= 250 and (spanned or len(family) >= WIDE):
        return scale
    return scale if spanned and len(family) >= WIDE and zeros > 0.25 and (whole or scale.high in (1, 255)) else None


def _of_words(table: Table, column: int) -> AnyColumnSpec:
    words, kind = table.words[column], table.kinds.get(column)
    if kind == "binary" and len(words) != 2:
        raise InvalidData(f"{_name(table, column)} has {len(words)} different values, and a binary one has two.")
    return Binary(values=list(words)) if len(words) == 2 and kind != "categorical" else Categorical(values=list(words))


def _intensities(table: Table, extent: Extent, columns: list[int]) -> dict[int, AnyColumnSpec]:
    if not (asked := [column for column in columns if table.kinds.get(column) == "intensity"]):
        return {}
    return dict.fromkeys(
        asked, _scale(float(np.nanmin(extent.minimum[asked])), float(np.nanmax(extent.maximum[asked])))
    )


def _of_levels(table: Table, extent: Extent, columns: list[int]) -> dict[int, AnyColumnSpec]:
    """The binary and categorical ones among columns of numbers."""
    asked = [column for column in columns if table.kinds.get(column) in ("binary", "categorical")]
    unasked = [column for column in columns if column not in table.kinds and extent.whole[column]]
    found = statistics.levels(table.values, np.array(asked, np.intp), MAX_CATEGORIES)
    found |= statistics.levels(table.values, np.array(unasked, np.intp), FEW_LEVELS)
    chosen: dict[int, AnyColumnSpec] = {}
    for column in asked + unasked:
        kind, counts = table.kinds.get(column), found.get(column, {})
        common = len(counts) > 1 and min(counts.values()) >= COMMON and max(map(abs, counts)) < 10**DIGITS
        if kind != "categorical" and counts and set(counts) <= {0, 1}:
            chosen[column] = Binary()
        elif kind != "categorical" and len(counts) == 2 and (kind or set(counts) == {-1, 1}):
            chosen[column] = Binary(values=_spelled(counts))
        elif kind == "binary":
            raise InvalidData(f"{_name(table, column)} is not binary: it does not hold just two different values.")
        elif kind and not counts:
            raise OverLimit(f"{_name(table, column)} has more than the limit of {MAX_CATEGORIES:,} categories.")
        elif kind or common:
            chosen[column] = Categorical(values=_spelled(counts))
    return chosen


def _gaussians(table: Table, extent: Extent, columns: Positions) -> dict[int, AnyColumnSpec]:
    knees = np.full(len(columns), np.nan)
    mean, deviation, skewness = Moments.of(table.values, columns, knees)
    # A long tail would squeeze most rows into a sliver of one deviation. Bend it, where that helps.
    skewed = np.flatnonzero(np.abs(skewness) > SKEWED)
    trial = np.maximum(statistics.small_values(table.values, columns[skewed]), 2 * SMALLEST)
    bent = Moments.of(table.values, columns[skewed], trial)
    helps = np.abs(bent.skewness) < np.abs(skewness[skewed]) / 2
    for whole, part in (knees, trial), (mean, bent.mean), (deviation, bent.deviation):
        whole[skewed[helps]] = part[helps]

    minimum, maximum = extent.minimum[columns], extent.maximum[columns]
    deviation = np.where(deviation > 2 * SMALLEST, deviation, np.maximum(np.abs(mean), 1))  # any will do for a constant
    size = np.fmin(knees, np.maximum(np.maximum(-minimum, maximum), SMALLEST))
    decimals = statistics.decimals(table.values, columns, np.maximum(DIGITS - np.ceil(np.log10(size)), 0).astype(int))
    return {
        int(column): Gaussian(
            minimum=_short(minimum[at]),
            maximum=_short(maximum[at]),
            mean=_short(mean[at]),
            deviation=_short(deviation[at]),
            knee=None if np.isnan(knees[at]) else _short(knees[at]),
            decimals=int(decimals[at]),
        )
        for at, column in enumerate(columns)
    }


def _short(value: float) -> float:
    return float(str(np.float32(value)))  # float32's 0.1 stays 0.1


def _spelled(values: Iterable[float]) -> list[Label]:
    return [int(value) if float(value).is_integer() and abs(value) < 2**63 else _short(value) for value in values]


def _name(table: Table, column: int) -> str:
    return f"The column {shown(table.column_names[column])}" if table.column_names else f"Column {column + 1}"
