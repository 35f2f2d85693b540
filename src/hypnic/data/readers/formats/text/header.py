"""Judging whether a table's first row is a header, from how it differs from the rows below it."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hypnic.data.notation.amounts import split_amount
from hypnic.data.notation.dates import is_date, split_date
from hypnic.data.readers.formats.text.dialect import is_numeric, is_word, with_decimal_point
from hypnic.data.readers.formats.text.lines import Row
from hypnic.data.readers.source import ReadOptions
from hypnic.data.spelling import LABEL_NAMES, is_id_name, plain

LONG_COUNT = 10  # from this width on, data does not count 0, 1, 2, ... by chance
ENOUGH_ROWS = 10  # to show which values are usual in a column


def column_values(rows: list[Row], width: int) -> list[set[str]]:
    """Return the different cells of each column, in the rows that have this width."""
    return [set(cells) for cells in zip(*(row for row in rows if len(row) == width), strict=True)]


def looks_like_names(first: Row, below: list[Row]) -> bool:
    """Return whether a row's words stand nowhere below, in columns whose other values do recur."""
    if len(below) < ENOUGH_ROWS or len(first) < 2:
        return False
    columns = zip(first, column_values(below, len(first)), strict=True)
    return all(len(values) <= len(below) / 3 and is_word(cell) and cell not in values for cell, values in columns)


def is_header(first: Row, below: list[Row], options: ReadOptions) -> bool | None:
    """Return whether the first row is a header, or None if that cannot be told."""
    if _has_model_names(first, options):
        return True
    if below.count(first) <= len(below) / 10:  # a header comes again where files were joined
        below = [row for row in below if row != first]
    values = column_values(below, len(first)) or [set() for _ in first]

    # Columns, by what the first row has in them.
    numbers = [column for column, cell in enumerate(first) if is_numeric(cell)]
    words = [column for column, cell in enumerate(first) if is_word(cell)]
    new_words = [column for column in words if first[column] not in values[column]]

    asked_for = {options.label_column, options.weight_column, *",".join(options.columns + options.drop).split(",")}
    if any(_is_known_name(first[column], values[column], asked_for) for column in new_words):
        return True
    if any(_is_written_like(first[column], values[column]) for column in new_words):
        return False
    word_above_numbers = any(_are_numbers(values[column]) for column in new_words)
    if word_above_numbers and not numbers:
        return True
    if first == ["0"] and len(below) > 2 and not options.one_column and all("." in cell for cell in values[0]):
        return None  # pandas heads a Series so
    if numbers:
        verdict = _are_numeric_names(first, below, numbers, among_names=bool(new_words) and new_words == words)
        number_above_amounts = any(_are_amounts(values[column]) for column in numbers)
        return None if (word_above_numbers or number_above_amounts) and not verdict else verdict

    for column, cell in enumerate(first):
        is_unnamed_index = column == 0 and not cell
        if column not in words and not is_unnamed_index and any(map(is_numeric, values[column])):
            return False  # the row has a missing number
    if options.for_model or options.one_column:  # there may be too few rows for words to recur
        return len(first) > 1 and not first[0] and bool(new_words)
    recurring = len(words) - len(new_words)
    if not recurring:
        return bool(words)
    return False if recurring >= len(words) / 2 else None


def _has_model_names(row: Row, options: ReadOptions) -> bool:
    if not options.model_names:
        return False
    return {plain(name).casefold() for name in options.model_names} <= {plain(cell).casefold() for cell in row}


def _is_known_name(word: str, values: set[str], asked_for: set[str | None]) -> bool:
    if word in asked_for or word.lower() in LABEL_NAMES:
        return True
    return is_id_name(word) and not any(map(is_id_name, values))  # id_1 above id_2 is a value


def _unit_of(cell: str) -> tuple[str, str] | str | None:
    """Return what a cell measures, if it is a date or an amount."""
    if not any(map(str.isdigit, cell)):
        return None
    if is_date(split_date(cell)):
        return "date"
    amount = split_amount(cell)
    return amount.unit if amount else None


def _is_written_like(cell: str, values: set[str]) -> bool:
    """Return whether a cell is a date above dates, or an amount above amounts of its unit."""
    unit = _unit_of(cell)
    return unit is not None and unit in map(_unit_of, values)


def _are_amounts(values: set[str]) -> bool:
    return not any(map(is_numeric, values)) and any(map(_unit_of, values))


def _are_numbers(values: set[str]) -> bool:
    return any(map(is_numeric, values)) and not any(map(is_word, values))


def _are_numeric_names(first: Row, below: list[Row], columns: list[int], *, among_names: bool) -> bool | None:
    """Return whether a row's numbers name these columns, as years or pandas' 0, 1, 2 do. None if in doubt."""
    cells = [first[column] for column in columns]
    if _heads_a_pandas_index(first, cells, below):
        return True

    rows = [[row[column] for column in columns] for row in below]
    complete_rows = [row for row in rows if all(map(is_numeric, row))]
    parsed = [[float(with_decimal_point(cell)) for cell in row] for row in [cells, *complete_rows]]
    matrix = np.clip(parsed, -1e300, 1e300)
    numbers = matrix[0]  # [columns]
    others = matrix[1:]  # [rows, columns]

    stands_out = _stands_out(numbers, others)
    is_rising = len(cells) > 1 and all(left < right for left, right in pairwise(numbers))
    if not is_rising:
        return None if stands_out and (among_names or len(cells) > 1) else False

    next_row_counts = bool(rows) and _counts_up(rows[0], rows[0][0])
    if len(others) >= 3 and numbers[0] >= 100 and _counts_up(cells, cells[0]) and not next_row_counts:
        return None  # years, or wavelengths
    is_long = len(cells) >= LONG_COUNT
    whole_above_fractions = len(others) > 1 and (numbers % 1 == 0).all() and (others % 1 != 0).mean() > 0.5
    if _counts_up(cells, "0") or (is_long and _counts_up(cells, "1")):
        if len(cells) == 2:  # 0,1 is data among other rows of 0 and 1
            return False if np.isin(others, (0, 1)).all() else None
        return True if whole_above_fractions or (is_long and not next_row_counts) else None

    others_rise = len(others) < 3 or (np.diff(others) > 0).all(1).mean() > 0.5
    rises_alone = not others_rise and (whole_above_fractions or is_long)
    return None if stands_out or rises_alone else False


def _heads_a_pandas_index(first: Row, numeric_cells: list[str], below: list[Row]) -> bool:
    """Return whether the row is `,0,1,2`, as pandas writes a frame with an index and no names."""
    if first[0] or len(numeric_cells) != len(first) - 1 or not _counts_up(numeric_cells, "0"):
        return False
    index = [row[0] for row in below]
    return len(numeric_cells) > 2 or _counts_up(index, "0") or len(set(index)) == len(index) > 2


def _stands_out(numbers: NDArray[np.float64], others: NDArray[np.float64]) -> bool:
    """Return whether most of a row's numbers lie outside their columns' ranges, by more than twice the range."""
    if len(others) < ENOUGH_ROWS:
        return False
    low = others.min(0)
    high = others.max(0)
    is_far = (numbers > 3 * high - 2 * low) | (numbers < 3 * low - 2 * high)
    return bool(is_far[low < high].sum() > len(numbers) / 2)


def _counts_up(cells: list[str], start: str) -> bool:
    """Return whether the cells are the whole numbers from `start` on."""
    if not (cells and start.isdecimal() and len(start) < 19):
        return False
    return all(cell == str(number) for number, cell in enumerate(cells, int(start)))
