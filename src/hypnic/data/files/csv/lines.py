"""A CSV file as batches of lines, and a line as cells."""

import csv
import io
from collections.abc import Generator, Iterator
from typing import IO, NamedTuple

from hypnic.data.files.cells import is_number, shown
from hypnic.data.files.limits import MAX_COLUMNS, check_columns
from hypnic.errors import InvalidData, OverLimit

_BATCH = 1 << 20
_MAX_LINE = 64 * MAX_COLUMNS
_BLANK = ", \t\n"  # spreadsheets save an empty row as commas
_SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "vertical bars"}
_UNKNOWN = "The file's format is unknown: {}. Send IDX, npy, npz, or CSV saved as UTF-8."


class Line(NamedTuple):
    number: int
    text: str

    def cells(self) -> list[str]:
        check_columns(self.text.count(",") - 1)  # labels and an index are not columns
        if self.text.count('"') % 2:
            raise InvalidData(f"Line {self.number} leaves a quote open. Close it: a cell cannot span lines.")
        try:
            return [cell.strip() for cell in next(csv.reader([self.text], skipinitialspace=True))]
        except csv.Error:
            raise InvalidData(f"Line {self.number} has a cell too long to read. Separate cells with commas.") from None

    def refuse_other_separators(self, cell: str) -> None:
        """Name the real cause, if `cell` looks like several."""
        separator = next((name for mark, name in _SEPARATORS.items() if mark in cell), None)
        if not separator and sum(map(is_number, cell.split())) > 1:
            separator = "spaces"
        if separator:
            raise InvalidData(
                f"Line {self.number} seems to be separated by {separator}: it has {shown(cell)}. "
                "Save the file with commas between cells and points in decimals."
            )


class Batch(NamedTuple):
    start: int  # the number of its first line
    text: str

    def texts(self) -> list[str]:
        return [text for text in self.text.split("\n") if text.lstrip(_BLANK)]

    def lines(self) -> Iterator[Line]:
        numbered = enumerate(self.text.split("\n"), self.start)
        return (Line(number, text) for number, text in numbered if text.lstrip(_BLANK))

    def after(self, number: int) -> "Batch":
        """The part that follows the line with this number."""
        skipped = max(0, number + 1 - self.start)
        return Batch(self.start + skipped, "".join(self.text.split("\n", skipped)[skipped:]))


def batches(stream: IO[bytes]) -> Generator[Batch]:
    """The whole file, from its start. Close the generator while `stream` is still open."""
    stream.seek(0)
    reader = io.TextIOWrapper(stream, "utf-8-sig")
    start = 1
    try:
        while text := reader.read(_BATCH):
            text += (rest := reader.readline(_MAX_LINE))
            if (nul := text.find("\0")) >= 0:
                number = start + text.count("\n", 0, nul)
                raise InvalidData(_UNKNOWN.format(f"line {number} holds a NUL character, which text cannot"))
            if len(rest) == _MAX_LINE:
                raise OverLimit(f"A line is longer than the limit of {_MAX_LINE:,} characters. Send fewer columns.")
            if text.lstrip(_BLANK):
                yield Batch(start, text)
            start += text.count("\n")
    except UnicodeDecodeError:
        raise InvalidData(_UNKNOWN.format("it is neither an array nor UTF-8 text")) from None
    finally:
        reader.detach()  # or it would close the caller's file
