"""Parsing a call's body and query into options and checked cells. Parser processes import this, so it has no torch."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
import orjson
import pyarrow as pa
from pydantic import ValidationError
from pydantic_core import from_json

from hypnic.data.columns.cells import Cells, read_cells
from hypnic.data.readers.originals import Original
from hypnic.data.readers.request import read_file
from hypnic.data.writers.rows import label_name
from hypnic.errors import InvalidRequest, OverLimit
from hypnic.schemas.base import Request
from hypnic.schemas.calls import CallRequest, RowsRequest
from hypnic.schemas.datasets import Reading, ReadingOptions
from hypnic.service.http import validation
from hypnic.spec.transform import Transform

Options = TypeVar("Options", bound=CallRequest)
Schema = TypeVar("Schema", bound=Request)

MAX_ACTIVATIONS = 50_000_000  # rows × the model's widest layer
LARGE_BODY_BYTES = 2**22  # a longer one takes a tenth of a second or so to parse
FILE_OPTIONS = ("header", "skip_lines", "separator", "decimal", "encoding", "sheet", "variable", "transpose")

_ALL_BUT_PUNCTUATION = bytes(byte for byte in range(256) if byte not in b'"[{,')


def check_row_count(rows: int, width: int) -> None:
    """Raise `OverLimit` if so many rows are too many for a model whose widest layer has `width` units."""
    max_rows = MAX_ACTIVATIONS // width
    if rows > max_rows:
        raise OverLimit(f"This model takes at most {max_rows:,} rows in one call. Send them in parts.")


class Parsed(NamedTuple, Generic[Options]):
    options: Options  # with its `rows`, if it has any, left empty
    cells: Cells  # the rows; empty if the call takes none
    sent_records: bool = False  # whether the rows came keyed by column name
    reading: Reading | None = None  # of a file
    original: Original | None = None  # the file, if the reply is to hold it

    def save_bulk(self, path: Path) -> Self:
        """Move the cells and the file's table to a file, and return the rest. To pickle them would stall the server."""
        with path.open("wb") as file:
            np.save(file, self.cells.values)
            if self.original is not None:
                with pa.ipc.new_stream(file, self.original.table.schema) as stream:
                    stream.write_table(self.original.table)
        return self._with_bulk(np.empty(0), None)

    def load_bulk(self, path: Path) -> Self:
        """Undo `save_bulk`."""
        with path.open("rb") as file:
            values = np.load(file)
            table = None if self.original is None else pa.ipc.open_stream(file.read()).read_all()
        return self._with_bulk(values, table)

    def _with_bulk(self, values: Any, table: Any) -> Self:
        original = self.original and self.original._replace(table=table)
        return self._replace(cells=self.cells._replace(values=values), original=original)


