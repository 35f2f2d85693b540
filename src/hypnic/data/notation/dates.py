"""Dates and times. A cell is the seconds since the start of 1970 by the file's own clock, or since midnight."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hypnic.data.notation.days import MONTHS, WEEKDAYS, pattern_of, read_day
from hypnic.spec.notation import DateNotation, DateOrder

DAY = 86_400
MAX_LENGTH = 100  # no date is longer, so no more of a cell need be searched
EPOCH = date(1970, 1, 1)
EARLIEST = (date.min - EPOCH).days * DAY
LATEST = (date.max - EPOCH).days * DAY + DAY - 1

# Python and Arrow read this alike. Whatever does not end with a time is all `day`.
_DATE = (
    r"(?s)^(?P<day>.*?)(?:(?P<gap>^|T|,? +|:)(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9])(?:[.,](?P<fraction>[0-9]{1,9}))?)?"
    "(?P<half>[ \u00a0\u202f]?[AaPp]\\.?[Mm]\\.?)?"
    r"(?P<zone> ?(?:Z|UTC|GMT|[+-][01][0-9](?::?[0-5][0-9])?))?)?$"
)


class DateText(NamedTuple):
    """The parts of one cell. Those that it lacks are empty."""

    day: str
    gap: str  # between the day and the time
    hour: str
    minute: str
    second: str
    fraction: str
    half: str  # AM or PM
    zone: str


def split_date(text: str) -> DateText:
    match = re.match(_DATE, text[:MAX_LENGTH])
    assert match
    return DateText(*match.groups(""))


def is_date(text: DateText) -> bool:
    """Return whether a cell is a time, or a date in any order."""
    if not text.day:
        return bool(text.hour)
    return any(read_day(text.day, order) for order in ("dmy", "mdy", "ymd"))


def notation_of(dates: Sequence[DateText], order: DateOrder | None) -> DateNotation:
    """Return the notation that most of the dates have, with room for the longest of their times."""
    days = [pattern_of(each.day, order) or "" for each in dates]
    pattern = _commonest(day.replace("%-", "%") for day in days)
    alike = {day for day in days if day.replace("%-", "%") == pattern}
    for part in "dm":
        if any(f"%-{part}" in day for day in alike):
            pattern = pattern.replace(f"%{part}", f"%-{part}")
    times = [each for each in dates if each.hour]
    if not times:
        return DateNotation(pattern=pattern or "%Y-%m-%d", order=order)

    half = _commonest(time.half for time in times)
    zone = _commonest(time.zone for time in times)
    pattern += _commonest(time.gap for time in times)
    pattern += "%-" if any(len(time.hour) == 1 for time in times) else "%"
    pattern += "I:%M" if half else "H:%M"
    if any(time.second for time in times):
        pattern += ":%S"
    pattern += re.sub(r"\w.*", "%p" if half.isupper() else "%P", half) + zone
    decimals = max(len(time.fraction) for time in times)
    return DateNotation(pattern=pattern, decimals=decimals, order=order, utc_offset=_utc_offset(zone))


def read_dates(cells: pa.Array, notation: DateNotation) -> NDArray[np.float64]:
    """Return the seconds of each date. They need only the notation's order: ISO's and any other shape are read too."""
    if notation.pattern.startswith("%Y-%m-%d"):
        with suppress(pa.ArrowInvalid):  # Arrow reads ISO dates thirty times as fast, unless one cell is not
            return _floats(cells.cast(pa.timestamp("us")).cast(pa.int64())) / 1e6

    encoded = cells.dictionary_encode()
    parts = DateText(*pc.extract_regex(encoded.dictionary, _DATE).flatten())

    def day_of(text: str) -> float:
        if not notation.has_day:
            return np.nan if text else 0
        day = read_day(text, notation.order)
        return (day - EPOCH).days if day else np.nan

    def minutes_to_own_zone(zone: str) -> int:
        offset = _utc_offset(zone)
        return 0 if offset is None or notation.utc_offset is None else notation.utc_offset - offset

    hours = _whole(parts.hour)
    is_afternoon = _each(parts.half, lambda half: "p" in half.lower() if half else np.nan)
    hours = np.where(np.isnan(is_afternoon), hours, hours % 12 + 12 * is_afternoon)
    minutes = 60 * hours + _whole(parts.minute) + _each(parts.zone, minutes_to_own_zone)
    fractions = np.round(_whole(pc.utf8_rpad(parts.fraction, 9, "0")) / 1e9, 6)
    seconds = DAY * _each(parts.day, day_of) + 60 * minutes + _whole(parts.second) + fractions
    return _floats(pa.array(seconds).take(encoded.indices))


def spell_dates(seconds: NDArray[np.float64], notation: DateNotation) -> list[str]:
    """Write each date in the notation. Arrow's strftime knows neither `%-d` nor `%^b`."""
    microseconds = np.rint(seconds * 1e6).astype(np.int64).clip(EARLIEST * 10**6, LATEST * 10**6)
    moments = pa.array(microseconds, pa.timestamp("us"))
    pieces = []
    for piece in re.split(r"(%[-^]?\w)", notation.pattern):
        pieces.append(_spell_part(moments, piece) if piece.startswith("%") else piece)
        if piece == "%S" and notation.decimals:
            nanoseconds = _padded(pa.array(microseconds % 10**6 * 1000), 9)
            pieces += [".", pc.utf8_slice_codeunits(nanoseconds, 0, notation.decimals)]
    return list(pc.binary_join_element_wise(pa.repeat("", len(seconds)), *pieces, "").to_pylist())


