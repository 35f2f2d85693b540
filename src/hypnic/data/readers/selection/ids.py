"""Columns that say which row it is and nothing about it, as their names and first cells show."""

import re

from hypnic.data.readers.source import Source
from hypnic.data.spelling import MISSING_NUMBERS, is_id_name

_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|#|level_0|row[ _.]?(names?|number)", re.IGNORECASE)
# These are ids only if no value occurs twice.
_MAYBE = re.compile(
    r"index|[a-z]id|seqn|.*[ _.](no|nr|number|key)|(patient|subject|sample|customer|user|record|participant)(id|no)?",
    re.IGNORECASE,
)
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")


def find_ids(source: Source) -> dict[int, str]:
    """With the reason."""
    names = dict(enumerate(source.names or ()))
    found = {at: "It is an index." for at, name in names.items() if at in source.index or _INDEX.fullmatch(name)}
    suspects = [at for at, name in names.items() if is_id_name(name) or _MAYBE.fullmatch(name)]
    suspects = [at for at in suspects if at not in source.unusable and at not in found]
    if not suspects or not (batch := next(source.batches(suspects, suspects), None)):
        return found
    for column, array in zip(suspects, batch.cells, strict=True):
        cells = [text for cell in array[:1000].tolist() if (text := str(cell).strip()).lower() not in MISSING_NUMBERS]
        if names[column].lower() == "id":
            is_id = True
        elif any(map(_FRACTION.fullmatch, cells)):
            is_id = False
        elif is_id_name(names[column]):
            is_id = len(cells) < 10 or not set(cells) <= {"0", "1", "False", "True"}  # as has_id holds
        else:
            is_id = len(set(cells)) == len(cells) > 2
        found |= {column: "It is named as an id."} if is_id else {}
    return found
