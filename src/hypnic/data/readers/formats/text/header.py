"""Where a text file's table starts, and whether it has a header. Where that is not plain, the file is refused."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hypnic.data.limits import check_columns
from hypnic.data.readers.formats.text.dialect import as_python, is_figure, is_word, usual_width
from hypnic.data.readers.source import Wishes
from hypnic.data.spelling import LABEL_NAMES, is_id_name, listed, unescaped
from hypnic.errors import InvalidData

_LONG_COUNT = 10  # from this width on, data does not count 0, 1, 2, ... by chance

Row = list[str]


class Outline(NamedTuple):
    width: int
    names: tuple[str, ...] | None
    first_line: int  # of the table, with its header
    first_row: int  # the line of the first row of data
    sample: list[set[str]]  # each column's cells in the first rows

    def text_columns(self) -> set[int]:
        return {column for column, cells in enumerate(self.sample) if any(map(is_word, cells))}

    def padded_columns(self) -> set[int]:
        """Those with codes such as 007; but if most are written so, they are numbers of a fixed width."""
        found = {
            at
            for at, cells in enumerate(self.sample)
            if any(cell[:1] == "0" and cell[1:].isdecimal() for cell in cells)
        }
        return found if len(found) <= max(1, self.width / 2) else set()


def find_outline(head: list[tuple[int, Row]], separator: str, wishes: Wishes) -> Outline:
    lines, rows = [line for line, _ in head], [row for _, row in head]
    width, _ = usual_width(rows)
    check_columns(width)
    comments, at = _openings(head, width, separator) if wishes.options.skip_lines is None else (0, 0)
    below = [row for row in rows[at + 1 :] if len(row) == width]
    names, header = _widened(_unmarked(rows[at]) if at < comments else rows[at], below, width), wishes.options.header
    if wishes.options.skip_lines is None and header is not False and below and _looks_like_names(below[0], below[1:]):
        raise InvalidData(
            f"Line {lines[at + 1]} ({listed(below[0], 5)}) looks like a header, with a title above it. "
            f"Give `skip_lines` as {lines[at + 1] - 1} if it is, or as {lines[at] - 1} if it is not."
        )
    if header is None:
        header = len(names) == width and _is_header(names, below, lines[at], wishes)
    if not header:
        return Outline(width, None, lines[comments], lines[comments], _sample(rows[comments:], width))
    if len(names) != width:
        raise InvalidData(
            f"The header on line {lines[at]} has {len(names):,} names, and the rows have {width:,} columns."
        )
    if at + 1 == len(rows):
        raise InvalidData(f"The file has no rows, only the header {listed(names)}. Add rows under it.")
    return Outline(width, tuple(names), lines[at], lines[at + 1], _sample(below, width))


def _openings(head: list[tuple[int, Row]], width: int, separator: str) -> tuple[int, int]:
    """The first row that is no comment, and the row that may be the header."""
    rows = [row for _, row in head]
    start = next((at for at, row in enumerate(rows) if not _is_comment(row, width, separator)), 0)
    whole = [row for row in rows if len(row) == width]
    half = np.array([list(map(bool, row)) for row in whole]).any(0).sum() / 2  # of the columns that are in use
    later = {cell for row in rows[start + 1 :] for cell in row}
    names_follow = sum(is_word(cell) and cell not in later for cell in rows[start]) > half
    if start and len(_unmarked(rows[start - 1])) == width and not names_follow:
        return start, start - 1
    for at, row in enumerate(rows[start:], start):  # a title fills few columns
        if sum(map(bool, row)) + (not row[0]) > half and len(_widened(row, whole, width)) == width:
            return start, at + _is_title(head[at:], width)
    return start, start


def _is_title(head: list[tuple[int, Row]], width: int) -> bool:
    """Whether a first row that happens to fill the columns stands apart, above a row of names."""
    if len(head) < 5 or head[1][0] == head[0][0] + 1 or head[4][0] != head[1][0] + 3 or len(head[1][1]) != width:
        return False
    below = {cell for _, row in head[2:] for cell in row}
    return width <= 3 and all(is_word(cell) and cell not in below for cell in head[1][1])


def _is_comment(row: Row, width: int, separator: str) -> bool:
    """Unlike a header such as #,name or #CHROM,POS."""
    return row[0].startswith("#") and (len(row) != width or (row[0] + separator).startswith(("# ", "##")))


def _unmarked(row: Row) -> Row:
    """np.savetxt writes a header as a comment."""
    return row[1:] if row[0] == "#" else [row[0].removeprefix("# "), *row[1:]]


def _widened(names: Row, below: list[Row], width: int) -> Row:
    """R gives its row names no place in the header, and some programs end only their rows with a separator."""
    if len(names) != width - 1 or len(below) < 2 or not all(map(is_word, names)):
        return names
    if not any(row[-1] for row in below):
        return [*names, ""]
    firsts = [row[0] for row in below]
    is_index = len(set(firsts)) == len(firsts) and (all(map(is_word, firsts)) or all(map(str.isdecimal, firsts)))
    return ["", *names] if is_index and width > 2 else names


