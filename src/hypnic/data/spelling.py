"""What a piece of a user's text stands for, and how to quote it in a message."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from decimal import Decimal

import numpy as np

from hypnic.data.table import Label

# The spellings of a missing cell in any column, labels included.
MISSING = frozenset({"", "?", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
# In a column of categories there are a few more.
MISSING_WORDS = MISSING | {"na", "N/a", "Null", "NAN"}
# Among numbers these count too, in any letter case. Among words, one of them may be a category.
MISSING_NUMBERS = frozenset(
    {word.lower() for word in MISSING} | {"none", "missing", "n.a.", "-", "--", ".", "\\n", "#div/0!"}
)
BOOLEANS = {
    **dict.fromkeys(["0", "no", "n", "false", "f", "off"], 0),
    **dict.fromkeys(["1", "yes", "y", "true", "t", "on"], 1),
}
LABEL_NAMES = frozenset({"label", "labels", "class", "target"})
NUMBER = r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)"  # narrower than float(), which also takes "1_000"

# How programs write numbers: 3, 3.0, 3.000e+00. People write 007, +1 and 1e3, and mean them as names.
_PRINTED_NUMBER = re.compile(r"-?(0|[1-9]\d{0,18})(\.\d{1,30}(e[+-]\d\d)?)?", re.ASCII)
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _.-].*)|.*[a-z](Id|ID)|[FI]ID")
# A lone - is a gap, and harmless. Text that only looks guarded is guarded again, so that it too reads back as it was.
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠].|[\t\r\n])", re.DOTALL)
_SIGNED_AMOUNT = re.compile(r"[+-][$€£¥]?\d[\d,.\u00a0\u202f ]*[%$€£¥]?", re.ASCII)  # such as -$1,200.50


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text, re.ASCII | re.IGNORECASE) is not None


def is_missing(value: object, missing_as: Collection[str]) -> bool:
    """Return whether a value in a request spells a missing cell. `missing_as` has the model's own spellings."""
    text = str(value).strip()
    return text in MISSING_WORDS or text in missing_as


def missing_spellings(usual: Collection[str], missing: Collection[str], not_missing: Collection[str]) -> frozenset[str]:
    """Return the usual spellings of a missing cell as the user has amended them. An empty cell is always one."""
    values = {word.lower() for word in not_missing}
    return frozenset({"", *missing, *(word for word in usual if word.lower() not in values)})


def is_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def name_in_model(name: str, column: int) -> str:
    """Return a column's name, or make one up as pandas does."""
    return name or f"Unnamed: {column}"


def escaped(text: str) -> str:
    """Put a quote before text that a spreadsheet would run as a formula."""
    is_formula = _FORMULA.match(text) and not is_number(text) and not _SIGNED_AMOUNT.fullmatch(text)
    return f"'{text}" if is_formula else text


def unescaped(text: str) -> str:
    """Undo `escaped`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def composed(text: str) -> str:
    """Return the text with one spelling for each letter. Unicode can also write é as e and an accent, as macOS does."""
    return unicodedata.normalize("NFC", text)


def plain(text: str) -> str:
    """Return the text without what programs add to it: spaces, a guard against formulas, and separate accents."""
    return composed(unescaped(text.strip()))


def shortest(number: float | np.floating) -> float:
    """Return the shortest decimal that is the same float32, so that 0.1 does not become 0.10000000149."""
    return float(str(np.float32(number)))


def as_label(number: float) -> int | float:
    """Return a whole number as an integer, if it fits the 64 bits that JSON writers and databases stop at."""
    return int(number) if float(number).is_integer() and abs(number) < 2**63 else number


def numbers_if_lossless(texts: Sequence[str]) -> Sequence[Label]:
    """Return different texts as numbers if that loses nothing, and otherwise as they are."""
    numbers = [number for number in map(_printed_number, texts) if number is not None]
    return numbers if len(set(numbers)) == len(texts) else texts


def find(value: object, known: Sequence[Label]) -> int | None:
    """Return a value's position among the known ones. Type and letter case count only where they tell two apart."""
    if value in known:
        return known.index(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = plain(str(value))
    for fold in (str, str.casefold):
        matches = [position for position, each in enumerate(known) if fold(plain(str(each))) == fold(text)]
        if len(matches) == 1:
            return matches[0]
    # One format's True is another's 1.
    truth = BOOLEANS.get(text.lower())
    if truth is not None and len(known) <= 2:
        truths = [BOOLEANS.get(str(each).lower()) for each in known]
        if truths.count(truth) == 1 and None not in truths:
            return truths.index(truth)
    return None


def shown(value: object) -> str:
    """Quote a value for a message, cut short if it is long."""
    if isinstance(value, str) and len(value) > 40:
        value = f"{value[:40]}..."
    return repr(value)[:200]


def listed(values: Sequence[object], limit: int = 10) -> str:
    """Quote the first few values for a message."""
    text = ", ".join(map(shown, values[:limit]))
    if len(values) > limit:
        text += f" and {len(values) - limit:,} more"
    return text


def _printed_number(text: str) -> int | float | None:
    if not _PRINTED_NUMBER.fullmatch(text):
        return None
    exact = Decimal(text)
    if exact == int(exact) and abs(exact) < 2**63:
        return int(exact)
    return float(text) if str(float(text)) == text else None
