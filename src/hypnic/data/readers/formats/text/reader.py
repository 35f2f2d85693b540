"""Reading a table as text: CSV, TSV and their kin."""

import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, NamedTuple

import pyarrow as pa
from pyarrow import csv

from hypnic.data.limits import check_columns
from hypnic.data.readers.formats.text.dialect import SEPARATORS, find_decimal, find_separator
from hypnic.data.readers.formats.text.lines import CHUNK, Lines, chunks, has_open_quote
from hypnic.data.readers.formats.text.outline import find_outline
from hypnic.data.readers.source import Batch, ReadOptions, Source
from hypnic.data.spelling import MISSING, missing_spellings, shown
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

# The head is the part of a file that its dialect and its header are judged by.
HEAD_LINES = 200
HEAD_CHARACTERS = 2**16
THREADS = 2  # that parse the next chunks while the caller works on the last
_FOOTER = re.compile(r"((grand )?totals?|sum|mean|average):?|(source|note)s?:.*", re.IGNORECASE)
_NAMED_SEPARATORS = {"tab": "\t", "space": " "}


def read(file: IO[bytes], options: ReadOptions) -> Source:
    table = _TextTable(file, options)
    outline = table.outline
    has_index = outline.names and outline.width > 1 and not outline.names[0]
    return Source(
        table.reading,
        row_shape=(outline.width,),
        width=outline.width,
        batches=table.batches,
        names=outline.names,
        typed=False,
        padded=outline.padded_columns(),
        index=[0] if has_index else [],
    )


class _Pending(NamedTuple):
    """A chunk that a thread is parsing."""

    lines: Lines
    text_count: int  # how many columns had been asked for as text when it started
    batch: Future[Batch]


class _TextTable:
    def __init__(self, file: IO[bytes], options: ReadOptions) -> None:
        self._file = file
        self._options = options
        first, head = _read_head(file, options)
        separator = options.separator or find_separator(first, head, options.one_column)
        self._separator = _NAMED_SEPARATORS.get(separator, separator)

        rows = list(self._lines(first, head).rows(self._separator))
        if not rows:
            raise InvalidData("The file has no rows, only blank lines. Send at least one row.")
        self.outline = find_outline(rows, self._separator, options)
        self._text_columns = self.outline.text_columns()
        self._header = ""
        if self.outline.names:
            self._header = Lines.of(first, head, self._separator, self.outline.first_line).text.partition("\n")[0]
        self.reading = Reading(
            format="csv",
            header=self.outline.names is not None,
            skip_lines=self.outline.first_line - 1,
            separator=self._separator,
            decimal=options.decimal,
        )

    def batches(self, wanted: list[int], as_text: Collection[int]) -> Iterator[Batch]:
        """Yield a batch for each chunk, in order, while threads parse the next ones."""
        missing = list(missing_spellings(MISSING, self._options.missing, self._options.not_missing))
        parser = _ChunkParser(self.outline.width, self._separator, wanted, missing)

        def start(lines: Lines) -> _Pending:
            batch = pool.submit(parser.parse, lines, self._text_columns.union(as_text), self.reading.decimal or ".")
            return _Pending(lines, len(as_text), batch)

        def finish(chunk: _Pending) -> Batch:
            if chunk.text_count != len(as_text):  # it may have parsed as numbers a column that is now known as text
                chunk = start(chunk.lines)
            return chunk.batch.result()

        pending: deque[_Pending] = deque()
        with ThreadPoolExecutor(THREADS) as pool:
            for lines in self._data_lines():
                pending.append(start(lines))
                if len(pending) > THREADS:
                    yield finish(pending.popleft())
            while pending:
                yield finish(pending.popleft())

    def _data_lines(self) -> Iterator[Lines]:
        """Yield the lines below the header, a chunk at a time."""
        size = max(CHUNK, 256 * self.outline.width)  # Arrow has a cost for each column of each chunk
        last = None
        for first, chunk in chunks(self._file, self._options.encoding, size):
            lines = self._lines(first, chunk, self.outline.first_data_line)
            if lines.text:
                self.reading.decimal = self.reading.decimal or find_decimal(lines, self._separator)
                _refuse_repeated_header(lines, self._header)
                yield lines
                last = lines
        if last and self.outline.width > 1 and not self._options.for_model:
            _refuse_footer(last, self._separator)

    def _lines(self, first: int, chunk: str, start: int = 0) -> Lines:
        # A model answers an empty row too, so that its answers line up with the file's rows.
        return Lines.of(first, chunk, self._separator, start, keep_empty_rows=self._options.for_model)


