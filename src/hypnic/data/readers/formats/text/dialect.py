"""Finding what separates a text file's cells, and what marks its decimals."""

import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from hypnic.data.notation.amounts import split_amount
from hypnic.data.notation.dates import is_date, split_date
from hypnic.data.readers.formats.text.lines import Lines, Row
from hypnic.data.spelling import MISSING_NUMBERS, is_number, shown
from hypnic.errors import InvalidData

SEPARATORS = "\t;|, "  # of two that fit, the first is less likely to be part of a cell
SAMPLE_CELLS = 100  # of a row
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def with_decimal_point(cell: str) -> str:
    """Return a numeric cell as float() takes it."""
    return cell.replace(",", ".", 1).replace("−", "-")


def is_numeric(cell: str) -> bool:
    """Return whether a cell is a number, with either decimal mark."""
    return is_number(cell) or (not cell.endswith(",") and is_number(with_decimal_point(cell)))


def is_word(cell: str) -> bool:
    """Return whether a cell is neither a number nor missing."""
    return not (cell.isdecimal() or cell.lower() in MISSING_NUMBERS or is_numeric(cell))


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """Return the table's width, and the share of the later rows that have it. The first rows may be a title."""
    rows = [row for row in rows if not row[0].startswith("#")] or rows
    votes = Counter(map(len, rows[len(rows) // 3 :]))
    width = max(votes, key=lambda width: (votes[width], width))
    return width, votes[width] / votes.total()


class _Score(NamedTuple):
    """How well a separator splits the first lines. Scores compare field by field."""

    gives_numbers: bool
    gives_one_width: bool
    priority: int
    share_of_usual_width: float


def find_separator(first: int, head: str, one_column: bool) -> str:
    """Return the separator that best splits `head`, whose first line is number `first`."""
    scores: dict[str, _Score] = {}
    for separator in SEPARATORS:
        if separator not in head:
            continue
        rows = []
        with suppress(InvalidData):  # with this separator, the quotes do not pair up
            rows = [cells for _, cells in Lines.of(first, head, separator).rows(separator)]
        width, share = usual_width(rows) if rows else (0, 0)
        if width <= 1:
            continue
        gives_numbers = not any(map(is_word, rows[-1][:SAMPLE_CELLS]))
        gives_one_width = share > 0.8
        full_rows = [row for row in rows if len(row) == width]
        priority = 1
        if separator == " ":
            if not (gives_numbers or (gives_one_width and not one_column and _spaces_split_columns(rows, width))):
                continue
            # Spaces come last, unless the commas that would win mark decimals.
            commas_fit_better = "," in scores and scores[","].share_of_usual_width > len(full_rows) / len(rows)
            priority = 2 if "\t" not in scores and not commas_fit_better and _commas_mark_decimals(full_rows) else 0
        scores[separator] = _Score(gives_numbers, gives_one_width, priority, len(full_rows) / len(rows))
    return max(scores, key=scores.__getitem__, default=",")


def _spaces_split_columns(rows: list[Row], width: int) -> bool:
    """Return whether spaces split several columns, and not one column of text that has spaces in it."""
    last = " ".join(rows[-1])
    if is_date(split_date(last)) or (len(rows[0]) < width and split_amount(last)):
        return False
    nearly_all_fit = sum(len(row) == width for row in rows) >= max(10, len(rows) - 2)
    return width > 3 or any(map(is_numeric, rows[-1])) or nearly_all_fit


def _commas_mark_decimals(rows: list[Row]) -> bool:
    with_commas = [cell for row in rows for cell in row[:SAMPLE_CELLS] if "," in cell]
    return bool(with_commas) and all(map(is_numeric, with_commas))


def find_decimal(lines: Lines, separator: str) -> str | None:
    """Return the decimal mark, or None if no number in these lines has one."""
    if separator == ",":
        return "."
    text = "\n" + lines.text
    edge = f'[\n"{re.escape(separator)}]'  # of a cell
    end = f"(?=[eE]|[ \u00a0]*[%€]?{edge})"
    with_comma = (
        re.findall(rf"{edge} *+€?([+-]?\d++(?:[. \u00a0\u202f]\d{{3}})*+,\d++){end}", text) if "," in text else []
    )
    with_point = re.findall(rf"{edge} *+€?([+-]?\d*+(?:,\d{{3}})*+\.\d++){end}", text) if "." in text else []
    if not (with_comma or with_point):
        return None
    # Semicolons go with decimal commas, and other separators with points. The other mark, alone, may be for thousands.
    expected, unexpected = (with_comma, with_point) if separator == ";" else (with_point, with_comma)
    if not expected and all(map(_THOUSANDS.fullmatch, unexpected)):
        example = unexpected[0]
        raise InvalidData(
            f"The {shown(example[-4])} in {shown(example)} may mark decimals or thousands. Give `decimal`, "
            "or save the numbers without marks for thousands."
        )
    # Where both occur, the points may mark thousands. Either way the other cells will be refused.
    return "," if (with_comma and separator == ";") or len(with_comma) > len(with_point) else "."
