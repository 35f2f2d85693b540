"""A date's cell, which is in seconds, as the parts that a network learns; and the date that drawn parts make."""

import numpy as np
from numpy.typing import NDArray

from hypnic.data.notation.dates import DAY, EARLIEST, LATEST
from hypnic.data.notation.remarks import without_remarks
from hypnic.data.profiling.statistics import Floats
from hypnic.spec.columns import Date

THURSDAY = 3  # the first day of 1970


def weekday_of(days: Floats) -> Floats:
    return (days + THURSDAY) % 7


def as_dates(days: Floats) -> NDArray[np.datetime64]:
    """Return days since 1970 as NumPy's dates. NaN becomes the first of them."""
    return np.nan_to_num(days).clip(EARLIEST // DAY, LATEST // DAY).astype(np.int64).astype("datetime64[D]")


def when_of(seconds: Floats, earlier: Floats | float, step: str, tick: int) -> Floats:
    """Return the steps from the earlier dates to these."""
    if step == "tick":
        return np.round((seconds - earlier) / tick, 6)
    if step == "day":
        return seconds // DAY - np.floor_divide(earlier, DAY)
    months = as_dates(seconds // DAY).astype("datetime64[M]").astype(np.float64)
    return np.where(np.isnan(seconds), np.nan, months)


def time_of(seconds: Floats, tick: int) -> Floats:
    return np.round(seconds % DAY / tick, 6)


def to_parts(spec: Date, cells: Floats, earlier: Floats | float) -> list[Floats]:
    """Return a column for each of `spec.parts`. A remark stays in the first, and is a blank in the others."""
    seconds = without_remarks(cells)
    parts = [np.where(np.isnan(seconds), cells, when_of(seconds, earlier, spec.step, spec.tick))]
    if spec.weekday:
        parts.append(weekday_of(seconds // DAY))
    if spec.time:
        parts.append(time_of(seconds, spec.tick))
    return parts


def from_parts(spec: Date, when: Floats, weekday: Floats | None, time: Floats, earlier: Floats | float) -> Floats:
    """Return the seconds of each date, or NaN where `when` is."""
    if spec.step == "tick":
        seconds = earlier + when * spec.tick
        return seconds if spec.notation.has_day else seconds.clip(0, DAY - spec.tick)
    if spec.step == "month":
        months = np.nan_to_num(when).clip(-(10**5), 10**5).astype(np.int64).astype("datetime64[M]")
        last_days = (months + 1).astype("datetime64[D]") - 1
        dates = np.minimum(months.astype("datetime64[D]") + spec.day_of_month - 1, last_days)
    else:
        origin = np.floor_divide(earlier, DAY)
        if weekday is not None:
            when = _moved_within_bin(spec, when, (weekday - weekday_of(origin + when)) % 7)
        dates = np.busday_offset(as_dates(origin + when), 0, roll="forward", weekmask=spec.weekmask)
    seconds = dates.astype(np.float64) * DAY + np.clip(time * spec.tick, 0, np.nextafter(DAY - 1, DAY))
    return np.where(np.isnan(when), np.nan, seconds)


def _moved_within_bin(spec: Date, when: Floats, days_ahead: Floats) -> Floats:
    """Move each day to the nearest one that has its drawn day of the week, if its bin has such a day."""
    nearer = np.where(days_ahead > 3, days_ahead - 7, days_ahead)
    farther = nearer - 7 * np.sign(nearer)
    low, high = spec.when.value_range
    own_bin = np.searchsorted(spec.when.cuts, when, "right")
    moved = when
    for shift in farther, nearer:  # the later one wins
        target = when + shift
        is_allowed = (np.searchsorted(spec.when.cuts, target, "right") == own_bin) & (low <= target) & (target <= high)
        if not spec.when.knots:  # the column has only its listed days
            is_allowed &= np.isin(target, spec.when.common)
        moved = np.where(is_allowed, target, moved)
    return moved
