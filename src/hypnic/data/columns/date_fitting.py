"""Choosing how each column of dates is learned: in what steps, with which parts, and after which other column."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from hypnic.data.columns.date_parts import as_dates, time_of, weekday_of, when_of
from hypnic.data.columns.kinds.amount import fit_amounts
from hypnic.data.notation.dates import DAY
from hypnic.data.notation.remarks import without_remarks
from hypnic.data.profiling.statistics import Floats
from hypnic.spec.columns import Date
from hypnic.spec.notation import DateNotation

ALWAYS = 0.99  # of the rows, since real tables have a few slips
MAX_CANDIDATES = 20  # earlier columns that are tried, so that the work does not grow with the square of the columns
SAMPLE_ROWS = 20_000


def find_followed(columns: Mapping[int, Floats], notations: Mapping[int, DateNotation]) -> dict[int, int]:
    """Return, for each column of dates that always comes after others, the one that it follows most closely."""
    dates = {column: without_remarks(cells) for column, cells in columns.items()}
    by_mean = sorted(dates, key=lambda column: np.nanmean(dates[column]))
    samples = {column: cells[:: len(cells) // SAMPLE_ROWS + 1] for column, cells in dates.items()}
    followed = {}
    for place, column in enumerate(by_mean):
        gaps = {}
        for other in by_mean[max(0, place - MAX_CANDIDATES) : place]:
            if notations[column].has_day == notations[other].has_day:
                distances = _distances(samples[column], samples[other], by_days=not notations[column].has_time)
                if len(distances) >= 10 and (distances >= 0).mean() >= ALWAYS:
                    gaps[other] = np.median(distances)
        if gaps:
            followed[column] = min(gaps, key=gaps.__getitem__)
    return followed


def fit_dates(
    cells: Floats,
    notation: DateNotation,
    words: Sequence[str],
    bins: int,
    follows: int | None,
    earlier: Floats | None,
    min_rows: int,
) -> Date:
    """Return the spec of one whole column. `earlier` has the cells of the column that it follows, if any."""
    seconds = without_remarks(cells)
    present = seconds[~np.isnan(seconds)]
    day_of_month = _day_of_month(present)
    origin: Floats | float = 0
    step: Literal["month", "day", "tick"] = "month" if day_of_month else "day"
    tick = _tick(present)

    is_distance = earlier is not None and not day_of_month and _is_tied(seconds, without_remarks(earlier))
    if earlier is not None and is_distance:
        origin = without_remarks(earlier)
        distances = _distances(seconds, origin)
        if notation.has_time and np.median(distances) < DAY:  # such as the end of a trip
            step = "tick"
            tick = _tick(distances)
    if not notation.has_day:
        step = "tick"

    # A date whose earlier one is missing has no known distance, and is not a blank.
    when = np.where(np.isnan(seconds), cells, when_of(seconds, origin, step, tick))
    when = when[~np.isnan(when) | np.isnan(cells)]
    weekdays = weekday_of(seconds // DAY)
    bins_tell_the_day = len(np.unique(when)) <= bins
    has_weekday = step == "day" and not bins_tell_the_day
    has_time = step != "tick" and bool((present % DAY).any())
    return Date(
        notation=notation,
        step=step,
        tick=tick,
        day_of_month=day_of_month or 1,
        follows=follows,
        is_distance=is_distance,
        when=fit_amounts(when, bins, words, min_rows),
        weekday=fit_amounts(weekdays, 7) if has_weekday else None,
        time=fit_amounts(time_of(seconds, tick), bins) if has_time else None,
        weekmask="".join(str(int(day in weekdays)) for day in range(7)),
    )


def _distances(later: Floats, earlier: Floats, *, by_days: bool = False) -> Floats:
    distances = later // DAY * DAY - earlier // DAY * DAY if by_days else later - earlier
    return distances[~np.isnan(distances)]


def _is_tied(later: Floats, earlier: Floats) -> bool:
    """Return whether dates keep nearer to the earlier ones than to each other, as orders do not to births."""
    distances = _distances(later, earlier)
    present = later[~np.isnan(later)]
    return len(distances) >= len(present) / 2 and _spread(distances) < _spread(present)


def _spread(values: Floats) -> float:
    low, high = np.quantile(values, [0.1, 0.9])
    return float(high - low)


def _tick(seconds: Floats) -> int:
    """Return the most seconds that divide both a day and all of these."""
    if (seconds % 1).any():
        return 1
    return math.gcd(int(np.gcd.reduce(seconds.astype(np.int64))), DAY)


def _day_of_month(seconds: Floats) -> int | None:
    """Return the day of the month that all of several dates fall on, with 31 for the last."""
    dates = as_dates(np.unique(seconds // DAY))
    if len(dates) < 2:
        return None
    months = dates.astype("datetime64[M]")
    if ((dates + 1).astype("datetime64[M]") != months).all():
        return 31
    days = np.unique((dates - months).astype(np.int64))
    return int(days[0]) + 1 if len(days) == 1 else None
