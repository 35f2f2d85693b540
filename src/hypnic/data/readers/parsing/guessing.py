"""Judging from a column's first cells whether it holds numbers, dates or words, and how they are written."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from hypnic.data.notation import amounts, dates
from hypnic.data.notation.amounts import Amount
from hypnic.data.notation.dates import DateText
from hypnic.data.notation.days import needs_order, read_day
from hypnic.data.notation.remarks import MAX_REMARKS, is_remark
from hypnic.data.spelling import is_number
from hypnic.spec.notation import AmountNotation, DateOrder

FEW_NUMBERS = 30  # so few different ones may be codes, as chromosomes are
FEW_UNITS = 5
FEW_OPTIONS = 10

Sample = Mapping[str, int]  # some of a column's cells that are not missing, with their counts


class AmountGuess(NamedTuple):
    notation: AmountNotation
    decimals: tuple[str, ...]  # the marks that its numbers show. Both if each makes other numbers, as with 1,200


def find_dates(sample: Sample) -> list[DateText]:
    """Return the sample's dates if it is a column of dates, and otherwise none."""
    with_digits = [text for text in sample if any(map(str.isdigit, text))]
    if len(sample) - len(with_digits) > MAX_REMARKS:
        return []
    split = {text: dates.split_date(text) for text in with_digits}
    found = [text for text in with_digits if dates.is_date(split[text])]
    if len(found) < 0.5 * len(with_digits) or _rows(sample, found) < 0.8 * _rows(sample, with_digits):
        return []
    if len(found) <= FEW_NUMBERS and len(found) <= len(sample) - len(with_digits):
        return []
    return [split[text] for text in found]


def possible_orders(found: list[DateText]) -> list[DateOrder]:
    """Return the orders of day, month and year in which the most dates exist, or none if no date needs one."""
    days = [each.day for each in found if needs_order(each.day)]
    if not days:
        return []
    orders: list[DateOrder] = ["dmy", "mdy"]
    counts = {order: sum(read_day(day, order) is not None for day in days) for order in [*orders, "ymd"]}
    # 23-03-15 is seldom meant with its year first. It is worth asking if the last number varies as days do.
    firsts, _, lasts = zip(*(re.findall(r"\d+", day) for day in days), strict=True)
    if len(set(lasts)) > len(set(firsts)) or counts["ymd"] > max(counts["dmy"], counts["mdy"]):
        orders.append("ymd")
    most = max(counts[order] for order in orders)
    return [order for order in orders if counts[order] == most]


def guess_amounts(sample: Sample, decimal: str | None, *, may_be_words: bool) -> AmountGuess | None:
    """Return how a column's numbers are written, or None if it holds words. `decimal` is the file's mark, if known."""
    split = {text: amounts.split_amount(text) for text in sample}
    found = {text: amount for text, amount in split.items() if amount}
    units: Counter[tuple[str, str]] = Counter()
    for text, amount in found.items():
        units[amount.unit] += sample[text]
    unit = max(units, key=units.__getitem__, default=("", ""))

    # Bare numbers, and numbers in a few other units, are no categories either. Reading them will tell what is wrong.
    numbers = {text for text in sample if is_number(text.replace(",", ".", 1).replace("−", "-"))}
    is_measured = len(units) <= FEW_UNITS and len(found) > FEW_NUMBERS
    for text, amount in found.items():
        stands_apart = amount.prefix or not amount.suffix[:1].isalpha()  # unlike the letter of seat 12A
        if amount.unit in (unit, ("", "")) or (is_measured and stands_apart):
            numbers.add(text)
    words = [text for text in sample if text not in numbers]
    are_options = unit[1].isalpha() and len(sample) <= min(FEW_OPTIONS, sum(sample.values()) / 5)  # 36 or 60 months
    if may_be_words and (are_options or (words and _are_categories(sample, numbers, words))):
        return None

    alike = [amount for amount in found.values() if amount.unit == unit]
    mark, shown_marks = _decimal_of(alike, decimal)
    return AmountGuess(amounts.notation_of([amount for amount in alike if amount.fits(mark)], mark), shown_marks)


def _decimal_of(found: list[Amount], decimal: str | None) -> tuple[str, tuple[str, ...]]:
    """Return the decimal mark to read the amounts with, and those that they show."""
    is_english = bool(found) and found[0].prefix.strip() in ("$", "£")
    usual = decimal or "."
    other = "," if usual == "." else "."
    fits_usual = all(amount.fits(usual) for amount in found)
    fits_other = all(amount.fits(other) for amount in found)
    if not any("," in amount.digits or "." in amount.digits for amount in found):
        return usual, ()
    if fits_usual and fits_other:
        return (".", ()) if is_english else (usual, (usual, other))
    # A few cells such as 1,2 may be lists of choices.
    is_convincing = (
        decimal is None or len(found) > FEW_NUMBERS or any(amount.prefix + amount.suffix for amount in found)
    )
    mark = other if fits_other and is_convincing else usual
    return mark, (mark,)


def _are_categories(sample: Sample, numbers: set[str], words: list[str]) -> bool:
    """Return whether a column's words and numbers are all categories, as 1, 2, X and Y are."""
    are_remarks = len(words) <= MAX_REMARKS and all(map(is_remark, words))
    have_fractions = any(re.search(r"\d[.,]\d", text) for text in numbers)
    are_measurements = len(numbers) > FEW_NUMBERS or have_fractions
    if are_remarks and are_measurements and len(numbers) > 2 * len(words):
        return False
    if not are_measurements and any(text[-1].isalpha() for text in numbers):  # 1 year, 2 years, 10+ years
        return True
    word_rows = _rows(sample, words)
    rows = sum(sample.values())
    return word_rows > rows / 2 or word_rows >= max(5, rows / 50)  # a rarer word is a remark or a slip


def _rows(sample: Sample, texts: list[str]) -> int:
    return sum(sample[text] for text in texts)
