"""Numbers with a currency, a unit, marks between thousands, or an accountant's minus."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hypnic.data.spelling import NUMBER
from hypnic.spec.notation import AmountNotation

_SPACES = " \u00a0\u202f"
_GAP = f"[{_SPACES}]*"
_SYMBOL = "[$¢£¤¥₠-₿฿]"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|BRL|MXN|ZAR"
_CURRENCY = rf"[A-Z]{{0,3}}{_SYMBOL}|{_CODES}|Rs\.?|kr\.?"  # other letters before a number make a name, as in Town 57
_UNIT = rf"[%‰]|(?:{_SYMBOL}|[°℃℉㎡]|[^\W\d_])(?:[^\W\d_]|[/°.·$]){{0,14}}(?:(?<=m)[23])?"
_AMOUNT = re.compile(
    rf"'?(?P<before>[-+(]?)(?P<prefix>(?:{_CURRENCY})[{_SPACES}]?)?{_GAP}(?P<inside>[-+(]?)"
    rf"(?P<digits>[0-9]+(?:[.,'’{_SPACES}][0-9]+)*|\.[0-9]+)\)?(?P<suffix>[{_SPACES}]?(?:{_UNIT}))?(?P<after>[-)]?)"
)
_NEGATIVES = {
    "-$1": "-{0}{1}{2}",
    "$-1": "{0}-{1}{2}",
    "($1)": "({0}{1}{2})",
    "$(1)": "{0}({1}){2}",
    "$1-": "{0}{1}{2}-",
}


class Amount(NamedTuple):
    """The parts of one cell."""

    prefix: str
    digits: str  # with their marks
    suffix: str
    negative: str | None  # how it is marked as negative, if it is

    @property
    def unit(self) -> tuple[str, str]:
        return self.prefix.strip(), self.suffix.strip()

    def fits(self, decimal: str) -> bool:
        """Return whether the digits make a number, given this decimal mark."""
        return re.fullmatch(_digits_pattern(decimal), self.digits) is not None


def split_amount(text: str) -> Amount | None:
    """Return the parts of a cell that looks like a number, with any unit and in any notation."""
    match = _AMOUNT.fullmatch(text.replace("−", "-"))
    if not match:
        return None
    negatives = {
        "-$1": match["before"] == "-",
        "$-1": match["inside"] == "-",
        "($1)": match["before"] == "(",
        "$(1)": match["inside"] == "(",
        "$1-": match["after"] == "-",
    }
    negative = next((style for style, is_used in negatives.items() if is_used), None)
    amount = Amount(match["prefix"] or "", match["digits"], match["suffix"] or "", negative)
    return amount if amount.fits(".") or amount.fits(",") else None


def notation_of(amounts: Sequence[Amount], decimal: str) -> AmountNotation:
    """Return the notation that most of the amounts have. They have one unit, and fit the decimal mark."""
    wholes = [amount.digits.partition(decimal)[0] for amount in amounts]
    decimals = {len(amount.digits.partition(decimal)[2]) for amount in amounts}
    return AmountNotation(
        prefix=_commonest((amount.prefix for amount in amounts), ""),
        suffix=_commonest((amount.suffix for amount in amounts), ""),
        thousands=_commonest((whole[-4] for whole in wholes if whole and not whole.isdecimal()), ""),
        decimal="," if decimal == "," else ".",
        decimals=min(*decimals, 20) if len(decimals) == 1 else None,
        negative=_commonest((amount.negative for amount in amounts if amount.negative), "-$1"),
    )


def read_plain(cells: pa.Array, decimal: str) -> NDArray[np.float64]:
    """Return the numbers that are written as programs write them: 12, −1.5, 2e-3."""
    cells = pc.replace_substring(cells, "−", "-")
    pattern = NUMBER.replace(r"\.", re.escape(decimal))
    return _cast(cells, pc.match_substring_regex(cells, f"^({pattern})$", ignore_case=True), decimal)


def read_amounts(cells: pa.Array, notation: AmountNotation) -> NDArray[np.float64]:
    """Return the numbers that have the notation's unit. They may have any marks for thousands, and any minus."""
    prefix = notation.prefix.strip()
    suffix = notation.suffix.strip()
    singular = suffix.removesuffix("s") if len(suffix) > 3 else suffix  # 1 day, 2 days
    cells = pc.replace_substring(cells, "−", "-")
    before = _literal(prefix) + _GAP
    digits = f"(?:{_digits_pattern(notation.decimal)})"
    after = f"{_GAP}(?:{_literal(suffix)}|{_literal(singular)})"
    negative = (
        rf"-{before}{digits}{after}|{before}-{digits}{after}|{before}{digits}{after}-"
        rf"|\({before}{digits}{after}\)|{before}\({digits}\){after}"
    )
    # A quote at the start is the guard of a CSV reply.
    is_negative = pc.match_substring_regex(cells, f"^'?(?:{negative})$")
    is_amount = pc.or_(is_negative, pc.match_substring_regex(cells, rf"^'?\+?{before}\+?{digits}{after}$"))

    for unit in filter(None, dict.fromkeys([prefix, suffix, singular])):
        cells = pc.replace_substring(cells, unit, "")
    cells = pc.utf8_trim(cells, f"'+-(){_SPACES}")
    for mark in _thousands_marks(notation.decimal):
        cells = pc.replace_substring(cells, mark, "")
    sizes = _cast(cells, is_amount, notation.decimal)
    return np.where(is_negative.fill_null(False).to_numpy(zero_copy_only=False), -sizes, sizes)


def spell_amounts(numbers: Iterable[float], notation: AmountNotation) -> list[str]:
    """Write each number in the notation. One that has more decimals than the notation keeps them."""
    marks = str.maketrans({",": notation.thousands, ".": notation.decimal})
    decimals = notation.decimals or 0
    texts = []
    for number in numbers:
        size = abs(number)
        if round(size, decimals) == size:
            digits = f"{size:,.{decimals}f}"
        else:
            digits = f"{int(size):,}.{np.format_float_positional(size).partition('.')[2]}"
        template = _NEGATIVES[notation.negative] if number < 0 else "{0}{1}{2}"
        texts.append(template.format(notation.prefix, digits.translate(marks), notation.suffix))
    return texts


def _thousands_marks(decimal: str) -> str:
    return f".,'’{_SPACES}".replace(decimal, "")


def _digits_pattern(decimal: str) -> str:
    """Return a pattern that Python and Arrow read alike. Groups of two are Indian, as in 12,34,567."""
    grouped = f"[1-9][0-9]{{0,2}}(?:[{_thousands_marks(decimal)}][0-9]{{3}})+"
    if decimal == ".":
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    return f"(?:{grouped}|0|[1-9][0-9]*)(?:[{decimal}][0-9]+)?|[{decimal}][0-9]+"


def _literal(text: str) -> str:
    return "".join(rf"\x{{{ord(character):x}}}" for character in text)  # re.escape is for Python's patterns only


def _cast(cells: pa.Array, is_number: pa.Array, decimal: str) -> NDArray[np.float64]:
    if decimal == ",":
        cells = pc.replace_substring(cells, ",", ".")
    return np.array(pc.if_else(is_number, cells, None).cast(pa.float64()).to_numpy(zero_copy_only=False))


def _commonest(values: Iterable[Any], default: str) -> Any:
    counts = Counter(values)
    return max(counts, key=counts.__getitem__, default=default)
