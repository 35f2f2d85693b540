"""What separates a text file's cells, and what marks its decimals."""

import re
from collections import Counter
from contextlib import suppress

from hypnic.data.files.text.lines import Lines
from hypnic.data.spelling import is_number, shown
from hypnic.errors import InvalidData

SEPARATORS = "\t;|, "  # of two that fit, the first is less likely to be part of a cell


def is_figure(cell: str) -> bool:
    """Whether it is a number, with either decimal mark."""
    return is_number(cell) or (cell[-1:] != "," and is_number(cell.replace(",", ".", 1)))


def usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The table's width, and the share of the later rows that have it. The first rows may be a title."""
    rows = [row for row in rows if not row[0].startswith("#")] or rows
    votes = Counter(map(len, rows[len(rows) // 3 :]))
    width = max(votes, key=lambda width: (votes[width], width))
    return width, votes[width] / votes.total()


def find_separator(first: int, head: str, one_column: bool) -> str:
    scores = {}
    for separator in filter(head.__contains__, SEPARATORS):
        with suppress(InvalidData):
            if not (rows := [cells for _, cells in Lines.of(first, head, separator).rows(separator)]):
                continue
            width, share = usual_width(rows)
            figures = sum(map(is_figure, rows[-1][:100])) / len(rows[-1][:100])
            # Spaces are everywhere in text, so they need numbers or many columns to speak for them.
            plausible = figures == 1 or (not one_column and share > 0.8 and (figures > 0 or width > 3))
            if width > 1 and (separator != " " or plausible):
                fitting = sum(len(row) == width for row in rows) / len(rows)
                scores[separator] = (figures == 1, fitting == 1, separator != " ", fitting)
    return max(scores, key=scores.__getitem__, default=",")


def find_decimal(lines: Lines, separator: str) -> str | None:
    """None until a number shows one."""
    if separator == ",":
        return "."
    text, edge = "\n" + lines.text, f'[\n"{re.escape(separator)}]'
    commas = re.findall(rf"{edge} *+([+-]?\d++,\d++)(?=[eE]| *{edge})", text) if "," in text else []
    points = re.findall(rf"{edge} *+[+-]?\d*+\.\d++(?=[eE]| *{edge})", text) if "." in text else []
    if not commas:
        return "." if points else None
    if all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell) for cell in commas) and separator != ";" and not points:
        raise InvalidData(
            f"The comma in {shown(commas[0])} may mark decimals or thousands. Give `decimal`, "
            "or save the numbers without marks for thousands."
        )
    # Where both occur, the points may mark thousands. Either way the other cells will be refused.
    return "," if separator == ";" or len(commas) > len(points) else "."
