"""The part of a date that names its day, such as 31/01/2024 or Jan 31, 2024. A column has few different ones."""

import re
from datetime import date, datetime
from functools import lru_cache

from hypnic.spec.notation import DateOrder

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
MAX_LENGTH = 40
LAST_SHORT_YEAR = 2049  # so 50 is 1950

_NAMES = {
    **{name.lower(): "%B" for name in MONTHS},
    **{name[:3].lower(): "%b" for name in MONTHS},
    **{name.lower(): "%A" for name in WEEKDAYS},
    **{name[:3].lower(): "%a" for name in WEEKDAYS},
}
_TOKEN = re.compile(r"[0-9]+|[A-Za-z]+")
_IN_WORDS = re.compile(r"[A-Za-z0-9 ,./-]+")
_EXTRA_LETTERS = re.compile(r"(?<=[0-9])(st|nd|rd|th)\b|(?<=Sep)t\b")
_YEAR = "(19|20)[0-9]{2}"
_YEAR_FIRST = re.compile(r"[0-9]{4}(([-/.]) ?[0-9]{1,2}\2 ?[0-9]{1,2}\.?|[年년] ?[0-9]{1,2}[月월] ?[0-9]{1,2}[日일])")
_YEAR_LAST = re.compile(r"[0-9]{1,2}([-/.]) ?[0-9]{1,2}\1 ?([0-9]{2}|[0-9]{4})\.?")
_COMPACT = re.compile(f"{_YEAR}(0[1-9]|1[0-2])[0-3][0-9]")


def is_compact(text: str) -> bool:
    """Return whether a number may be a date, as 20240131 is."""
    return _COMPACT.fullmatch(text) is not None


def needs_order(text: str) -> bool:
    """Return whether the day is written as 01/02/2024 is, in which only a convention tells the day from the month."""
    return _YEAR_LAST.fullmatch(text) is not None


@lru_cache(2**16)
def read_day(text: str, order: DateOrder | None) -> date | None:
    """Return the day, or None if the text is not one. A month alone stands for its first day."""
    pattern = pattern_of(text, order)
    if not pattern:
        return None
    try:
        day = datetime.strptime(_EXTRA_LETTERS.sub("", text), re.sub("%[-^]", "%", pattern)).date()
    except (ValueError, re.error):  # there is no such day, or a part comes twice
        return None
    is_last_century = "%y" in pattern and day.year > LAST_SHORT_YEAR
    return day.replace(year=day.year - 100) if is_last_century else day


def pattern_of(text: str, order: DateOrder | None) -> str | None:
    """Return the strftime pattern that writes a day as this text does, or None if it has no day's shape."""
    if len(text) > MAX_LENGTH:
        return None
    if is_compact(text):
        return "%Y%m%d"
    text = _EXTRA_LETTERS.sub("", text)
    parts = _parts_of_numbers(text, order)
    if not parts:
        return None
    remaining = iter(parts)

    def directive(match: re.Match[str]) -> str:
        token = match[0]
        if token.isalpha():
            name = _NAMES[token.lower()]
            return name.replace("%", "%^") if token.isupper() and name in ("%b", "%B") else name
        part = next(remaining)
        if part == "y":
            return "%Y" if len(token) == 4 else "%y"
        return f"%-{part}" if len(token) == 1 else f"%{part}"

    return _TOKEN.sub(directive, text)


def _parts_of_numbers(text: str, order: DateOrder | None) -> str | None:
    """Return what each of the text's numbers is: d for the day, m for the month and y for the year."""
    if _YEAR_FIRST.fullmatch(text):
        return "ymd"
    if needs_order(text):
        return order
    if re.fullmatch(f"{_YEAR}[-/][0-9]{{2}}", text):
        return "ym"
    if re.fullmatch(f"[0-9]{{2}}[-/]{_YEAR}", text):
        return "my"

    tokens = _TOKEN.findall(text)
    names = [_NAMES.get(token.lower()) for token in tokens if token.isalpha()]
    if not _IN_WORDS.fullmatch(text) or None in names or not {"%b", "%B"} & set(names):
        return None
    match [len(token) for token in tokens if token.isdecimal()]:
        case [4]:
            return "y"
        case [4, 1 | 2]:
            return "yd"
        case [1 | 2, 2 | 4]:
            return "dy"
    return None
