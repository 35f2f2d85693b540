"""Columns that are not worth learning, as only their whole contents show."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from hypnic.data.limits import MAX_CATEGORIES, MAX_WORD_LENGTH
from hypnic.data.readers.parsing.vocabulary import Vocabulary
from hypnic.data.readers.selection.roles import Roles
from hypnic.data.readers.source import Source
from hypnic.data.readers.spool import Spool
from hypnic.data.spelling import shown
from hypnic.data.table import blocks
from hypnic.errors import OverLimit

MAX_DEFAULT_CATEGORIES = 200  # each is a unit, so a column with more is learned only on request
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
        reasons[0] = "It numbers the rows."
    return reasons


def _why_not_categories(source: Source, roles: Roles, column: int, vocabulary: Vocabulary) -> str | None:
    distinct = len(vocabulary)
    rows = vocabulary.counts.sum()
    # A kind that is given for all columns does not make ids worth learning.
    has_usable_kind = column in roles.kinds and distinct < rows and not vocabulary.too_many
    if column in roles.asked_for or has_usable_kind:
        if vocabulary.too_many or distinct > MAX_CATEGORIES:
            raise OverLimit(
                f"The column {shown(source.key(column))} has more than the limit of {MAX_CATEGORIES:,} categories, "
                f"or one of more than {MAX_WORD_LENGTH:,} characters. Merge the rare ones, or leave it out."
            )
        return None
    if vocabulary.too_many or distinct > max(FEW_VALUES, rows / 2):
        return "Its text differs in too many rows, as that of ids, names and dates does."
    if distinct > MAX_DEFAULT_CATEGORIES:
        return f"It has {distinct} different values. To learn more than {MAX_DEFAULT_CATEGORIES}, name it in `kinds`."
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
