"""The steps of one call on a model: `admit` it, `run` it, and `reply`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic
from urllib.parse import parse_qsl

import numpy as np
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from numpy.typing import NDArray
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from hypnic.data.columns.cells import Cells
from hypnic.errors import InvalidRequest, NotFound, OverLimit
from hypnic.model import InferenceRequest, Model
from hypnic.service.context import Context, get_context
from hypnic.service.http.auth import authenticate
from hypnic.service.http.bodies import read_body
from hypnic.service.serving import formats
from hypnic.service.serving.answer import Answer, SentFile
from hypnic.service.serving.budget import Reservation
from hypnic.service.serving.formats import Format
from hypnic.service.serving.parsing import BodyParser, Options, Parsed, check_row_count
from hypnic.service.serving.scheduler import MAX_BATCH_WORK, estimate_work
from hypnic.service.serving.shortcut import hold_until_sent
from hypnic.service.serving.signature import Signature
from hypnic.store.catalog.sources import Source, find_source

MAX_ROWS_BODY_BYTES = 2**27
MAX_OPTIONS_BODY_BYTES = 2**22  # with no rows but `clamp`
MAX_ROW_STEPS = 2_000_000

# What a call counts for in the memory budget is the largest of these estimates.
MIN_CALL_BYTES = 2**20  # which also bounds the number of calls
BYTES_PER_BODY_BYTE = 8  # "0," becomes two float32s and a float64
BYTES_PER_FILE_BYTE = 4  # of its cells in memory, if it is to come back: they, the new table, and the reply
BYTES_PER_ACTIVATION = 16  # for each row and unit of the widest layer: the units, the result, and copies on the way

INLINE_ACTIVATIONS = 2**19  # so many are checked and encoded within a millisecond
REPLY_CHUNK_BYTES = 2**22
SEND_BUFFER_BYTES = 2**16  # what uvicorn holds for a slow reader without making us wait
LOAD_TRIES = 3  # a running job may replace its checkpoint during one

HEADER_OF_FIELD = {"seed": "Hypnic-Seed", "unknown_cells": "Hypnic-Unknown-Cells"}
READING_FIELDS = {"header", "skip_lines", "separator", "decimal"}  # what the next part of a file must be read with


class _ChunkedResponse(StreamingResponse):
    """A stream with no task that watches for a disconnection. That costs a reply of 100 kB a tenth of its time."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.stream_response(send)


@dataclass
class Call(Generic[Options]):
    """A call that has been admitted, with its model loaded and its body parsed."""

    model: Model
    body: Parsed[Options]
    format: Format  # of the reply

    _server: Context
    _request: Request
    _user_id: str
    _source: Source
    _memory: Reservation

    unknown: NDArray[np.bool_] | None = None  # once it has run: the cells whose values the model does not know

    @property
    def options(self) -> Options:
        return self.body.options

    @property
    def rows(self) -> Cells:
        return self.body.cells

    async def run(self, row_count: int, prepare: Callable[[], InferenceRequest]) -> Any:
        """Queue the request that `prepare` makes, for so many rows, and return the model's result."""
        server = self._server
        width = self.model.parts.width
        check_row_count(row_count, width)
        activations = row_count * width
        self._memory.grow_to(BYTES_PER_ACTIVATION * activations)

        inference = await server.executor.run(prepare, inline=activations <= INLINE_ACTIVATIONS)
        self.unknown = inference.unknown
        row_steps = inference.count * inference.steps
        if row_steps > MAX_ROW_STEPS:
            raise OverLimit(f"The rows' count × steps is {row_steps:,}, and the limit is {MAX_ROW_STEPS:,}.")

        work = estimate_work(inference, width)
        with server.work_budget.reserve(self._user_id) as reservation:
            reservation.grow_to(work)
            result = server.scheduler.submit(self._user_id, self.model, inference, work)
            if work <= MAX_BATCH_WORK:  # too brief to be worth a task that watches the connection
                return await result
            return await _cancel_on_disconnect(result, self._request)

    async def reply(self, answer: Answer) -> Response:
        """Return the answer in the format that the caller asked for. A long one is streamed."""
        answer = self._completed(answer)
        headers = self._headers(answer)
        blocks = self.format.write(answer, self.model.transform)
        inline = answer.values.size <= self.format.inline_cells and answer.file is None
        write_chunk = partial(self._server.executor.run, partial(_next_chunk, blocks), inline=inline)
        first = await write_chunk()
        if len(first) <= SEND_BUFFER_BYTES:
            return Response(first, headers=headers, media_type=self.format.media_type)
        if len(first) < REPLY_CHUNK_BYTES:
            headers["Content-Length"] = str(len(first))
        # Even one chunk is streamed: a stream ends only once it has drained, so a slow reader's bytes stay reserved.
        return _ChunkedResponse(_stream(first, write_chunk), headers=headers, media_type=self.format.media_type)

    def _completed(self, answer: Answer) -> Answer:
        """Add what any call's answer may have: its place in the whole, the file, and the count of unknown cells."""
        body = self.body
        if body.options.offset:
            answer = answer._replace(offset=body.options.offset)
        if body.original and body.reading:
            answer = answer._replace(file=SentFile(body.original, body.reading, body.cells.values))
        unknown_cells = 0 if self.unknown is None else int(np.count_nonzero(self.unknown))
        if unknown_cells:
            answer = answer._replace(other_fields={**answer.other_fields, "unknown_cells": unknown_cells})
        return answer

    def _headers(self, answer: Answer) -> dict[str, str]:
        headers = {"Hypnic-Model": self._source.name, "Hypnic-Rows": str(len(answer.values))}
        for field, header in HEADER_OF_FIELD.items():
            if field in answer.other_fields:
                headers[header] = str(answer.other_fields[field])
        reading = self.body.reading
        if reading and reading.format == "csv":
            headers["Hypnic-Reading"] = reading.model_dump_json(include=READING_FIELDS, exclude_none=True)
        return headers