@dataclass
class BodyParser(Generic[Options]):
    """All that it takes to parse one call's body. It can be pickled and sent to a parser process."""

    schema: type[Options]
    query: dict[str, str]
    is_json: bool  # by its Content-Type
    transform: Transform
    width: int  # of the model's widest layer
    returns_files: bool = False  # whether the reply to a file is that file, unless the options say otherwise

    @property
    def takes_rows(self) -> bool:
        return issubclass(self.schema, RowsRequest)

    def parse(self, body: bytes) -> Parsed[Options]:
        if not self.takes_rows:
            options = _validate(self.schema, self.query, self._decode_json(body))
            return Parsed(options, Cells(np.empty(0)))
        # JSON under another Content-Type is no file, and `_decode_json` says what to do about it.
        is_file = bool(body) and not self.is_json and not body.startswith(b"{")
        return self._parse_file(body) if is_file else self._parse_json_rows(body)

    def parse_in_place(self, path: Path) -> Parsed[Options]:
        """Parse the body in a file, and leave the bulk of the result in its place."""
        return self.parse(path.read_bytes()).save_bulk(path)

    def _parse_file(self, body: bytes) -> Parsed[Options]:
        file_query = {name: self.query[name] for name in FILE_OPTIONS if name in self.query}
        call_query = {name: value for name, value in self.query.items() if name not in FILE_OPTIONS}
        file_options = _validate(ReadingOptions, file_query, {}).model_dump(exclude_unset=True)
        options = _validate(self.schema, call_query, {"rows": [[]]})  # the schema insists on a row
        max_cells = MAX_ACTIVATIONS // self.width * self.transform.columns
        keep_original = self.returns_files and not options.answer_only
        file = read_file(self.transform, body, max_cells=max_cells, keep_original=keep_original, **file_options)
        parsed = self._with_rows(options, file.rows, sent_records=False)
        return parsed._replace(reading=file.reading, original=file.original)

    def _parse_json_rows(self, body: bytes) -> Parsed[Options]:
        if len(body) > LARGE_BODY_BYTES:
            # As Python's lists and numbers, JSON takes up to 30 times its bytes. So count before parsing.
            check_row_count(self._estimate_rows(body), self.width)
        fields = self._decode_json(body)
        options = _validate(self.schema, self.query, fields)
        rows = _pack_bytes(fields["rows"], self.transform.columns)
        sent_records = isinstance(fields["rows"][0], dict)
        if sent_records and self.transform.classes:  # so that a sample can be sent back as it came
            _drop_key(rows, label_name(self.transform))
        return self._with_rows(options, rows, sent_records=sent_records)

    def _with_rows(self, options: Options, rows: Any, *, sent_records: bool) -> Parsed[Options]:
        check_row_count(len(rows), self.width)
        return Parsed(options.model_copy(update={"rows": []}), read_cells(self.transform, rows), sent_records)

    def _estimate_rows(self, body: bytes) -> int:
        """Return a lower bound on the rows in a JSON body, from its brackets and commas alone."""
        unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
        marks = np.frombuffer(unescaped.translate(None, _ALL_BUT_PUNCTUATION), np.uint8)
        is_quote = marks == ord('"')
        in_string = np.logical_xor.accumulate(is_quote) | is_quote
        marks = marks[~in_string]
        commas = int(np.count_nonzero(marks == ord(",")))
        rows_by_brackets = len(marks) - commas - 2  # the body and its list of rows open one each
        cells_per_row = self.transform.columns + len(self.transform.other_columns) + bool(self.transform.classes)
        rows_by_commas = (commas - len(self.schema.model_fields)) // cells_per_row
        return max(rows_by_brackets, rows_by_commas)

    def _decode_json(self, body: bytes) -> dict[str, Any]:
        if not body:
            return {}
        if not self.is_json:
            raise InvalidRequest(validation.SEND_JSON)
        try:
            fields = _load_json(body)
        except ValueError as error:
            raise InvalidRequest(f"The body is not JSON: {error}.") from None
        if not isinstance(fields, dict):
            raise InvalidRequest("body: Input should be an object with named fields.")
        return fields


def _drop_key(rows: list[Any], key: str) -> None:
    for row in rows:
        if isinstance(row, dict):
            row.pop(key, None)


def _validate(schema: type[Schema], query: dict[str, str], fields: dict[str, Any]) -> Schema:
    try:
        return schema.model_validate(query | fields, strict=False if query else None)  # a query holds only text
    except ValidationError as error:
        faults = error.errors(include_input=False)[: validation.MAX_ERRORS]
        located = [{**fault, "loc": ("body", *fault["loc"])} for fault in faults]
        raise InvalidRequest(validation.describe(located)) from None


def _load_json(body: bytes) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(body)
    return from_json(body)  # at half the speed, but it takes NaN, which is how Python writes a missing number


def _pack_bytes(rows: list[Any], columns: int) -> Any:
    """Return rows of whole numbers from 0 to 255 as an array, and any others as they are.

    Most wide data is of that kind, and going through `bytearray` is eight times as fast as `np.array`.
    """
    if all(type(row) is list and len(row) == columns for row in rows):
        with suppress(TypeError, ValueError):
            return np.frombuffer(b"".join(map(bytearray, rows)), np.uint8).reshape(-1, columns)
    return rows
