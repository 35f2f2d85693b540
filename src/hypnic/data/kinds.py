"""Choosing each column's kind."""

import math
import re
from collections.abc import Iterable
from itertools import groupby

import numpy as np

from hypnic.data import statistics
from hypnic.data.files.limits import MAX_CATEGORIES
from hypnic.data.spelling import shown
from hypnic.data.statistics import DIGITS, Extent, Moments, Positions
from hypnic.data.table import Label, Table
from hypnic.errors import InvalidData, OverLimit
from hypnic.schemas.columns import LARGEST, SMALLEST, Binary, Categorical, Gaussian, Intensity, Run

FEW_LEVELS = 10  # whole numbers are categories if there are no more of them than this,
COMMON = 5  # and each occurs this often, so that later rows are unlikely to bring another
SKEWED = 2  # as an exponential distribution is


def choose(table: Table, extent: Extent) -> list[Run]:
    width = table.values.shape[1]
    if not table.words and (shared := _shared(table, extent)):
        if set(table.kinds.values()) <= {shared.kind}:
            return [shared.model_copy(update={"count": width})]
        chosen = {column: shared for column in range(width) if table.kinds.get(column, shared.kind) == shared.kind}
    else:
        chosen = {column: _of_words(table, column) for column in table.words}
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


def _shared(table: Table, extent: Extent) -> Run | None:
    """The kind of every column, if they are all measurements of one sort."""
    minimum, maximum, whole = float(np.nanmin(extent.minimum)), float(np.nanmax(extent.maximum)), extent.whole.all()
    if whole and minimum >= 0 and maximum <= 1:
        return Binary()
    is_image = len(table.row_shape) > 1 and min(table.row_shape[:2]) > 1
    stems = {re.sub(r"\d+", "", name) for name in table.column_names or ()}  # pixel0, pixel1, ...
    if len(stems) > max(1, min(3, len(extent.whole) // 16)) or minimum < -1 or maximum > 255:
        return None
    if whole and (found := statistics.shared_levels(table.values, FEW_LEVELS)):
        if len(found) == 2 and (0 in found or set(found) == {-1, 1}):
            return Binary(values=_spelled(found))
        # As genotypes do, and the codes of unrelated questions do not, most columns span most of the values.
        alike = np.nanmedian(extent.maximum - extent.minimum) >= (maximum - minimum) / 2 > 0
        common = min(found.values()) >= max(COMMON, sum(found.values()) / 200)  # counts have a rare tail
        if alike and common and not is_image and len(extent.whole) >= 16:
            return Categorical(values=_spelled(found))
    if minimum < 0 and (maximum > 1 or not is_image):
        return None
    scale = _scale(minimum, maximum)
    if (whole or scale.high in (1, 255)) and (is_image or _fill(scale, extent, math.prod(table.values.shape))):
        return scale
    return None


def _fill(scale: Intensity, extent: Extent, cells: int) -> bool:
    """Whether the columns use the scale as pixels do, or as sparse counts do."""
    if not (varying := extent.minimum < extent.maximum).any():
        return False
    lows, highs = extent.minimum[varying] / scale.high, extent.maximum[varying] / scale.high
    if extent.zeros > 0.75 * cells and len(lows) >= 16 and extent.whole.all():
        return bool((extent.maximum[varying] > 1).mean() > 0.25)
    return bool(np.median(lows) <= 0.1 and np.quantile(highs, 0.25) >= 0.5 and not 1 < scale.high < FEW_LEVELS)


def _of_words(table: Table, column: int) -> Run:
    words, kind = table.words[column], table.kinds.get(column)
    if kind == "binary" and len(words) != 2:
        raise InvalidData(f"{_name(table, column)} has {len(words)} different values, and a binary one has two.")
    return Binary(values=list(words)) if len(words) == 2 and kind != "categorical" else Categorical(values=list(words))


def _intensities(table: Table, extent: Extent, columns: list[int]) -> dict[int, Run]:
    if not (asked := [column for column in columns if table.kinds.get(column) == "intensity"]):
        return {}
    return dict.fromkeys(
        asked, _scale(float(np.nanmin(extent.minimum[asked])), float(np.nanmax(extent.maximum[asked])))
    )


def _of_levels(table: Table, extent: Extent, columns: list[int]) -> dict[int, Run]:
    """The binary and categorical ones among columns of numbers."""
    asked = [column for column in columns if table.kinds.get(column) in ("binary", "categorical")]
    unasked = [column for column in columns if column not in table.kinds and extent.whole[column]]
    found = statistics.levels(table.values, np.array(asked, np.intp), MAX_CATEGORIES)
    found |= statistics.levels(table.values, np.array(unasked, np.intp), FEW_LEVELS)
    chosen: dict[int, Run] = {}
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


def _gaussians(table: Table, extent: Extent, columns: Positions) -> dict[int, Run]:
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
