"""Parsing a source's batches into numbers. Whether a column holds numbers or words is decided only once."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hypnic.data.limits import MAX_WORDS
from hypnic.data.readers.formats.arrays import to_arrow
from hypnic.data.readers.parsing.text_numbers import TextNumbers
from hypnic.data.readers.parsing.vocabulary import Vocabulary
from hypnic.data.readers.source import Source
from hypnic.data.spelling import MISSING, MISSING_NUMBERS, MISSING_WORDS, is_number, missing_spellings
from hypnic.errors import InvalidData, OverLimit
from hypnic.schemas.datasets import ReadingOptions

_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103  # the least number that float32 rounds to infinity


class Block(NamedTuple):
    values: NDArray[Any]  # [rows, columns]: numbers, codes of words, and NaN for missing cells
    separate: dict[int, NDArray[Any]]  # the same for each column that is kept out of `values`
    lines: Sequence[int]


class CellParser:
    def __init__(
        self,
        source: Source,
        missing: Sequence[str],
        text_columns: Collection[int],
        *,
        options: ReadingOptions | None = None,
        learned: Collection[int] = (),
        for_model: bool = False,
    ) -> None:
        """`missing` adds to the usual spellings of a missing cell. `options` are an upload's.

        Only the `learned` columns may hold dates, or words among their numbers.
        Rows `for_model` need not fit a float32, and keep a word such as NA, which the model may know as a category.
        """
        options = options or ReadingOptions()
        not_missing = options.not_missing
        self.source = source
        self._for_model = for_model
        self._overflow = np.inf if for_model else _FLOAT32_OVERFLOW
        self._sentinels = [float(word) for word in missing if is_number(word)]

        def spellings(usual: frozenset[str]) -> frozenset[str]:
            return missing_spellings(usual, missing, not_missing)

        self._missing_words = spellings(frozenset() if for_model else MISSING_WORDS)
        self._text_numbers = TextNumbers(source, spellings(MISSING_NUMBERS), learned, options, for_model=for_model)
        self.quantities = self._text_numbers.quantities

        # A column that is asked for as text may hold labels, in which a word such as `na` is not missing.
        missing_labels = spellings(frozenset() if for_model else MISSING)
        self.vocabularies = {column: self._new_vocabulary(missing_labels) for column in text_columns}
        self._as_text = set(text_columns)

    def blocks(self, columns: list[int], separate: Sequence[int] = ()) -> Iterator[Block]:
        """Yield the file's rows. The `separate` columns stay out of the matrix, so that they do not widen its type."""
        wanted = [*columns, *separate]
        count = len(columns)
        for cells, lines in self.source.batches(wanted, self._as_text):
            if isinstance(cells, np.ndarray):
                values = self._check_numbers(cells[:, :count], columns, lines)
                others = self._parse_columns(list(map(to_arrow, cells[:, count:].T)), separate, lines)
            else:
                self._text_numbers.start_batch(dict(zip(wanted, cells, strict=True)))
                parsed = self._parse_columns(cells, wanted, lines)
                values = np.array(parsed[:count]).T.reshape(len(lines), count)
                values = self._check_numbers(values, columns, lines)
                others = parsed[count:]
            if sum(map(len, self.vocabularies.values())) > MAX_WORDS:
                raise OverLimit(f"The columns have more than the limit of {MAX_WORDS:,} categories between them.")
            yield Block(values, dict(zip(separate, others, strict=True)), lines)

    def _check_numbers(self, values: NDArray[Any], columns: list[int], lines: Sequence[int]) -> NDArray[Any]:
        """Return the values with NaN for sentinels such as −999. Refuse one that is too large."""
        if self._sentinels:
            with np.errstate(over="ignore"):
                is_sentinel = np.isin(values, np.array(self._sentinels, np.promote_types(values.dtype, np.float32)))
            holds_numbers = ~np.isin(columns, [*self.vocabularies, *self._text_numbers.dates])
            values = np.where(is_sentinel & holds_numbers, np.nan, values)
        if values.dtype.kind == "f":
            too_large = np.abs(values) >= np.float64(self._overflow)
            if too_large.any():
                row, index = np.argwhere(too_large)[0]
                raise InvalidData(
                    f"{self.source.place(lines[row], columns[index])} is {values[row, index]!s}. "
                    "Values must be finite and within float32's range of ±3.4e38: replace it, or leave the cell empty."
                )
        return values

    def _parse_columns(
        self, arrays: list[pa.Array], columns: Sequence[int], lines: Sequence[int]
    ) -> list[NDArray[Any]]:
        return [self._parse_column(array, column, lines) for array, column in zip(arrays, columns, strict=True)]

    def _parse_column(self, array: pa.Array, column: int, lines: Sequence[int]) -> NDArray[Any]:
        if column in self.vocabularies:
            return self.vocabularies[column].encode(array)

        is_primitive = pa.types.is_primitive(array.type)
        if is_primitive or pa.types.is_decimal(array.type) or pa.types.is_null(array.type):
            if array.null_count < len(array):
                self._text_numbers.numeric.add(column)
            if array.null_count or not is_primitive:
                array = array.cast(pa.float64(), safe=False)
            return _to_numpy(array)

        numbers = self._text_numbers.parse(array, column, lines)
        if numbers is not None:
            if column in self.quantities:
                self._as_text.add(column)
            return numbers
        self._as_text.add(column)
        self.vocabularies[column] = self._new_vocabulary(self._missing_words)
        return self.vocabularies[column].encode(array)

    def _new_vocabulary(self, missing: frozenset[str]) -> Vocabulary:
        return Vocabulary(missing, guarded=not self.source.typed, bounded=not self._for_model)


def _to_numpy(array: pa.Array) -> NDArray[Any]:
    return np.asarray(array.to_numpy(zero_copy_only=False))