def _sample(rows: list[Row], width: int) -> list[set[str]]:
    return [set(cells) for cells in zip(*(row for row in rows if len(row) == width), strict=True)]


def _looks_like_names(first: Row, below: list[Row]) -> bool:
    """Whether a row's words stand nowhere below, in columns whose other words do recur."""
    columns = _sample(below, len(first))
    recur = len(below) >= 10 and len(first) > 1 and all(len(cells) <= len(below) / 3 for cells in columns)
    return recur and all(is_word(cell) and cell not in cells for cell, cells in zip(first, columns, strict=True))


def _is_header(first: Row, below: list[Row], line: int, wishes: Wishes) -> bool:
    if wishes.model_names and set(map(str.casefold, wishes.model_names)) <= {
        unescaped(cell).casefold() for cell in first
    }:
        return True
    if below.count(first) <= len(below) / 10:  # a header comes again where files were joined
        below = [row for row in below if row != first]
    columns = _sample(below, len(first)) or [set() for _ in first]
    words = [column for column, cell in enumerate(first) if is_word(cell)]
    new = [column for column in words if first[column] not in columns[column]]
    over_numbers = [at for at in new if any(map(is_figure, columns[at])) and not any(map(is_word, columns[at]))]
    options = wishes.options
    asked = {options.label_column, options.weight_column, *",".join(options.columns + options.drop).split(",")}
    if any(first[at] in asked or first[at].lower() in LABEL_NAMES for at in new):
        return True
    if any(is_id_name(first[at]) and not any(map(is_id_name, columns[at])) for at in new):  # id_1 may be one
        return True
    figures = [column for column, cell in enumerate(first) if is_figure(cell)]
    if over_numbers and not figures:
        return True
    if first == ["0"] and len(below) > 2 and not wishes.one_column and all("." in cell for cell in columns[0]):
        verdict = None  # as pandas heads a Series
    elif figures:
        verdict = _numbers_as_names(first, below, figures, among_names=bool(new) and new == words)
        verdict = None if over_numbers and not verdict else verdict
    elif any(at not in words and (at or cell) and any(map(is_figure, columns[at])) for at, cell in enumerate(first)):
        verdict = False  # it has a missing number
    elif wishes.model_names is not None or wishes.one_column:  # there may be too few rows for words to recur
        verdict = len(first) > 1 and not first[0] and bool(new)
    else:
        recurring = len(words) - len(new)
        verdict = bool(words) if not recurring else False if recurring >= len(words) / 2 else None
    if verdict is None:
        raise InvalidData(
            f"Line {line} ({listed(first, 5)}) could be a header or a row of data. "
            "Give `header` as true or false, or correct the line."
        )
    return verdict


def _numbers_as_names(first: Row, below: list[Row], figures: list[int], *, among_names: bool) -> bool | None:
    """Whether a line's numbers name its columns, as pandas' 0, 1, 2 do, or years. None if that cannot be told."""
    cells, rows = [first[at] for at in figures], [[row[at] for at in figures] for row in below]
    known = [row for row in rows if all(map(is_figure, row))]
    written = [[float(as_python(cell)) for cell in row] for row in [cells, *known]]
    numbers, *others = np.clip(written, -1e300, 1e300)
    if not first[0] and _counts(cells, "0") and len(cells) == len(first) - 1:  # with pandas' index
        index = [row[0] for row in below]
        if len(cells) > 2 or _counts(index, "0") or len(set(index)) == len(index) > 2:
            return True
    apart = False
    if len(others) >= 10:
        low, high = np.min(others, 0), np.max(others, 0)
        apart = ((numbers > 3 * high - 2 * low) | (numbers < 3 * low - 2 * high))[low < high].sum() > len(cells) / 2
    if len(cells) < 2 or not all(a < b for a, b in pairwise(numbers)):
        return None if apart and (among_names or len(cells) > 1) else False
    if len(others) >= 3 and numbers[0] >= 100 and _counts(cells, cells[0]) and not _counts(rows[0], rows[0][0]):
        return None
    fractions = len(others) > 1 and (numbers % 1 == 0).all() and (np.array(others) % 1 != 0).mean() > 0.5
    if _counts(cells, "0") or (_counts(cells, "1") and len(cells) >= _LONG_COUNT):
        if len(cells) == 2:
            return False if np.isin(others, (0, 1)).all() else None
        plain = fractions or (len(cells) >= _LONG_COUNT and not (rows and _counts(rows[0], rows[0][0])))
        return True if plain else None
    rising = len(others) < 3 or np.mean([(np.diff(row) > 0).all() for row in others]) > 0.5
    return None if apart or (not rising and (fractions or len(cells) >= _LONG_COUNT)) else False


def _counts(cells: list[str], start: str) -> bool:
    """Whether these are whole numbers, each one more than the last."""
    if not (cells and start.isdecimal() and len(start) < 19):
        return False
    return all(cell == str(number) for number, cell in enumerate(cells, int(start)))
