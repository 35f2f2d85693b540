"""Columns that say which row it is and nothing about it, as their names and first cells show."""

import re

from hypnic.data.readers.source import Source
from hypnic.data.spelling import MISSING_NUMBERS, is_id_name

SAMPLE_ROWS = 1000
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|#|level_0|row[ _.]?(names?|number)", re.IGNORECASE)
_POSSIBLE_ID_NAME = re.compile(
    r"index|[a-z]id|seqn|.*[ _.](no|nr|number|key)|(patient|subject|sample|customer|user|record|participant)(id|no)?",
    re.IGNORECASE,
)
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")


def find_indexes(source: Source) -> set[int]:
    """Return the columns that a program added to number the rows."""
    names = enumerate(source.names or ())
    return {column for column, name in names if column in source.index or _INDEX_NAME.fullmatch(name)}


def find_ids(source: Source) -> set[int]:
    """Return the columns that are named as ids are, unless their first cells show that they are not."""
    names = source.names or ()
    candidates = [
        column
        for column, name in enumerate(names)
        if column not in source.unusable and (is_id_name(name) or _POSSIBLE_ID_NAME.fullmatch(name))
    ]
    batch = next(source.batches(candidates, candidates), None) if candidates else None
    if not batch:
        return set()
    ids = set()
    for column, array in zip(candidates, batch.cells, strict=True):
        texts = [str(cell).strip() for cell in array[:SAMPLE_ROWS].tolist()]
        if _is_id(names[column], [text for text in texts if text.lower() not in MISSING_NUMBERS]):
            ids.add(column)
    return ids


def _is_id(name: str, cells: list[str]) -> bool:
    if name.lower() == "id":
        return True
    if any(map(_FRACTION.fullmatch, cells)):
        return False
    if is_id_name(name):
        is_flag = len(cells) >= 10 and set(cells) <= {"0", "1", "False", "True"}  # such as has_id
        return not is_flag
    return len(set(cells)) == len(cells) > 2  # the name is only a hint, so no value may repeat
