"""Splitting a text file into chunks of whole lines, and lines into cells."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple, Self

from hypnic.data.limits import MAX_LINE_LENGTH
from hypnic.errors import InvalidData, OverLimit

CHUNK = 2**22  # bytes
MAX_QUOTED = 2**17  # characters. A quote that stays open for longer is a stray one, as in 5'11"
_ADVICE = (
    "If it is text, save it as CSV UTF-8 or give its `encoding`: utf-16 for Excel's Unicode text, windows-1252 for its "
    "CSV in Western languages, or another such as windows-1250, shift_jis, gbk or utf-16-le. "
    "The other formats are xlsx, Parquet, npy, npz, IDX, MATLAB and FASTA."
)

Row = list[str]


def chunks(file: IO[bytes], encoding: str, size: int = CHUNK) -> Iterator[tuple[int, str]]:
    """Yield the number of a chunk's first line, and its text. Where it can, a chunk ends outside quotes."""
    codec = codecs.getincrementaldecoder(encoding)()
    decoder = io.IncrementalNewlineDecoder(codec, translate=True)
    line = 1
    offset = 0
    rest = ""  # what followed the last chunk's end
    while True:
        file.seek(offset)  # the file may have been read for something else meanwhile
        raw = file.read(size)
        offset += len(raw)
        try:
            text = rest + decoder.decode(raw, final=not raw)
        except UnicodeError as error:
            line += rest.count("\n") + raw.count(b"\n", 0, getattr(error, "start", 0))
            raise InvalidData(f"The file cannot be read: line {line} is not {encoding} text. {_ADVICE}") from None
        if offset == len(raw):
            text = text.removeprefix("\ufeff")  # a byte-order mark
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise InvalidData(f"The file cannot be read: line {line} holds a NUL character. {_ADVICE}")
        end = _end_of_last_row(text) if raw else len(text)
        rest = text[end:]
        if len(rest) > MAX_LINE_LENGTH:
            raise OverLimit(f"A line is longer than the limit of {MAX_LINE_LENGTH:,} characters. Send fewer columns.")
        if end:
            yield line, text[:end]
        if not raw:
            return
        line += text.count("\n", 0, end)


def has_open_quote(text: str) -> bool:
    return '"' in text and text.count('"') % 2 == 1


def _end_of_last_row(text: str) -> int:
    """Return the position after the last line break outside quotes, or else after the last one of all."""
    last_break = text.rfind("\n") + 1
    end = last_break
    in_quotes = '"' in text and has_open_quote(text[:end])
    while in_quotes and end > max(0, last_break - MAX_QUOTED):
        line_start = text.rfind("\n", 0, end - 1) + 1
        in_quotes ^= has_open_quote(text[line_start:end])
        end = line_start
    return last_break if in_quotes else end


class Lines(NamedTuple):
    """The lines of a chunk that are not blank, in a form that Arrow and Python's csv module split alike."""

    numbers: Sequence[int]
    text: str  # each line ends with its break

    @classmethod
    def of(cls, first: int, chunk: str, separator: str, start: int = 0, *, keep_empty_rows: bool = False) -> Self:
        """Take a chunk whose first line is number `first`, from line `start` on.

        An empty row is a line of nothing but separators, as spreadsheets save one.
        """
        if not chunk.endswith("\n"):
            chunk += "\n"
        chunk = _normalise_spaces(chunk, separator)
        blank = " *\n" if keep_empty_rows else f'(?:[ \t{re.escape(separator)}]|"")*+\n'
        has_blank_lines = re.match(blank, chunk) or re.search(f"\n{blank}", chunk)
        if start <= first and not has_blank_lines:
            return cls(range(first, first + chunk.count("\n")), chunk)
        is_blank = re.compile(blank).match
        in_cells = _lines_in_cells(first, chunk, separator)
        kept = {}
        for number, line in enumerate(io.StringIO(chunk, newline="\n"), first):
            if number >= start and (number in in_cells or not is_blank(line)):
                kept[number] = line
        return cls(list(kept), "".join(kept.values()))

    def rows(self, separator: str, *, strict: bool = False) -> Iterator[tuple[int, Row]]:
        """Yield the number of the line on which each row starts, and its cells."""
        reader = csv.reader(io.StringIO(self.text, newline="\n"), delimiter=separator, strict=strict)
        lines_read = 0
        try:
            for cells in reader:
                yield self.numbers[lines_read], [cell.strip() for cell in cells]
                lines_read = reader.line_num
        except csv.Error:
            raise InvalidData(
                f"Line {self.numbers[lines_read]} leaves a quote open, or has a cell too long to read. "
                "Close the quote, or give `separator`."
            ) from None


def _lines_in_cells(first: int, chunk: str, separator: str) -> set[int]:
    """Return the numbers of the lines that start inside a quoted cell. A blank one is part of that cell."""
    numbers: set[int] = set()
    line = first
    position = 0
    for cell in re.finditer(f'"(?<![^\n{re.escape(separator)}]")(?:[^"]++|"")*+"', chunk):
        breaks = cell[0].count("\n")
        if breaks:
            line += chunk.count("\n", position, cell.start())
            position = cell.start()
            numbers.update(range(line + 1, line + 1 + breaks))
    return numbers


def _normalise_spaces(chunk: str, separator: str) -> str:
    if separator == " " and ("\t" in chunk or "  " in chunk or " \n" in chunk or "\n " in f"\n{chunk}"):
        return "\n".join(" ".join(line.split()) for line in chunk.split("\n"))
    if '"' in chunk:  # to Arrow, a quote after a space is text
        escaped = re.escape(separator)
        return re.sub(f'{escaped} +(?="[^"\n{escaped}])', lambda _: separator, chunk)
    return chunk