async def admit(request: Request, signature: Signature[Options]) -> Call[Options]:
    """Check a call's key, load its model and parse its body. Memory is reserved for each before it is used."""
    server = await get_context(request)
    key = await authenticate(request, server.lookups.get)  # a key of any scope will do
    user_id = key.owner_id
    memory = hold_until_sent(request, server.memory_budget.reserve(user_id))
    memory.grow_to(MIN_CALL_BYTES)

    source, model = await _load_model(server, user_id, request.path_params["id"], memory)
    format = formats.choose(request.headers.get("accept", ""), signature.formats, model.transform)

    returns_files = signature.returns_files and format.holds_files
    query = _query(request)
    parser = BodyParser(signature.request, query, _is_json(request), model.transform, model.parts.width, returns_files)
    limit = MAX_ROWS_BODY_BYTES if parser.takes_rows else MAX_OPTIONS_BODY_BYTES
    chunks = await read_body(request, limit, admit=lambda size: memory.grow_to(BYTES_PER_BODY_BYTE * size))
    body = await server.parsers.parse(user_id, parser, chunks)
    if body.original:
        memory.grow_to(BYTES_PER_FILE_BYTE * body.original.table.nbytes)
    return Call(model, body, format, server, request, user_id, source, memory)


def _query(request: Request) -> dict[str, str]:
    """Return the query's parameters. Unlike `request.query_params`, this leaves out the blank ones."""
    query: bytes = request.scope["query_string"]
    return dict(parse_qsl(query.decode("latin-1"))) if query else {}


def _is_json(request: Request) -> bool:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "multipart/form-data":
        raise InvalidRequest("Send a file as the body itself, as `curl --data-binary @PATH` does, and not in a form.")
    return media_type == formats.JSON.media_type or media_type.endswith("+json")


async def _load_model(server: Context, user_id: str, name: str, memory: Reservation) -> tuple[Source, Model]:
    tries_left = LOAD_TRIES
    while True:
        source = await server.lookups.get(find_source, user_id, name)
        if not server.models.has(source):
            memory.grow_to(source.size)  # the cache may drop the model while this call still holds it
        try:
            return source, await server.models.load(source)
        except NotFound:
            tries_left -= 1
            if not tries_left:
                raise
        server.lookups.clear()


async def _cancel_on_disconnect(result: asyncio.Future[Any], request: Request) -> Any:
    """Wait for a result, but drop it if the caller leaves first."""
    disconnect: asyncio.Future[Any] = asyncio.ensure_future(request.receive())  # nothing else comes after the body
    try:
        await asyncio.wait([disconnect, result], return_when=asyncio.FIRST_COMPLETED)
        if not result.done():
            raise ClientDisconnect
        return result.result()
    finally:
        disconnect.cancel()
        result.cancel()


def _next_chunk(blocks: Iterator[bytes]) -> bytes:
    """Join the next blocks of a reply. Only the last chunk is shorter than `REPLY_CHUNK_BYTES`."""
    taken = []
    size = 0
    for block in blocks:
        taken.append(block)
        size += len(block)
        if size >= REPLY_CHUNK_BYTES:
            break
    return b"".join(taken)


async def _stream(chunk: bytes, write_chunk: Callable[[], Awaitable[bytes]]) -> AsyncIterator[bytes]:
    yield chunk
    while len(chunk) >= REPLY_CHUNK_BYTES:
        chunk = await write_chunk()
        yield chunk
