"""Columns that are not worth learning, as only their whole contents show."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from hypnic.data.limits import MAX_CATEGORIES, MAX_WORD_LENGTH
from hypnic.data.readers.parsing.categories import MAX_DEFAULT_CATEGORIES, common_words
from hypnic.data.readers.parsing.vocabulary import Vocabulary
from hypnic.data.readers.selection.roles import Roles
from hypnic.data.readers.source import Source
from hypnic.data.readers.spool import Spool
from hypnic.data.spelling import listed, shown
from hypnic.data.table import blocks
from hypnic.errors import InvalidData, OverLimit

MIN_COMMON_SHARE = 0.1  # of the rows, that a column's common values must hold for the rest to be pooled
NUMBERS_THE_ROWS = "It numbers the rows."
DIFFERS_TOO_OFTEN = "Its text differs in too many rows, as that of ids and names does."
FEW_VALUES = 10  # so few different values say nothing of whether a column is an id


def unlearnable(
    source: Source, roles: Roles, values: Spool, has_values: NDArray[np.bool_], vocabularies: Mapping[int, Vocabulary]
) -> dict[int, str]:
    """Return the columns to leave out, with the reasons. `values` and `has_values` are of the columns `roles.data`."""
    reasons = {}
    for index, column in enumerate(roles.data):
        if not has_values[index]:
            reasons[column] = "It is empty."
        elif column in vocabularies:
            reason = _why_not_categories(source, roles, column, vocabularies[column])
            if reason:
                reasons[column] = reason
    is_table = source.names or not source.typed  # a bare array has no index
    may_be_index = is_table and roles.data[0] == 0 and 0 not in vocabularies and 0 not in roles.asked_for
    if may_be_index and _numbers_the_rows(values):
        reasons[0] = NUMBERS_THE_ROWS
    return reasons


def check_most_are_learned(source: Source, roles: Roles, left_out: Mapping[int, str]) -> None:
    """Refuse a file whose meaning is in the columns that are left out. An empty column or an index is no loss."""
    differing = [column for column, reason in left_out.items() if reason == DIFFERS_TOO_OFTEN]
    lost = sorted({*roles.ids, *differing})
    used = source.width - len(left_out)
    is_long_form = len(roles.ids) >= max(2, used)  # such as user_id, item_id, rating and time
    if len(lost) > used or is_long_form:
        names = listed([source.key(column) for column in lost])
        raise InvalidData(
            f"Too little of the file is left to learn: {names} hold ids or names, and only {used} of its columns "
            "would be used. If each row is one rating or purchase, reshape the table to a row for each user and a "
            "column for each item. To learn just the rest, give these in `drop`; to learn one of them, name it in "
            "`kinds`."
        )


def category_limit(roles: Roles, column: int, vocabulary: Vocabulary) -> int:
    """Return how many different values a column of text may have before its rare ones are pooled."""
    if _is_wanted(roles, column, vocabulary):
        return MAX_CATEGORIES
    return min(MAX_DEFAULT_CATEGORIES, max(FEW_VALUES, int(vocabulary.counts.sum()) // 2))


def _is_wanted(roles: Roles, column: int, vocabulary: Vocabulary) -> bool:
    # A kind that is given for all columns does not make ids worth learning.
    has_usable_kind = column in roles.kinds and len(vocabulary) < vocabulary.counts.sum() and not vocabulary.too_many
    return column in roles.asked_for or bool(has_usable_kind)


def _why_not_categories(source: Source, roles: Roles, column: int, vocabulary: Vocabulary) -> str | None:
    distinct = len(vocabulary)
    rows = vocabulary.counts.sum()
    limit = category_limit(roles, column, vocabulary)
    differs_too_often = vocabulary.too_many
    if distinct > limit:
        common = common_words(vocabulary.in_usual_case(), vocabulary.counts, limit)
        differs_too_often |= sum(common.values()) < MIN_COMMON_SHARE * rows

    if _is_wanted(roles, column, vocabulary):
        if differs_too_often:
            raise OverLimit(
                f"The column {shown(source.key(column))} has more than the limit of {MAX_CATEGORIES:,} categories and "
                f"few common ones, or one of more than {MAX_WORD_LENGTH:,} characters. Merge them, or leave it out."
            )
        return None
    if differs_too_often:
        return DIFFERS_TOO_OFTEN
    if distinct == 1 and not source.names:
        return f"Every row has the same text, {shown(vocabulary.values[0])}."
    if distinct == rows > 2 and column == 0 and len(roles.data) > 1:
        return "Its text names the rows."
    return None


def _numbers_the_rows(values: Spool) -> bool:
    """Return whether the first column holds consecutive whole numbers, each once, that are not years."""
    rows, width = values.shape
    low = np.inf
    high = -np.inf
    for block in blocks(values):
        column = block[:, 0]
        exact = column[column < 2**24]  # float32 cannot tell larger ones apart
        if (column % 1 != 0).any() or len(np.unique(exact)) < len(exact):
            return False
        low = min(low, float(column.min()))
        high = max(high, float(column.max()))
    are_consecutive = abs(high - low + 1 - rows) <= high // 2**23  # within float32's rounding
    are_enough = rows >= (FEW_VALUES if low <= 1 else 100)
    are_years = 1500 < low < high < 2200
    return width > 1 and are_consecutive and are_enough and not are_years
