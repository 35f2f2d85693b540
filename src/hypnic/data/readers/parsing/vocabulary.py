"""The different values of a column of text or of labels."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hypnic.data.limits import MAX_CATEGORIES, MAX_WORD_LENGTH
from hypnic.data.spelling import BOOLEANS, shown
from hypnic.data.table import Label
from hypnic.errors import InvalidData


class Words:
    """Numbers each value in the order in which they come, until there are too many to be categories."""

    def __init__(self, missing: Collection[str]) -> None:
        self._missing, self._codes = missing, dict[Any, int]()
        self.counts = np.zeros(0, np.int64)
        self.too_many = self.has_na = False

    def __len__(self) -> int:
        return len(self._codes)

    @property
    def values(self) -> list[Any]:
        return list(self._codes)

    def codes(self, column: pa.Array) -> NDArray[np.float32]:
        """NaN for a missing cell."""
        if self.too_many:
            return np.zeros(len(column), np.float32)
        encoded = column.dictionary_encode()
        places = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
        places = places.to_numpy().astype(np.intp) + 1
        used = np.flatnonzero((tally := np.bincount(places))[1:])
        table = np.full(len(tally), np.nan, np.float32)
        for at, value in zip(used, _values(encoded.dictionary.take(used[: 4 * MAX_CATEGORIES])), strict=False):
            self.has_na |= value == "NA" and value in self._missing
            if value == value and value is not None and str(value) not in self._missing:
                table[at + 1] = self._codes.setdefault(value, len(self._codes))
                self.too_many |= len(str(value)) > MAX_WORD_LENGTH
        # One to spare, for the header of a file of labels.
        self.too_many |= len(self._codes) > MAX_CATEGORIES + 1 or len(used) > 4 * MAX_CATEGORIES
        known = ~np.isnan(table)
        counts = np.bincount(table[known].astype(np.intp), tally[known], len(self._codes)).astype(np.int64)
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        return np.zeros(len(column), np.float32) if self.too_many else table[places]

    def in_one_case(self) -> list[str]:
        """Each word as it is most often spelled. In short words such as AA, Aa and aa, the case is the meaning."""
        words, variants = list(map(str, self._codes)), defaultdict(list)
        answers = {word.lower() for word in words} <= BOOLEANS.keys()
        for at in np.argsort(-self.counts, kind="stable"):
            variants[words[at].casefold()].append(words[at])
        usual: dict[str, str] = {}
        for alike in variants.values():
            plain = all(word in (word.lower(), word.upper(), word.title(), word.capitalize()) for word in alike)
            if answers or (plain and len(alike[0]) > 2):
                usual |= dict.fromkeys(alike, alike[0])
        return [usual.get(word, word) for word in words]


def _values(column: pa.Array) -> Sequence[Label | None]:
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        floats = column.to_numpy(zero_copy_only=False)
        numbers = [float(str(value)) for value in floats]  # float32's 0.1 stays 0.1
        return [int(value) if value.is_integer() and abs(value) < 2**63 else value for value in numbers]
    values = column.to_pylist()
    if unfit := [value for value in values if isinstance(value, str) and "\0" in value]:
        raise InvalidData(f"The text {shown(unfit[0])} holds a NUL character, which cannot be stored. Remove it.")
    return [value.strip() if isinstance(value, str) else value if value is None else int(value) for value in values]
