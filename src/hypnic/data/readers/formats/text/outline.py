"""Finding where a text file's table starts, below any comments and title."""

from typing import NamedTuple

import numpy as np

from hypnic.data.limits import check_columns
from hypnic.data.notation.days import is_compact
from hypnic.data.readers.formats.text.dialect import is_word, usual_width
from hypnic.data.readers.formats.text.header import column_values, is_header, looks_like_names
from hypnic.data.readers.formats.text.lines import Row
from hypnic.data.readers.source import ReadOptions
from hypnic.data.spelling import listed, unescaped
from hypnic.errors import InvalidData


class Outline(NamedTuple):
    width: int
    names: tuple[str, ...] | None
    first_line: int  # of the table, with its header
    first_data_line: int
    sample: list[set[str]]  # each column's values in the first rows

    def text_columns(self) -> set[int]:
        columns = enumerate(self.sample)
        return {column for column, cells in columns if any(is_word(cell) or is_compact(cell) for cell in cells)}

    def padded_columns(self) -> set[int]:
        """Return the columns of codes such as 007. If most are written so, they are numbers of a fixed width."""
        padded = {column for column, cells in enumerate(self.sample) if any(map(_has_leading_zero, cells))}
        return padded if len(padded) <= max(1, self.width / 2) else set()


def find_outline(head: list[tuple[int, Row]], separator: str, options: ReadOptions) -> Outline:
    """Judge a file by its first rows, each with its line number. Where it is ambiguous, refuse it."""
    lines = [line for line, _ in head]
    rows = [row for _, row in head]
    width, _ = usual_width(rows)
    check_columns(width)

    # Positions in `rows`: the first that is no comment, and the one that may be the header.
    start = 0
    candidate = 0
    if options.skip_lines is None:
        start = next((index for index, row in enumerate(rows) if not _is_comment(row, width, separator)), 0)
        candidate = _find_candidate(lines, rows, start, width)

    below = [row for row in rows[candidate + 1 :] if len(row) == width]
    names = _uncommented(rows[candidate]) if candidate < start else rows[candidate]
    names = _widened(names, below, width)
    may_have_title = options.skip_lines is None and options.header is not False
    if may_have_title and below and looks_like_names(below[0], below[1:]):
        raise InvalidData(
            f"Line {lines[candidate + 1]} ({listed(below[0], 5)}) looks like a header, with a title above it. "
            f"Give `skip_lines` as {lines[candidate + 1] - 1} if it is, or as {lines[candidate] - 1} if it is not."
        )

    has_header = options.header
    if has_header is None:
        has_header = len(names) == width and is_header(names, below, options)
    if has_header is None:
        raise InvalidData(
            f"Line {lines[candidate]} ({listed(names, 5)}) could be a header or a row of data. "
            "Give `header` as true or false, or correct the line."
        )
    if not has_header:
        return Outline(width, None, lines[start], lines[start], column_values(rows[start:], width))
    if len(names) != width:
        raise InvalidData(
            f"The header on line {lines[candidate]} has {len(names):,} names, and the rows have {width:,} columns."
        )
    if candidate + 1 == len(rows):
        raise InvalidData(f"The file has no rows, only the header {listed(names)}. Add rows under it.")
    names = list(map(unescaped, names))
    return Outline(width, tuple(names), lines[candidate], lines[candidate + 1], column_values(below, width))


def _find_candidate(lines: list[int], rows: list[Row], start: int, width: int) -> int:
    """Return which row may be the header: the last comment, or the first row below any title."""
    full_rows = [row for row in rows if len(row) == width]
    columns_in_use = np.array([list(map(bool, row)) for row in full_rows]).any(0).sum()

    later_cells = {cell for row in rows[start + 1 :] for cell in row}
    new_words = sum(is_word(cell) and cell not in later_cells for cell in rows[start])
    if start and len(_uncommented(rows[start - 1])) == width and new_words <= columns_in_use / 2:
        return start - 1

    for index, row in enumerate(rows[start:], start):
        filled = sum(map(bool, row[1:])) + 1  # the first cell always counts, since an index has no name
        if filled > columns_in_use / 2 and len(_widened(row, full_rows, width)) == width:  # a title fills few columns
            return index + 1 if _is_full_title(lines[index:], rows[index:], width) else index
    return start


def _is_full_title(lines: list[int], rows: list[Row], width: int) -> bool:
    """Return whether the first row is a title that happens to fill a narrow table: a blank line and names follow it."""
    if len(rows) < 5 or width > 3 or len(rows[1]) != width:
        return False
    stands_apart = lines[1] != lines[0] + 1 and lines[4] == lines[1] + 3
    later_cells = {cell for row in rows[2:] for cell in row}
    return stands_apart and all(is_word(cell) and cell not in later_cells for cell in rows[1])


def _is_comment(row: Row, width: int, separator: str) -> bool:
    """Return whether a row is a comment, and not a header such as `#,name` or `#CHROM,POS`."""
    return row[0].startswith("#") and (len(row) != width or (row[0] + separator).startswith(("# ", "##")))


def _uncommented(row: Row) -> Row:
    """Remove a row's comment mark. np.savetxt writes a header as a comment."""
    return row[1:] if row[0] == "#" else [row[0].removeprefix("# "), *row[1:]]


def _widened(names: Row, below: list[Row], width: int) -> Row:
    """Add the empty name that a header lacks, if it is one short for a known reason."""
    if len(names) != width - 1 or len(below) < 2 or not all(map(is_word, names)):
        return names
    if not any(row[-1] for row in below):  # some programs end their rows with a separator, but not their header
        return [*names, ""]
    # R gives its row names no place in the header.
    firsts = [row[0] for row in below]
    is_index = len(set(firsts)) == len(firsts) and (all(map(is_word, firsts)) or all(map(str.isdecimal, firsts)))
    return ["", *names] if is_index and width > 2 else names


def _has_leading_zero(cell: str) -> bool:
    return cell.startswith("0") and cell[1:].isdecimal()
