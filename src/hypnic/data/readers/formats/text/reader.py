"""A table as text: CSV, TSV and their kin."""

import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO

import pyarrow as pa
from pyarrow import csv

from hypnic.data.limits import check_columns
from hypnic.data.readers.formats.text.dialect import SEPARATORS, find_decimal, find_separator
from hypnic.data.readers.formats.text.header import Outline, find_outline
from hypnic.data.readers.formats.text.lines import CHUNK, Lines, chunks, has_open_quote
from hypnic.data.readers.source import Batch, Source, Wishes
from hypnic.data.spelling import MISSING, shown
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

HEAD_LINES, HEAD_CHARACTERS = 200, 2**16  # what the dialect and the header are judged by
THREADS = 2  # that parse the next chunks, while the last is gathered
_FOOTER = re.compile(r"((grand )?totals?|sum|mean|average):?|(source|note)s?:.*", re.IGNORECASE)
_NAMED = {"tab": "\t", "space": " "}


def read(file: IO[bytes], wishes: Wishes) -> Source:
    # A model answers each row, so that the answers line up with them.
    options, empty_rows = wishes.options, wishes.model_names is not None
    first, head = _head(file, wishes)
    separator = options.separator or find_separator(first, head, wishes.one_column)
    separator = _NAMED.get(separator, separator)
    if not (rows := list(Lines.of(first, head, separator, empty_rows=empty_rows).rows(separator))):
        raise InvalidData("The file has no rows, only blank lines. Send at least one row.")
    outline = find_outline(rows, separator, wishes)
    reading = Reading(
        format="csv",
        header=outline.names is not None,
        skip_lines=outline.first_line - 1,
        separator=separator,
        decimal=options.decimal,
    )

    text_columns = outline.text_columns()
    header = Lines.of(first, head, separator, outline.first_line).text.partition("\n")[0] if outline.names else ""

    def batches(wanted: list[int], as_text: Collection[int]) -> Iterator[Batch]:
        parser = _Parser(outline, separator, wanted, ["", *(options.missing or MISSING)])
        ahead: deque[tuple[Lines, int, Future[Batch]]] = deque()

        def parse(lines: Lines) -> tuple[Lines, int, Future[Batch]]:
            return (
                lines,
                len(as_text),
                pool.submit(parser.parse, lines, text_columns.union(as_text), reading.decimal or "."),
            )

        def oldest() -> Batch:
            lines, known, batch = ahead.popleft()
            # A column that has turned out to be text meanwhile may have been parsed as numbers.
            return (batch if known == len(as_text) else parse(lines)[2]).result()

        with ThreadPoolExecutor(THREADS) as pool:
            # Arrow has a cost for each column of each chunk, so a wide file needs large ones.
            for line, chunk in chunks(file, options.encoding, max(CHUNK, 256 * outline.width)):
                if (lines := Lines.of(line, chunk, separator, outline.first_row, empty_rows=empty_rows)).text:
                    reading.decimal = reading.decimal or find_decimal(lines, separator)
                    _refuse_header(last := lines, header)
                    ahead.append(parse(lines))
                if len(ahead) > THREADS:
                    yield oldest()
            if ahead and outline.width > 1 and wishes.model_names is None:
                _refuse_footer(last, separator)
            while ahead:
                yield oldest()

    index = [0] if outline.names and outline.width > 1 and not outline.names[0] else []
    padded = outline.padded_columns()
    return Source(
        reading, (outline.width,), outline.width, batches, outline.names, typed=False, padded=padded, index=index
    )


def _refuse_header(lines: Lines, header: str) -> None:
    """It comes again where files were joined. One of numbers, or of one word, may be a row too."""
    if header and not header.isalnum() and re.search("[A-Za-z]", header):
        at = 0 if lines.text.startswith(f"{header}\n") else lines.text.find(f"\n{header}\n") + 1 or None
        if at is not None:
            number = lines.numbers[lines.text.count("\n", 0, at)]
            raise InvalidData(f"Line {number} repeats the header. Remove it, or give `header` as false.")


def _refuse_footer(lines: Lines, separator: str) -> None:
    above, _, last = lines.text[:-1].rpartition("\n")
    if _FOOTER.fullmatch(cell := last.partition(separator)[0].strip('" ')) and cell not in above:
        raise InvalidData(f"Line {lines.numbers[-1]}, the last, starts with {shown(cell)}. Remove totals and notes.")


def _head(file: IO[bytes], wishes: Wishes) -> tuple[int, str]:
    """The first lines, from the first that is not blank or skipped, and its number."""
    start, kept, filled, size = 1 + (wishes.options.skip_lines or 0), list[str](), 0, 0
    for first, chunk in chunks(file, wishes.options.encoding, HEAD_CHARACTERS):
        for number, text in enumerate(chunk.removesuffix("\n").split("\n"), first):
            blank = not text.strip(SEPARATORS if wishes.model_names is None else " ")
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
    def __init__(self, outline: Outline, separator: str, wanted: list[int], missing: list[str]) -> None:
        self._outline, self._separator, self._wanted, self._missing = outline, separator, wanted, missing
        self._names = list(map(str, range(outline.width)))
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
            if len(cells) != self._outline.width:
                raise InvalidData(
                    f"Line {number} has {len(cells):,} columns, and the table has {self._outline.width:,}. Give every "
                    "line the same columns, `skip_lines` to pass over a title, or another `separator`."
                )
            numbers.append(number)
        return numbers
