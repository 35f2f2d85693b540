"""The different values of a column of text or of labels."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hypnic.data.limits import MAX_WORD_LENGTH
from hypnic.data.spelling import BOOLEANS, as_label, composed, plain, shown
from hypnic.data.table import Label
from hypnic.errors import InvalidData
from hypnic.spec.column_base import POOLED

MAX_VALUES = 50_000  # that are told apart. Later ones are rare, unless the file is sorted by them
MIN_DISTINCT = 4000  # values of a batch, to be sure that they are ids when nearly none repeats


class Vocabulary:
    """Gives each value a code, in the order in which they come."""

    def __init__(self, missing: Collection[str], *, guarded: bool, bounded: bool) -> None:
        """In `guarded` text, as in Hypnic's own CSV, a quote may stand before what would look like a formula.

        If it is `bounded`, it gives up on ids, and pools the values past MAX_VALUES.
        """
        self._bounded = bounded
        self._missing = missing
        self._tidy = plain if guarded else composed
        self._codes: dict[Any, int] = {}
        self.counts = np.zeros(0, np.int64)  # of each code
        self.too_many = False  # nearly every cell differs, or one is too long. From then on the codes mean nothing
        self.has_na = False  # whether NA was taken for a missing cell

    def __len__(self) -> int:
        return len(self._codes)

    @property
    def values(self) -> list[Any]:
        """In the order of their codes."""
        return list(self._codes)

    def encode(self, column: pa.Array) -> NDArray[np.float32]:
        """Return each cell's code, with NaN for a missing cell, and add the new values."""
        if self.too_many:
            return np.zeros(len(column), np.float32)
        # Arrow finds the batch's different values. Slot 0 is for nulls, and slot i + 1 for its i-th value.
        encoded = column.dictionary_encode()
        indices = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
        slots = indices.to_numpy().astype(np.intp) + 1
        slot_counts = np.bincount(slots)
        used = np.flatnonzero(slot_counts[1:])
        if self._bounded and not self._codes and len(used) > max(MIN_DISTINCT, 0.95 * len(column)):
            self.too_many = True
            return np.zeros(len(column), np.float32)

        slot_codes = np.full(len(slot_counts), np.nan, np.float32)
        values = _to_python(encoded.dictionary.take(used))
        slot_codes[used + 1] = [self._code_of(value) for value in values]

        present = ~np.isnan(slot_codes)
        counts = np.bincount(slot_codes[present].astype(np.intp), slot_counts[present], len(self)).astype(np.int64)
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        return np.zeros(len(column), np.float32) if self.too_many else np.asarray(slot_codes[slots])

    def in_usual_case(self) -> list[str]:
        """Return each word in the letter case that it most often has."""
        words = list(map(str, self._codes))
        are_booleans = {word.lower() for word in words} <= BOOLEANS.keys()
        variants = defaultdict(list)  # the commonest first
        for code in np.argsort(-self.counts, kind="stable"):
            variants[words[code].casefold()].append(words[code])
        usual: dict[str, str] = {}
        for alike in variants.values():
            ordinary = all(word in (word.lower(), word.upper(), word.title(), word.capitalize()) for word in alike)
            # In short words such as AA, Aa and aa, the case is the meaning.
            if are_booleans or (ordinary and len(alike[0]) > 2):
                usual |= dict.fromkeys(alike, alike[0])
        return [usual.get(word, word) for word in words]

    def _code_of(self, value: Label | None) -> float:
        if isinstance(value, str):
            value = self._tidy(value)
        if value is None or value != value or str(value) in self._missing:
            self.has_na |= value == "NA"
            return np.nan
        self.too_many |= len(str(value)) > MAX_WORD_LENGTH
        if self._bounded and len(self._codes) >= MAX_VALUES and value not in self._codes:
            value = POOLED
        return self._codes.setdefault(value, len(self._codes))


def _to_python(column: pa.Array) -> Sequence[Label | None]:
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        # By way of its text, float32's 0.1 stays 0.1.
        return [as_label(float(str(number))) for number in column.to_numpy(zero_copy_only=False)]
    values = []
    for value in column.to_pylist():
        if isinstance(value, str):
            if "\0" in value:
                raise InvalidData(f"The text {shown(value)} holds a NUL character, which cannot be stored. Remove it.")
            value = value.strip()
        elif value is not None:
            value = int(value)  # a boolean too
        values.append(value)
    return values