def _read_head(file: IO[bytes], options: ReadOptions) -> tuple[int, str]:
    """Return the number of the first line that is not blank or skipped, and the head, which starts there."""
    start = 1 + (options.skip_lines or 0)
    blank_characters = " " if options.for_model else SEPARATORS
    head: list[str] = []
    filled_lines = 0
    characters = 0
    for first, chunk in chunks(file, options.encoding, HEAD_CHARACTERS):
        for number, line in enumerate(chunk.removesuffix("\n").split("\n"), first):
            is_blank = not line.strip(blank_characters)
            if not head and (number < start or is_blank or line.startswith("##")):
                start = max(start, number + 1)
                continue
            most_separators = max(map(line.count, SEPARATORS.strip(" ")))
            check_columns(most_separators // 2)  # every other comma may mark decimals
            head.append(line)
            filled_lines += not is_blank
            characters += len(line)
            is_enough = filled_lines == HEAD_LINES or (filled_lines > 5 and characters > HEAD_CHARACTERS)
            if is_enough or len(head) > HEAD_CHARACTERS:  # blank lines have a limit too
                return start, "\n".join(head)
    return start, "\n".join(head)


def _refuse_repeated_header(lines: Lines, header: str) -> None:
    """Refuse a header that comes again, where files were joined. One of numbers, or of one word, may be a row too."""
    if header.isalnum() or not re.search("[A-Za-z]", header):
        return
    position = f"\n{lines.text}".find(f"\n{header}\n")
    if position >= 0:
        number = lines.numbers[lines.text.count("\n", 0, position)]
        raise InvalidData(f"Line {number} repeats the header. Remove it, or give `header` as false.")


def _refuse_footer(lines: Lines, separator: str) -> None:
    above, _, last = lines.text[:-1].rpartition("\n")
    cell = last.partition(separator)[0].strip('" ')
    if _FOOTER.fullmatch(cell) and cell not in above:
        raise InvalidData(f"Line {lines.numbers[-1]}, the last, starts with {shown(cell)}. Remove totals and notes.")


class _ChunkParser:
    """Has Arrow parse chunks. No type is inferred: columns come as numbers if every cell is one, or else as text."""

    def __init__(self, width: int, separator: str, wanted: list[int], missing: list[str]) -> None:
        self._width = width
        self._separator = separator
        self._wanted = wanted
        self._missing = missing
        self._names = list(map(str, range(width)))
        self._number_types = [pa.uint8(), pa.float64()]  # bytes parse fastest

    def parse(self, lines: Lines, as_text: set[int], decimal: str) -> Batch:
        content = lines.text.encode()
        table = None
        for number_type in [*self._number_types, pa.string()]:
            with suppress(pa.ArrowInvalid):
                table = self._read_csv(content, as_text, number_type, decimal)
                break
            self._number_types = [pa.float64()]  # once bytes have failed, later chunks do not try them
        one_row_a_line = table is not None and len(table) == len(lines.numbers) and not has_open_quote(lines.text)
        numbers = lines.numbers if one_row_a_line else self._check_rows(lines)
        if table is None or len(table) != len(numbers):
            raise InvalidData(f"The quotes on lines {lines.numbers[0]} to {lines.numbers[-1]} do not pair up.")
        return Batch([column.chunk(0) for column in table.combine_chunks().columns], numbers)

    def _read_csv(self, content: bytes, as_text: set[int], number_type: pa.DataType, decimal: str) -> pa.Table:
        types = {self._names[column]: pa.string() if column in as_text else number_type for column in self._wanted}
        return csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=self._names, use_threads=False, block_size=len(content) + 1),
            csv.ParseOptions(delimiter=self._separator, newlines_in_values=b'"' in content),
            csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=self._missing, decimal_point=decimal
            ),
        )

    def _check_rows(self, lines: Lines) -> Sequence[int]:
        """Return each row's line. Arrow does not say where a row is at fault, and lets an open quote take the rest."""
        numbers = []
        for number, cells in lines.rows(self._separator, strict=True):
            if len(cells) != self._width:
                raise InvalidData(
                    f"Line {number} has {len(cells):,} columns, and the table has {self._width:,}. Give every "
                    "line the same columns, `skip_lines` to pass over a title, or another `separator`."
                )
            numbers.append(number)
        return numbers
