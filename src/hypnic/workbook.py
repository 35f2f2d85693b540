"""Writing a table as an xlsx workbook, for the server's replies and for the client's long calls."""

import math
import re
from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import IO, Any

import pyarrow as pa
from xlsxwriter import Workbook

from hypnic.errors import OverLimit

# A worksheet's own limits. One of its rows is for the header.
MAX_ROWS = 2**20 - 1
MAX_COLUMNS = 2**14
MAX_CHARACTERS = 2**15 - 1  # of a cell
MAX_DIGITS = 15  # a spreadsheet rounds a longer number
FIRST_YEAR = 1900

# Marks in an Arrow field's metadata, which last through Parquet.
UNTYPED = b"hypnic.untyped"  # the cells are text that may stand for numbers. Its value is their decimal mark
UNNAMED = b"hypnic.unnamed"  # the name was made up, so a table whose first column has this mark gets no header


def has_mark(field: pa.Field, mark: bytes) -> bool:
    return mark in (field.metadata or {})


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise OverLimit(
            f"A worksheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Ask for Parquet or CSV."
        )


def write(schema: pa.Schema, tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    """Write the tables one below another, on one sheet. Text is always text, and never a formula or a link."""
    with Workbook(file, {"constant_memory": True}) as book:
        sheet = _Sheet(book)
        if not has_mark(schema.field(0), UNNAMED):
            sheet.add_row(schema.names)
        for table in tables:
            for batch in table.to_batches(1024):
                for row in zip(*map(_cells, schema, batch.columns), strict=True):
                    sheet.add_row(row)


def _cells(field: pa.Field, column: pa.Array) -> list[Any]:
    if pa.types.is_float32(column.type):  # by way of its text, 0.1 stays 0.1
        column = column.cast(pa.string()).cast(pa.float64())
    cells: list[Any] = column.to_pylist()
    if not has_mark(field, UNTYPED):
        return cells
    decimal = field.metadata[UNTYPED].decode()
    is_number = re.compile(f"-?(0|[1-9][0-9]*)({re.escape(decimal)}[0-9]+)?").fullmatch
    return [Decimal(cell.replace(",", ".")) if cell and is_number(cell) else cell for cell in cells]


class _Sheet:
    def __init__(self, book: Workbook) -> None:
        self._sheet = book.add_worksheet()
        self._row = 0
        self._date = book.add_format({"num_format": "yyyy-mm-dd"})
        self._time = book.add_format({"num_format": "hh:mm:ss"})
        self._date_and_time = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def add_row(self, cells: Iterable[Any]) -> None:
        for column, cell in enumerate(cells):
            is_blank = cell is None or cell == "" or cell != cell
            if not is_blank:
                self._add_cell(column, cell)
        self._row += 1

    def _add_cell(self, column: int, cell: Any) -> None:
        if isinstance(cell, bool):
            self._sheet.write_boolean(self._row, column, cell)
        elif _is_exact_number(cell):
            self._sheet.write_number(self._row, column, cell)
        elif getattr(cell, "tzinfo", None):  # a spreadsheet's times have no zone
            self._add_text(column, str(cell))
        elif isinstance(cell, time):
            self._sheet.write_datetime(self._row, column, cell, self._time)
        elif isinstance(cell, date) and cell.year >= FIRST_YEAR:
            style = self._date_and_time if isinstance(cell, datetime) else self._date
            self._sheet.write_datetime(self._row, column, cell, style)
        else:
            self._add_text(column, str(cell))

    def _add_text(self, column: int, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise OverLimit(f"A worksheet's cell holds at most {MAX_CHARACTERS:,} characters. Ask for Parquet or CSV.")
        self._sheet.write_string(self._row, column, text)


def _is_exact_number(cell: Any) -> bool:
    """Return whether a spreadsheet can hold the cell as a number. It would round the end off a long id."""
    if isinstance(cell, float):
        return math.isfinite(cell)
    if isinstance(cell, int):
        return bool(abs(cell) < 10**MAX_DIGITS)
    if isinstance(cell, Decimal):
        return bool(abs(cell) < 10**MAX_DIGITS) and Decimal(repr(float(cell))) == cell
    return False
