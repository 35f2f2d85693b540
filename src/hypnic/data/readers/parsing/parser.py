"""A source's batches as numbers. Whether a column holds numbers or text is decided once, and every cell must agree."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hypnic.data.limits import MAX_WORDS
from hypnic.data.readers.formats.arrays import to_arrow
from hypnic.data.readers.parsing.vocabulary import Words
from hypnic.data.readers.source import Batch, Source
from hypnic.data.spelling import MISSING, MISSING_NUMBERS, MISSING_WORDS, NUMBER, is_number, shown
from hypnic.errors import InvalidData, OverLimit

# Meant as a number, and so never a category: $1,200.50, 1.200,5, 12 % or (12).
_DRESSED = r"^\(?[$€£]?[+-]?(\d{1,3}([,. ']\d{3})+|\d+)([.,]\d+)? ?[%€]?\)?$"
_OVERFLOW = 2.0**128 - 2.0**103  # the least number that float32 rounds to infinity


class Block(NamedTuple):
    values: NDArray[Any]  # [rows, columns]: numbers, codes of words, and NaN for missing cells
    apart: list[NDArray[Any]]  # the same of the columns that are kept apart
    lines: Sequence[int]


class Gatherer:
    def __init__(
        self, source: Source, missing: Sequence[str], as_text: Collection[int], *, for_a_model: bool = False
    ) -> None:
        """Rows `for_a_model` need not fit a float32, and it may know a word such as NA as a category."""
        self._source, self._too_large = source, np.inf if for_a_model else _OVERFLOW
        self._missing = frozenset({"", *missing}) if missing or for_a_model else MISSING
        self._no_number = pa.array({word.lower() for word in self._missing} if missing else MISSING_NUMBERS)
        self._sentinels = [float(word) for word in missing if is_number(word)]
        self.words = {column: Words(self._missing) for column in as_text}
        self._numeric: set[int] = set()

    def blocks(self, columns: list[int], apart: Sequence[int] = ()) -> Iterator[Block]:
        """The columns `apart` stay out of the matrix, so that they do not widen its type."""
        wanted, count = [*columns, *apart], len(columns)
        for batch in self._source.batches(wanted, self.words):
            if isinstance(cells := batch.cells, np.ndarray):
                values = self._checked(cells[:, :count], columns, batch)
                rest = [self._column(to_arrow(cells[:, count + at]), each, batch) for at, each in enumerate(apart)]
            else:
                found = [self._column(array, column, batch) for array, column in zip(cells, wanted, strict=True)]
                values = np.array(found[:count]).T.reshape(len(batch.lines), count)
                values, rest = self._checked(values, columns, batch), found[count:]
            if sum(map(len, self.words.values())) > MAX_WORDS:
                raise OverLimit(f"The columns have more than the limit of {MAX_WORDS:,} categories between them.")
            yield Block(values, rest, batch.lines)

    def _checked(self, values: NDArray[Any], columns: list[int], batch: Batch) -> NDArray[Any]:
        if self._sentinels:
            with np.errstate(over="ignore"):
                gaps = np.isin(values, np.array(self._sentinels, np.promote_types(values.dtype, np.float32)))
            values = np.where(gaps & ~np.isin(columns, list(self.words)), np.nan, values)
        if values.dtype.kind == "f" and (beyond := np.abs(values) >= np.float64(self._too_large)).any():
            row, at = np.argwhere(beyond)[0]
            raise InvalidData(
                f"{self._source.place(batch.lines[row], columns[at])} is {values[row, at]!s}. "
                "Values must be finite and within float32's range of ±3.4e38: replace it, or leave the cell empty."
            )
        return values

    def _column(self, array: pa.Array, column: int, batch: Batch) -> NDArray[Any]:
        plain = pa.types.is_primitive(array.type)
        if not (plain or column in self.words or pa.types.is_decimal(array.type) or pa.types.is_null(array.type)):
            if not self._source.typed and (numbers := self._numbers(array, column, batch)) is not None:
                return numbers
            self.words[column] = Words(MISSING_WORDS if self._missing is MISSING else self._missing)
        if column in self.words:
            return self.words[column].codes(array)
        if array.null_count < len(array):
            self._numeric.add(column)
        return _as_numpy(array if plain and not array.null_count else array.cast(pa.float64(), safe=False))

    def _numbers(self, array: pa.Array, column: int, batch: Batch) -> NDArray[np.float64] | None:
        """What a column's text stands for; None if it is a column of words."""
        cells = pc.replace_substring(pc.utf8_trim_whitespace(array), "−", "-")
        given = ~_as_numpy(pc.is_in(pc.utf8_lower(cells), self._no_number))
        comma = self._source.reading.decimal == ","
        pattern = NUMBER.replace(r"\.", ",") if comma else NUMBER
        numbers = _as_numpy(pc.match_substring_regex(cells, f"^({pattern})$", ignore_case=True)) & given
        if (wrong := given & ~numbers).any():
            words = wrong & ~_as_numpy(pc.match_substring_regex(cells, _DRESSED))
            if column not in self._numeric and _are_categories(cells, words, given):
                return None
            row = int(wrong.argmax())
            fix = "give the spelling in `missing`" if words[row] else "give `decimal` if it has a decimal comma"
            raise InvalidData(
                f"{self._source.place(batch.lines[row], column)} has {shown(cells[row].as_py())}, which is not a plain "
                f"number. Correct it, {fix}, give the column in `drop`, or make it categorical in `kinds`."
            )
        if numbers.any():
            self._numeric.add(column)
        cells = pc.if_else(numbers, pc.replace_substring(cells, ",", ".") if comma else cells, None)
        return _as_numpy(cells.cast(pa.float64()))


def _as_numpy(array: pa.Array) -> NDArray[Any]:
    return np.asarray(array.to_numpy(zero_copy_only=False))


def _are_categories(cells: pa.Array, words: NDArray[np.bool_], given: NDArray[np.bool_]) -> bool:
    """As 1, 2, X and Y are. A rare word is a slip, and a few words among many numbers are notes on missing ones."""
    count, total = int(words.sum()), int(given.sum())
    different_words, different_numbers = (len(cells.filter(part).unique()) for part in (words, given & ~words))
    if different_words <= 3 and different_numbers > 30:
        return False
    return count > total / 2 or count >= max(5, total / 50)
