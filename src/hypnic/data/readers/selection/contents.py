"""What only a whole column shows: whether it is worth learning, and what its categories are."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.columns.kinds import KINDS
from hypnic.data.limits import MAX_CATEGORIES, MAX_COLUMNS, MAX_WORD_LENGTH, check_columns
from hypnic.data.readers.parsing.vocabulary import Words
from hypnic.data.readers.selection.roles import Roles
from hypnic.data.readers.source import Source
from hypnic.data.readers.spool import Spool, compact
from hypnic.data.spelling import listed, name_in_model, numbers_if_lossless, shown
from hypnic.data.table import Table, blocks
from hypnic.errors import InvalidData, OverLimit
from hypnic.schemas.datasets import LeftOut

USUAL_CATEGORIES = 200  # each is a unit, so a column with more is learned only on request
FEW = 10  # so few different values say nothing of whether a column is an id
_LISTED = 100


def settle(values: Spool, filled: NDArray[np.bool_], words: Mapping[int, Words], source: Source, roles: Roles) -> Table:
    """`values` has the columns `roles.data`, and `filled` says which have any value. The reading gets the reasons."""
    left_out = dict(roles.left_out)
    for at, column in enumerate(roles.data):
        if not filled[at]:
            left_out[column] = "It is empty."
        elif column in words and (reason := _unfit(words[column], source, column, roles)):
            left_out[column] = reason
    first = roles.data[0]
    is_table = source.names or not source.typed
    if is_table and first == 0 and not (first in words or first in roles.asked_for) and _numbers_the_rows(values):
        left_out[first] = "It numbers the rows."
    reasons = [LeftOut(column=source.key(column), reason=left_out[column]) for column in sorted(left_out)[:_LISTED]]
    source.reading.left_out = reasons
    if not (kept := [at for at, column in enumerate(roles.data) if column not in left_out]):
        raise nothing_to_learn(source, left_out)
    check_columns(len(kept), MAX_COLUMNS)

    columns = [roles.data[at] for at in kept]
    kinds = {at: roles.kinds[column] for at, column in enumerate(columns) if column in roles.kinds}
    spellings, recodings = dict[int, tuple[str, ...]](), {}
    for at, column in enumerate(columns):
        if source.alphabet:
            spellings[at] = source.alphabet
            kinds.setdefault(at, "categorical")
        elif column in words:
            recodings[at], categories = _categories(words[column], source, column)
            spellings |= {at: categories} if categories else {}
        if at in spellings and at in kinds and not KINDS[kinds[at]].takes_text:
            raise InvalidData(f"The column {shown(source.key(column))} holds text, so it cannot be {kinds[at]}.")
    if recodings or len(kept) < len(roles.data):
        values = Spool.of(_rewritten(values, kept, recodings))
    del source.reading.notes[FEW:]
    others = sorted(set(range(source.width)) - set(columns))
    return Table(
        values,
        (len(kept),) if others else source.row_shape,
        source.names and tuple(name_in_model(source.names[column], column) for column in columns),
        words=spellings,
        kinds=kinds,
        other_columns=tuple(map(source.key, others)),
    )


def nothing_to_learn(source: Source, left_out: Mapping[int, str]) -> InvalidData:
    reasons = "".join(f" {shown(source.key(column))}: {reason}" for column, reason in list(left_out.items())[:5])
    return InvalidData(f"The file has no columns to learn, only labels, weights or columns that are left out.{reasons}")


def _unfit(words: Words, source: Source, column: int, roles: Roles) -> str | None:
    count, rows = len(words), words.counts.sum()
    if column in roles.asked_for or (column in roles.kinds and count < rows and not words.too_many):
        if words.too_many or count > MAX_CATEGORIES:
            raise OverLimit(
                f"The column {shown(source.key(column))} has more than the limit of {MAX_CATEGORIES:,} categories, "
                f"or one of more than {MAX_WORD_LENGTH:,} characters. Merge the rare ones, or leave it out."
            )
        return None
    if words.too_many or count > max(FEW, rows / 2):
        return "Its text differs in too many rows, as that of ids, names and dates does."
    if count > USUAL_CATEGORIES:
        return f"It has {count} different values. To learn more than {USUAL_CATEGORIES}, name it in `kinds`."
    if count == 1 and not source.names:
        return f"Every row has the same text, {shown(words.values[0])}."
    if count == rows > 2 and column == 0 and len(roles.data) > 1:
        return "Its text names the rows."
    return None


def _numbers_the_rows(values: Spool) -> bool:
    """Whether the first column holds a run of whole numbers, each once, that are not years."""
    rows, low, high = values.shape[0], np.inf, -np.inf
    for block in blocks(values):
        column = block[:, 0]
        # float32 cannot tell larger ones apart.
        if (column % 1 != 0).any() or len(np.unique(small := column[column < 2**24])) < len(small):
            return False
        low, high = min(low, float(column.min())), max(high, float(column.max()))
    is_run = abs(high - low + 1 - rows) <= high // 2**23 and rows >= (FEW if low <= 1 else 100)
    return values.shape[1] > 1 and is_run and not 1500 < low < high < 2200


def _categories(words: Words, source: Source, column: int) -> tuple[NDArray[np.float32], tuple[str, ...]]:
    """What each code is stored as, and the words; none if they are all numbers, which are stored as they are."""
    found = words.in_one_case()
    if merged := [word for word, usual in zip(words.values, found, strict=True) if word != usual]:
        note = f"In column {shown(source.key(column))}, these were read in their usual letter case: {listed(merged)}."
        source.reading.notes.append(note)
    if words.has_na and all(len(word) == 2 and word.isupper() for word in found):
        source.reading.notes.append(
            f"NA in column {shown(source.key(column))} is missing. If it is a code, give `missing`."
        )
    numbers = found if source.typed else numbers_if_lossless(found)
    if not isinstance(numbers[0], str) and all(float(str(np.float32(number))) == number for number in numbers):
        return np.array(numbers, np.float32), ()
    categories = sorted(set(found), key=lambda word: (word.casefold(), word))  # so no is off and yes is on
    positions = {word: position for position, word in enumerate(categories)}
    return np.array([positions[word] for word in found], np.float32), tuple(categories)


def _rewritten(values: Spool, kept: list[int], recodings: Mapping[int, NDArray[np.float32]]) -> Iterator[NDArray[Any]]:
    # All the columns' tables stand in one, each after a NaN for its missing cells.
    tables = [np.append(np.float32("nan"), table) for table in recodings.values()]
    starts, columns = np.cumsum([0, *map(len, tables)])[:-1], list(recodings)
    joined = np.concatenate([*tables, np.zeros(0, np.float32)])
    for block in blocks(values):
        block = block.take(kept, axis=1).astype(np.float32)
        block[:, columns] = joined[np.nan_to_num(block[:, columns] + 1).astype(np.intp) + starts]
        yield compact(block)
