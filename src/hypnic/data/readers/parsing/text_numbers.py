"""Finding the columns whose text stands for numbers or dates, and reading them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hypnic.data.notation import dates
from hypnic.data.notation.amounts import read_plain
from hypnic.data.notation.dates import DateText
from hypnic.data.notation.days import is_compact, needs_order
from hypnic.data.readers.parsing import guessing
from hypnic.data.readers.parsing.date_order import proven_order
from hypnic.data.readers.parsing.quantities import Quantities
from hypnic.data.readers.source import Source
from hypnic.data.spelling import shown
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import ReadingOptions
from hypnic.spec.notation import AmountNotation, DateNotation, DateOrder

SAMPLE_ROWS = 2000
_ORDERS = {"dmy": "dmy for the day first", "mdy": "mdy for the month first", "ymd": "ymd for the year first"}


class TextNumbers:
    """A column's notation is settled by the first batch in which it has more than plain numbers."""

    def __init__(
        self,
        source: Source,
        missing: Collection[str],
        learned: Collection[int],
        options: ReadingOptions,
        *,
        for_model: bool,
    ) -> None:
        self._for_model = for_model
        self._source = source
        self._missing = pa.array({word.lower() for word in missing})
        self._learned = set(learned)
        self._options = options
        self.quantities: dict[int, Quantities] = {}
        self.numeric: set[int] = set()  # the columns that have had a number
        self.dates: set[int] = set()
        self._batches = 0
        self._text_columns: list[int] = []  # of this batch
        self._decimals: set[str] = set()  # the marks that columns have shown
        self._in_doubt: int | None = None  # a column that reads with either mark

    def start_batch(self, arrays: Mapping[int, pa.Array]) -> None:
        self._batches += 1
        self._text_columns = [column for column, array in arrays.items() if not pa.types.is_primitive(array.type)]

    def parse(self, array: pa.Array, column: int, lines: Sequence[int]) -> NDArray[np.float64] | None:
        """Return the cells that a column's text stands for, or None if it is a column of words."""
        if self._source.typed and column not in self._learned:
            return None
        texts = pc.utf8_trim_whitespace(array.cast(pa.string()))
        texts = pc.if_else(pc.is_in(pc.utf8_lower(texts), self._missing), None, texts)

        if column not in self.quantities:
            numbers = read_plain(texts, self._decimal() or ".")
            present = texts.drop_null()
            are_plain = np.count_nonzero(~np.isnan(numbers)) == len(present)
            if are_plain and present and self._source.typed:
                return None  # the format has types, so numbers that it holds as text are codes
            if are_plain and not (present and self._may_hold_dates(column) and is_compact(present[0].as_py())):
                if present:
                    self.numeric.add(column)
                return numbers
            notation = self._guess(present, column)
            if not notation:
                return None
            takes_remarks = column in self._learned
            self.quantities[column] = Quantities(notation, takes_remarks=takes_remarks, for_model=self._for_model)

        def place_of(row: int) -> str:
            return self._source.place(lines[row], column)

        return self.quantities[column].read(texts, place_of, is_first=self._batches == 1)

    def _decimal(self) -> str | None:
        """Return the file's decimal mark, if it is known."""
        return "." if self._source.typed else self._source.reading.decimal

    def _may_hold_dates(self, column: int) -> bool:
        return column in self._learned and column not in self.numeric

    def _guess(self, present: pa.Array, column: int) -> AmountNotation | DateNotation | None:
        if len(present) > SAMPLE_ROWS:
            present = present.take(np.random.default_rng(0).choice(len(present), SAMPLE_ROWS, replace=False))
        sample = Counter(present.to_pylist())
        found = guessing.find_dates(sample) if self._may_hold_dates(column) else []
        if found:
            self.dates.add(column)
            return dates.notation_of(found, self._order_of(found, column))

        decimal = self._decimal()
        guess = guessing.guess_amounts(sample, decimal, may_be_words=column not in self.numeric)
        if not guess:
            return None
        notation = guess.notation
        if column in self.numeric and (notation.has_unit or notation.decimal != (decimal or ".")):
            return AmountNotation.model_validate({"decimal": decimal or "."})  # as its earlier batches were read
        self._check_decimal(guess, column)
        return notation

    def _check_decimal(self, guess: guessing.AmountGuess, column: int) -> None:
        """Refuse a column such as 1,200 unless the user has given the decimal mark, or the file has just one."""
        if self._options.decimal:
            return
        if len(guess.decimals) > 1:
            self._in_doubt = column
        else:
            self._decimals.update(guess.decimals)
        decimal = self._decimal()
        if self._in_doubt is not None and (decimal is None or self._decimals - {decimal}):
            raise InvalidData(
                f"In the column {shown(self._source.key(self._in_doubt))}, a point or a comma may mark decimals or "
                "thousands. Give `decimal`, or save the numbers without marks for thousands."
            )

    def _order_of(self, found: list[DateText], column: int) -> DateOrder | None:
        orders = guessing.possible_orders(found)
        if not orders:
            return None
        if self._options.date_order or len(orders) == 1:
            return self._options.date_order or orders[0]
        order = None if "ymd" in orders else proven_order(self._source, column, self._text_columns)
        if order:
            return order
        example = next(each.day for each in found if needs_order(each.day))
        raise InvalidData(
            f"In the column {shown(self._source.key(column))}, the day and the month of dates such as {shown(example)} "
            f"cannot be told apart. Give `date_order`: {', or '.join(_ORDERS[order] for order in orders)}."
        )
