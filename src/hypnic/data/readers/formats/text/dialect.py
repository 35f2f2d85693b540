"""What separates a text file's cells, and what marks its decimals."""

import re
from collections import Counter
from contextlib import suppress

from hypnic.data.readers.formats.text.lines import Lines
from hypnic.data.spelling import MISSING_NUMBERS, is_number, shown
from hypnic.errors import InvalidData

SEPARATORS = "\t;|, "  # of two that fit, the first is less likely to be part of a cell


def as_python(figure: str) -> str:
    return figure.replace(",", ".", 1).replace("−", "-")


def is_figure(cell: str) -> bool:
    """Whether it is a number, with either decimal mark."""
    return is_number(cell) or (cell[-1:] != "," and is_number(as_python(cell)))


def is_word(cell: str) -> bool:
    return not (cell.isdecimal() or cell.lower() in MISSING_NUMBERS or is_figure(cell))


def usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The table's width, and the share of the later rows that have it. The first rows may be a title."""
    rows = [row for row in rows if not row[0].startswith("#")] or rows
    votes = Counter(map(len, rows[len(rows) // 3 :]))
    width = max(votes, key=lambda width: (votes[width], width))
    return width, votes[width] / votes.total()


def find_separator(first: int, head: str, one_column: bool) -> str:
    """The one that gives numbers, then the one that gives rows of one width."""
    scores = {}
    for separator in filter(head.__contains__, SEPARATORS):
        with suppress(InvalidData):  # with this one, the quotes do not pair up
            rows = [cells for _, cells in Lines.of(first, head, separator).rows(separator)]
            width, share = usual_width(rows) if rows else (0, 0)
            numbers = width > 1 and not any(map(is_word, rows[-1][:100]))
            fitting = sum(len(row) == width for row in rows) / max(len(rows), 1)
            if width > 1 and separator != " ":
                scores[separator] = (numbers, share > 0.8, 1, fitting)
            elif width > 1 and (numbers or (share > 0.8 and not one_column and _are_columns(rows, width))):
                # Spaces come last, unless the commas that would win mark decimals.
                commas = [cell for row in rows if len(row) == width for cell in row[:100] if "," in cell]
                decimals = bool(commas) and all(map(is_figure, commas)) and "\t" not in scores
                scores[separator] = (numbers, share > 0.8, 2 * decimals, fitting)
    return max(scores, key=scores.__getitem__, default=",")


def _are_columns(rows: list[list[str]], width: int) -> bool:
    """Whether what spaces split is more than one column of text, which has spaces too."""
    return (
        width > 3 or any(map(is_figure, rows[-1])) or sum(len(row) == width for row in rows) >= max(10, len(rows) - 2)
    )


def find_decimal(lines: Lines, separator: str) -> str | None:
    """None until a number shows one."""
    if separator == ",":
        return "."
    text, edge = "\n" + lines.text, f'[\n"{re.escape(separator)}]'
    commas = re.findall(rf"{edge} *+([+-]?\d++,\d++)(?=[eE]| *{edge})", text) if "," in text else []
    points = re.findall(rf"{edge} *+([+-]?\d*+\.\d++)(?=[eE]| *{edge})", text) if "." in text else []
    if not (commas or points):
        return None
    # Semicolons go with decimal commas, and other separators with points. The other mark, alone, may be for thousands.
    usual, other = (commas, points) if separator == ";" else (points, commas)
    if not usual and all(re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in other):
        raise InvalidData(
            f"The {shown(other[0][-4])} in {shown(other[0])} may mark decimals or thousands. Give `decimal`, "
            "or save the numbers without marks for thousands."
        )
    # Where both occur, the points may mark thousands. Either way the other cells will be refused.
    return "," if (commas and separator == ";") or len(commas) > len(points) else "."
