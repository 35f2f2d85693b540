"""A text file as chunks of whole lines, and lines as cells."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from hypnic.data.limits import MAX_LINE_LENGTH
from hypnic.errors import InvalidData, OverLimit

CHUNK = 2**22
_FORMATS = "Send CSV, xlsx, Parquet, npy, npz, IDX, MATLAB or FASTA"


def chunks(file: IO[bytes], encoding: str, size: int = CHUNK) -> Iterator[tuple[int, str]]:
    """Each with the number of its first line. Where it can, a chunk ends outside quotes."""
    decoder = codecs.getincrementaldecoder("utf-8-sig" if encoding == "utf-8" else encoding)()
    reader = io.IncrementalNewlineDecoder(decoder, translate=True)
    line, rest, offset = 1, "", 0
    while True:
        file.seek(offset)  # it may have been read for something else meanwhile
        offset += len(raw := file.read(size))
        try:
            text = rest + reader.decode(raw, final=not raw)
        except UnicodeError as error:
            line += rest.count("\n") + raw.count(b"\n", 0, getattr(error, "start", 0))
            raise InvalidData(
                f"The file's format is unknown: line {line} is not {encoding} text. {_FORMATS}; "
                "or give `encoding`, which for Excel's text is windows-1252 or utf-16."
            ) from None
        if (nul := text.find("\0")) >= 0:
            line += text.count("\n", 0, nul)
            raise InvalidData(f"The file's format is unknown: line {line} holds a NUL character. {_FORMATS}.")
        end = _last_break(text) if raw else len(text)
        if len(rest := text[end:]) > MAX_LINE_LENGTH:
            raise OverLimit(f"A line is longer than the limit of {MAX_LINE_LENGTH:,} characters. Send fewer columns.")
        if end:
            yield line, text[:end]
        if not raw:
            return
        line += text.count("\n", 0, end)


def has_open_quote(text: str) -> bool:
    return '"' in text and text.count('"') % 2 == 1


def _last_break(text: str) -> int:
    last = end = text.rfind("\n") + 1
    inside = '"' in text and has_open_quote(text[:end])
    while inside and end > max(0, last - 2**17):  # further back, the quote is a stray one, as in 5'11"
        end, later = text.rfind("\n", 0, end - 1) + 1, end
        inside ^= has_open_quote(text[end:later])
    return last if inside else end


class Lines(NamedTuple):
    """Those that are not blank, in a form that Arrow and Python's csv module split alike."""

    numbers: Sequence[int]
    text: str  # each line ends with its break

    @classmethod
    def of(cls, first: int, chunk: str, separator: str, start: int = 0, *, empty_rows: bool = False) -> "Lines":
        """From the line `start` on. Spreadsheets save `empty_rows` as separators."""
        mark, chunk = re.escape(separator), chunk if chunk.endswith("\n") else chunk + "\n"
        if separator == " " and ("\t" in chunk or "  " in chunk or " \n" in chunk or "\n " in f"\n{chunk}"):
            chunk = "\n".join(" ".join(line.split()) for line in chunk.split("\n"))
        elif '"' in chunk:  # to Arrow, a quote after a space is text
            chunk = re.sub(f'{mark} +(?="[^"\n{mark}])', lambda _: separator, chunk)
        blank = " *\n" if empty_rows else f'(?:[ \t{mark}]|"")*+\n'
        if start <= first and not (re.match(blank, chunk) or re.search(f"\n{blank}", chunk)):
            return cls(range(first, first + chunk.count("\n")), chunk)
        is_blank, lines = re.compile(blank).match, enumerate(io.StringIO(chunk, newline="\n"), first)
        kept = {number: line for number, line in lines if number >= start and not is_blank(line)}
        return cls(list(kept), "".join(kept.values()))

    def rows(self, separator: str, *, strict: bool = False) -> Iterable[tuple[int, list[str]]]:
        """Each with the number of the line on which it starts."""
        reader, done = csv.reader(io.StringIO(self.text, newline="\n"), delimiter=separator, strict=strict), 0
        try:
            for cells in reader:
                yield self.numbers[done], [cell.strip() for cell in cells]
                done = reader.line_num
        except csv.Error:
            raise InvalidData(
                f"Line {self.numbers[done]} leaves a quote open, or has a cell too long to read. "
                "Close the quote, or give `separator`."
            ) from None
