"""Making one call on a model, in as many requests as the server's limits need."""

import json
import os
from collections.abc import Generator, Iterator, Mapping
from io import IOBase
from typing import Any, BinaryIO

import httpx2
import numpy as np

from hypnic.client import arrays, cutting, files, terminal
from hypnic.client.connection import Connection
from hypnic.client.cutting import Cutter, Part
from hypnic.client.formats import MEDIA_TYPES, Call
from hypnic.client.ids import path_segment
from hypnic.errors import BodyTooLarge, Conflict, HypnicError, OverLimit

TOO_LARGE = (OverLimit, BodyTooLarge)


class ModelCall:
    """One call. Each request says where its rows stand in the whole, so the answer does not depend on the cuts."""

    def __init__(
        self, connection: Connection, model: str, call: Call, accept: str, options: Mapping[str, Any], progress: bool
    ) -> None:
        self.accept = accept
        self._connection = connection
        self._model = model
        self._call = call
        self._options = {name: value for name, value in options.items() if value is not None}
        self._progress = progress
        self._answered_by: str | None = None
        if "clamp" in self._options:
            self._options["clamp"] = arrays.as_json_row(self._options["clamp"])

        # These add up the replies so far.
        self.rows = 0
        self.unknown_cells = 0
        self.seed: int | None = None

    def replies(self, rows: Any) -> Generator[httpx2.Response]:
        """Yield the reply to each part, in order. `rows` is a file, a table as `arrays` has them, or None."""
        if rows is None:
            yield from self._send_parts(cutting.SampleCutter(self._options.get("count", 1)))
        elif files.is_file(rows):
            with files.open_input(rows) as file:
                yield from self._send_file(file)
        else:
            yield from self._send_parts(cutting.TableCutter(rows))

    def _send_file(self, file: BinaryIO) -> Iterator[httpx2.Response]:
        if file.seek(0, os.SEEK_END) <= cutting.TEXT_BYTES:
            try:
                reply = self._send(Part(file, 0))
            except TOO_LARGE:
                pass
            else:
                yield reply
                return
        with cutting.file_cutter(file, self._options) as cutter:
            yield from self._send_parts(cutter)

    def _send_parts(self, cutter: Cutter) -> Iterator[httpx2.Response]:
        """Send each part in turn. The server's limit depends on the model, so their size is halved until they fit."""
        is_one_picture = self.accept == MEDIA_TYPES["png"]
        size = cutter.length if is_one_picture else cutter.part_size
        start = 0
        part = cutter.cut(start, size)  # with no rows, the server is still asked, and says what is wrong
        with terminal.CallProgress(self._call, enabled=self._progress) as progress:
            while True:
                try:
                    reply = self._send(part)
                except TOO_LARGE as error:
                    size = (part.end - start + 1) // 2
                    smaller = cutter.cut(start, size)
                    if is_one_picture or smaller.end >= part.end:
                        raise _with_advice(error, part, cutter) from None
                    part = smaller
                    continue
                progress.update(part.end / cutter.length, self.rows)
                yield reply
                if part.end >= cutter.length:
                    return
                cutter.follow(json.loads(reply.headers.get("Hypnic-Reading", "{}")))
                start = part.end
                part = cutter.cut(start, size)

    def _send(self, part: Part) -> httpx2.Response:
        fields = {**self._options, **part.options}
        if self.rows:
            fields["offset"] = fields.get("offset", 0) + self.rows
        if self.seed is not None:
            fields["seed"] = self.seed
        try:
            reply = self._post(part.rows, fields)
        except HypnicError as error:
            if self.rows:
                error.args = (f"{error} That counts within the part that follows your first {self.rows:,} rows.",)
            raise
        self._take_note(reply.headers)
        return reply

    def _take_note(self, headers: httpx2.Headers) -> None:
        answered_by = headers["Hypnic-Model"]
        if self._answered_by not in (None, answered_by):
            raise Conflict(f"{self._model} has trained on between two parts of the call. Use a snapshot of it.")
        self._answered_by = answered_by
        is_checkpoint = "/" in answered_by
        if not is_checkpoint:
            self._model = answered_by  # an alias may move meanwhile

        self.rows += int(headers.get("Hypnic-Rows", 1))
        self.unknown_cells += int(headers.get("Hypnic-Unknown-Cells", 0))
        if "Hypnic-Seed" in headers:
            self.seed = int(headers["Hypnic-Seed"])

    def _post(self, rows: Any, fields: dict[str, Any]) -> httpx2.Response:
        path = f"/models/{path_segment(self._model)}/{self._call}"
        headers = {"Accept": self.accept}
        has_records_or_text = isinstance(rows, np.ndarray) and rows.dtype.hasobject
        if has_records_or_text:
            fields["rows"] = arrays.as_json(rows)
        if has_records_or_text or rows is None:
            if self._call in ("sample", "reconstruct", "impute"):
                fields.setdefault("records", False)
            return self._connection.send("POST", path, idempotent=True, json=fields, headers=headers)

        headers["Content-Type"] = "application/octet-stream"
        query = fields or None  # even an empty one takes time to encode
        file = rows if isinstance(rows, IOBase) else arrays.as_file(rows)
        return self._connection.send("POST", path, idempotent=True, content=file, headers=headers, params=query)


def _with_advice(error: HypnicError, part: Part, cutter: Cutter) -> HypnicError:
    is_whole_file = isinstance(part.rows, IOBase) and cutter.length == 1
    if is_whole_file:
        return type(error)(f"{error} This format goes in one call. CSV, Parquet, npy and FASTA may have any size.")
    return error
