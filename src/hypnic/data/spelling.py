"""What a piece of a user's text stands for, and how to quote it in a message."""

import re
from collections.abc import Sequence
from decimal import Decimal

from hypnic.data.table import Label

MISSING = frozenset({"", "?", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
NO_WORD = MISSING | {"na", "N/a", "Null", "NAN"}  # in a column of categories; a label may be spelled so
# Among words, one of these may be a category. Among numbers, in any letter case, it stands for a missing one.
NO_NUMBER = frozenset(word.lower() for word in MISSING) | {"none", "missing", "n.a.", "-", "--", ".", "\\n", "#div/0!"}
LABEL_NAMES = frozenset({"label", "labels", "class", "target"})
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(id|uuid|guid)|id[ _.-].*)|.*[a-z](Id|ID)|[FI]ID")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].|[\t\r\n]", re.DOTALL)  # a lone - is a gap, and harmless
ANSWERS = dict.fromkeys(["0", "no", "n", "false", "f", "off"], 0) | dict.fromkeys(
    ["1", "yes", "y", "true", "t", "on"], 1
)
NUMBER = r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf|infinity)"  # narrower than float(), which also takes "1_000"
# How programs write numbers: 3, 3.0, 3.000e+00. People write 007, +1 and 1e3, and mean them as names.
_PRINTED = re.compile(r"-?(0|[1-9]\d{0,18})(\.\d{1,30}(e[+-]\d\d)?)?", re.ASCII)


def is_number(text: str) -> bool:
    return re.fullmatch(NUMBER, text, re.ASCII | re.IGNORECASE) is not None


def name_in_model(name: str, column: int) -> str:
    return name or f"Unnamed: {column}"


def is_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def escaped(text: str) -> str:
    """So that a spreadsheet shows the text, and does not run it."""
    return f"'{text}" if _FORMULA.match(text) and not is_number(text) else text


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def typed(texts: Sequence[str]) -> Sequence[Label]:
    """Different spellings from a file with no types: numbers if that loses nothing, else text."""
    numbers = [number for text in texts if (number := _printed(text)) is not None]
    return numbers if len(set(numbers)) == len(texts) else texts


def find(cell: object, values: Sequence[Label]) -> int | None:
    """The position of the value that a cell spells. Its type and letter case count only where they tell two apart."""
    if cell in values:
        return values.index(cell)
    text = unescaped(str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip())
    for fold in (str, str.casefold):
        if len(found := [at for at, value in enumerate(values) if fold(str(value)) == fold(text)]) == 1:
            return found[0]
    # One format's True is another's 1.
    if (answer := ANSWERS.get(text.lower())) is not None and len(values) <= 2:
        answers = [ANSWERS.get(str(value).lower()) for value in values]
        return answers.index(answer) if answers.count(answer) == 1 and None not in answers else None
    return None


def shown(cell: object) -> str:
    return repr(f"{cell[:40]}..." if isinstance(cell, str) and len(cell) > 40 else cell)[:200]


def listed(cells: Sequence[object], most: int = 10) -> str:
    return ", ".join(map(shown, cells[:most])) + (f" and {len(cells) - most:,} more" if len(cells) > most else "")


def _printed(text: str) -> int | float | None:
    if not _PRINTED.fullmatch(text):
        return None
    if (exact := Decimal(text)) == int(exact) and abs(exact) < 2**63:  # JSON writers and databases stop at 64 bits
        return int(exact)
    return float(text) if str(float(text)) == text else None