def _spell_part(moments: pa.Array, directive: str) -> pa.Array:
    letter = directive[-1]
    if letter in "bBaA":
        names = MONTHS if letter in "bB" else WEEKDAYS
        positions = pc.subtract(pc.month(moments), 1) if letter in "bB" else pc.day_of_week(moments)
        names = [name[:3] if letter.islower() else name for name in names]
        return pa.array([name.upper() if "^" in directive else name for name in names]).take(positions)
    if letter in "pP":
        return pc.if_else(pc.less(pc.hour(moments), 12), *(("AM", "PM") if letter == "p" else ("am", "pm")))
    fields = {
        "Y": "year",
        "y": "year",
        "m": "month",
        "d": "day",
        "H": "hour",
        "I": "hour",
        "M": "minute",
        "S": "second",
    }
    numbers = pc.call_function(fields[letter], [moments]).to_numpy()
    if letter == "y":
        numbers = numbers % 100
    if letter == "I":
        numbers = (numbers - 1) % 12 + 1
    width = 4 if letter == "Y" else 2
    return _padded(pa.array(numbers), 1 if "-" in directive else width)


def _utc_offset(zone: str) -> int | None:
    """Return the minutes of a zone such as Z or +05:30."""
    if not zone:
        return None
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    minutes = 60 * int(digits[:2]) + int(digits[2:])
    return -minutes if "-" in zone else minutes


def _each(texts: pa.Array, function: Callable[[str], float]) -> NDArray[np.float64]:
    """Return a function of each text, calling it once for each different one."""
    encoded = texts.dictionary_encode()
    results = np.array([function(text) for text in encoded.dictionary.to_pylist()], np.float64)
    return np.asarray(results[encoded.indices.to_numpy()])


def _whole(digits: pa.Array) -> NDArray[np.float64]:
    return _floats(pc.utf8_lpad(digits, 1, "0").cast(pa.int64()))


def _padded(numbers: pa.Array, width: int) -> pa.Array:
    return pc.utf8_lpad(numbers.cast(pa.string()), width, "0")


def _floats(numbers: pa.Array) -> NDArray[np.float64]:
    return np.array(numbers.to_numpy(zero_copy_only=False), np.float64)


def _commonest(texts: Iterable[str]) -> str:
    return Counter(texts).most_common(1)[0][0]
