"""A table as text: CSV, TSV and their kin."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO

import pyarrow as pa
from pyarrow import csv

from hypnic.data.files.limits import check_columns
from hypnic.data.files.source import Batch, Source, Wishes
from hypnic.data.files.text.dialect import SEPARATORS, find_decimal, find_separator
from hypnic.data.files.text.header import Layout, find_layout
from hypnic.data.files.text.lines import CHUNK, Lines, chunks, has_open_quote
from hypnic.data.spelling import MISSING
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

HEAD_LINES, HEAD_CHARACTERS = 200, 2**16  # what the dialect and the header are judged by
THREADS = 2  # that parse the next chunks, while the last is gathered
_NAMED = {"tab": "\t", "space": " "}


def read(file: IO[bytes], wishes: Wishes) -> Source:
    options = wishes.options
    first, head = _head(file, wishes)
    separator = options.separator or find_separator(first, head, wishes.one_column)
    separator = _NAMED.get(separator, separator)
    if not (rows := list(Lines.of(first, head, separator).rows(separator))):
        raise InvalidData("The file has no rows, only blank lines. Send at least one row.")
    layout = find_layout(rows, separator, wishes)
    reading = Reading(
        format="csv",
        header=layout.names is not None,
        skip_lines=layout.first_line - 1,
        separator=separator,
        decimal=options.decimal,
    )

    def batches(wanted: list[int], as_text: Collection[int]) -> Iterator[Batch]:
        parser = _Parser(layout, separator, wanted, ["", *(options.missing or MISSING)])
        ahead: deque[tuple[Lines, int, Future[Batch]]] = deque()

        def parse(lines: Lines) -> tuple[Lines, int, Future[Batch]]:
            text_columns = layout.text_columns.union(as_text)
            return lines, len(as_text), pool.submit(parser.parse, lines, text_columns, reading.decimal or ".")

        def oldest() -> Batch:
            lines, known, batch = ahead.popleft()
            # A column that has turned out to be text meanwhile may have been parsed as numbers.
            return (batch if known == len(as_text) else parse(lines)[2]).result()

        with ThreadPoolExecutor(THREADS) as pool:
            # Arrow has a cost for each column of each chunk, so a wide file needs large ones.
            for line, chunk in chunks(file, options.encoding, max(CHUNK, 256 * layout.width)):
                if (lines := Lines.of(line, chunk, separator, layout.first_row)).text:
                    reading.decimal = reading.decimal or find_decimal(lines, separator)
                    ahead.append(parse(lines))
                if len(ahead) > THREADS:
                    yield oldest()
            while ahead:
                yield oldest()

    return Source(reading, (layout.width,), layout.width, batches, layout.names, typed=False)


def _head(file: IO[bytes], wishes: Wishes) -> tuple[int, str]:
    """The first lines, from the first that is not blank or skipped, and its number."""
    start, kept, filled, size = 1 + (wishes.options.skip_lines or 0), list[str](), 0, 0
    for first, chunk in chunks(file, wishes.options.encoding, HEAD_CHARACTERS):
        for number, text in enumerate(chunk.removesuffix("\n").split("\n"), first):
            blank = not text.strip(SEPARATORS)
            if not kept and (number < start or blank or text.startswith("##")):
                start = max(start, number + 1)
                continue
            check_columns(max(map(text.count, SEPARATORS.strip(" "))) // 2)  # every other comma may mark decimals
            kept.append(text)
            filled, size = filled + (not blank), size + len(text)
            if filled == HEAD_LINES or (filled > 5 and size > HEAD_CHARACTERS) or len(kept) > 2**16:
                return start, "\n".join(kept)
    return start, "\n".join(kept)


class _Parser:
    def __init__(self, layout: Layout, separator: str, wanted: list[int], missing: list[str]) -> None:
        self._layout, self._separator, self._wanted, self._missing = layout, separator, wanted, missing
        self._names = list(map(str, range(layout.width)))
        self._number_types = [pa.uint8(), pa.float64()]  # bytes parse fastest, and a cell that is none fails

    def parse(self, lines: Lines, as_text: set[int], decimal: str) -> Batch:
        content, table = lines.text.encode(), None
        # No type is ever inferred: a column is numbers if every cell is one, and otherwise comes as text.
        for number_type in [*self._number_types, pa.string()]:
            with suppress(pa.ArrowInvalid):
                table = self._table(content, as_text, number_type, decimal)
                break
            self._number_types = [pa.float64()]
        plain = table is not None and len(table) == len(lines.numbers) and not has_open_quote(lines.text)
        numbers = lines.numbers if plain else self._checked(lines)
        if table is None or len(table) != len(numbers):
            raise InvalidData(f"The quotes on lines {lines.numbers[0]} to {lines.numbers[-1]} do not pair up.")
        return Batch([column.chunk(0) for column in table.combine_chunks().columns], numbers)

    def _table(self, content: bytes, as_text: set[int], number_type: pa.DataType, decimal: str) -> pa.Table:
        types = {self._names[at]: pa.string() if at in as_text else number_type for at in self._wanted}
        return csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=self._names, use_threads=False, block_size=len(content) + 1),
            csv.ParseOptions(delimiter=self._separator, newlines_in_values=b'"' in content),
            csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=self._missing, decimal_point=decimal
            ),
        )

    def _checked(self, lines: Lines) -> Sequence[int]:
        """The line of each row. Arrow does not say where a row is at fault, and lets an open quote swallow the rest."""
        numbers = []
        for number, cells in lines.rows(self._separator, strict=True):
            if len(cells) != self._layout.width:
                raise InvalidData(
                    f"Line {number} has {len(cells):,} columns, and the table has {self._layout.width:,}. Give every "
                    "line the same columns, `skip_lines` to pass over a title, or another `separator`."
                )
            numbers.append(number)
        return numbers
