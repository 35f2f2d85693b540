"""From a call's body and query to its request, whose rows are checked cells. Parser processes run this too."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import ValidationError
from pydantic_core import from_json

from hypnic.data.columns.cells import to_cells
from hypnic.data.readers.request import read_rows
from hypnic.errors import InvalidRequest, OverLimit
from hypnic.schemas.base import Request
from hypnic.schemas.calls import RowsRequest
from hypnic.schemas.datasets import ReadingOptions
from hypnic.service.http.validation import SEND_JSON, describe
from hypnic.spec.transform import Transform

Asked = TypeVar("Asked", bound=Request)

MAX_BYTES = 2**27  # of a body with rows
LARGE = 2**22  # a longer one takes a tenth of a second or so to parse
FILE_OPTIONS = ("header", "skip_lines", "separator", "decimal", "encoding", "sheet", "variable", "transpose")
NOT_MARKS = bytes(byte for byte in range(256) if byte not in b'"[{,')
MAX_STATES = 50_000_000  # rows × the model's widest layer


def check_count(rows: int, width: int) -> None:
    if rows > (most := MAX_STATES // width):
        raise OverLimit(f"This model takes at most {most:,} rows in one call. Send them in parts.")


class Parsed(NamedTuple, Generic[Asked]):
    request: Asked  # without its rows
    cells: NDArray[Any]  # empty if the call takes none
    records: bool  # whether they came keyed by name


class Reading(NamedTuple, Generic[Asked]):
    """All that it takes to understand a body."""

    schema: type[Asked]
    query: dict[str, str]
    is_json: bool
    transform: Transform
    width: int  # of the model's widest layer

    @property
    def takes_rows(self) -> bool:
        return issubclass(self.schema, RowsRequest)

    def parse(self, body: bytes) -> Parsed[Asked]:
        if not self.takes_rows:
            return Parsed(_validate(self.schema, self.query, self._decode(body)), np.empty(0), False)
        if body and not self.is_json and not body.startswith(b"{"):
            query = dict(self.query)
            options = _validate(ReadingOptions, {name: query.pop(name) for name in FILE_OPTIONS if name in query}, {})
            request, records = _validate(self.schema, query, {"rows": [[]]}), False
            most_cells = MAX_STATES // self.width * self.transform.columns
            rows = read_rows(self.transform, body, max_cells=most_cells, **options.model_dump(exclude_unset=True))
        else:
            if len(body) > LARGE:
                self._check_before_parsing(body)
            request = _validate(self.schema, self.query, fields := self._decode(body))
            rows, records = _packed(fields["rows"], self.transform.columns), isinstance(fields["rows"][0], dict)
        check_count(len(rows), self.width)
        return Parsed(request.model_copy(update={"rows": []}), to_cells(self.transform, rows), records)

    def parse_in_place(self, path: Path) -> Parsed[Asked]:
        """The file's body is replaced by the cells, as npy. To pickle either would hold up the server's loop."""
        parsed = self.parse(path.read_bytes())
        with path.open("wb") as file:
            np.save(file, parsed.cells)
        return parsed._replace(cells=np.empty(0))

    def _check_before_parsing(self, body: bytes) -> None:
        """As Python's lists and numbers, JSON takes up to 30 times its bytes. So rows and cells are counted first."""
        marks = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, NOT_MARKS), np.uint8)
        quotes = marks == ord('"')
        marks = marks[~(np.logical_xor.accumulate(quotes) | quotes)]  # those outside strings
        commas = int(np.count_nonzero(marks == ord(",")))
        cells_a_row = self.transform.columns + len(self.transform.other_columns)
        check_count(max(len(marks) - commas - 2, (commas - len(self.schema.model_fields)) // cells_a_row), self.width)

    def _decode(self, body: bytes) -> dict[str, Any]:
        if not body:
            return {}
        if not self.is_json:
            raise InvalidRequest(SEND_JSON)
        try:
            fields = _loads(body)
        except ValueError as error:
            raise InvalidRequest(f"The body is not JSON: {error}.") from None
        if not isinstance(fields, dict):
            raise InvalidRequest("body: Input should be an object with named fields.")
        return fields


def _validate(schema: type[Asked], query: dict[str, str], fields: dict[str, Any]) -> Asked:
    try:
        return schema.model_validate(query | fields, strict=False if query else None)  # a query holds only text
    except ValidationError as error:
        found = error.errors(include_input=False)[:10]
        raise InvalidRequest(describe([{**each, "loc": ("body", *each["loc"])} for each in found])) from None


def _loads(body: bytes) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(body)
    return from_json(body)  # at half the speed, but it takes NaN, which is how Python writes a missing number


def _packed(rows: list[Any], columns: int) -> Any:
    """Whole numbers from 0 to 255, as most wide data is, become an array eight times as fast by way of bytes."""
    if all(type(row) is list and len(row) == columns for row in rows):
        with suppress(TypeError, ValueError):
            return np.frombuffer(b"".join(map(bytearray, rows)), np.uint8).reshape(-1, columns)
    return rows
