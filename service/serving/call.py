"""One call on a model, from its headers to the last byte of its reply."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple
from urllib.parse import parse_qsl

from numpy.typing import NDArray
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from hypnic.data.columns.cells import Cells
from hypnic.errors import InvalidRequest, NotFound, OverLimit
from hypnic.model import Model, Order
from hypnic.service.context import Context
from hypnic.service.http import auth
from hypnic.service.serving import forms
from hypnic.service.serving.bodies import MAX_BYTES, Asked, Reading, check_count
from hypnic.service.serving.budget import Claim
from hypnic.service.serving.forms import Answer
from hypnic.service.serving.intake import read_body
from hypnic.service.serving.scheduler import LIGHT_WORK, work_of
from hypnic.store.catalog.sources import Source, find_source

MAX_ROW_STEPS = 2_000_000
MAX_OPTIONS_BYTES = 2**22  # a body with no rows but `clamp`

CALL_BYTES = 2**20  # the least that a call counts for, which also bounds how many there are
STATE_BYTES = 16  # for each row and unit of the widest layer: the units, the result, and copies on the way
SMALL_STATES = 2**19  # so many are checked and coded within a millisecond
PIECE_BYTES = 2**22  # of a reply, written and then sent
BUFFER_BYTES = 2**16  # what uvicorn holds for a slow reader without telling us to wait
READS = 3  # a running job may replace its checkpoint during one


@dataclass
class Call(Generic[Asked]):
    model: Model
    request: Asked
    rows: Cells
    records: bool  # whether they came keyed by name
    _width: int  # of its widest layer
    _server: Context
    _user: str
    _memory: Claim
    _receive: Receive

    async def fill(self, count: int, place: Callable[[], Order]) -> NDArray[Any]:
        """The result of the order for so many rows that `place` makes, when its turn has come."""
        check_count(count, self._width)
        server, states = self._server, count * self._width
        self._memory.grow_to(STATE_BYTES * states)
        order = await server.chores.run(place, small=states <= SMALL_STATES)
        if (row_steps := order.count * order.steps) > MAX_ROW_STEPS:
            raise OverLimit(f"The rows' count × steps is {row_steps:,}, and the limit is {MAX_ROW_STEPS:,}.")
        with Claim(server.work, self._user) as claim:
            claim.grow_to(work := work_of(order, self._width))
            result = server.scheduler.fill(self._user, self.model, order, work)
            return await (result if work <= LIGHT_WORK else self._unless_gone(result))

    async def _unless_gone(self, result: asyncio.Future[NDArray[Any]]) -> NDArray[Any]:
        gone: asyncio.Future[Any] = asyncio.ensure_future(self._receive())  # after the body, only a disconnection comes
        try:
            await asyncio.wait([gone, result], return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise ClientDisconnect
            return result.result()
        finally:
            gone.cancel()
            result.cancel()


class Endpoint(NamedTuple, Generic[Asked]):
    answer: Callable[[Call[Asked]], Awaitable[Answer]]
    schema: type[Asked]
    forms: tuple[str, ...]

    async def serve(self, server: Context, scope: Scope, receive: Receive, send: Send) -> None:
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        user = (await auth.recent_key(server, headers.get(b"authorization"))).owner_id
        with Claim(server.memory, user) as memory:
            memory.grow_to(CALL_BYTES)
            source, model = await _load(server, user, scope["path_params"]["id"], memory)
            transform, width = model.transform, model.parts.width
            form = forms.choose(headers.get(b"accept", ""), forms.possible(self.forms, transform))
            query = dict(parse_qsl(scope["query_string"].decode("latin-1"))) if scope["query_string"] else {}
            reading = Reading(self.schema, query, _is_json(headers.get(b"content-type", "")), transform, width)

            limit = MAX_BYTES if reading.takes_rows else MAX_OPTIONS_BYTES
            body = await read_body(receive, int(headers.get(b"content-length", 0)), limit, memory)
            request, cells, records = await server.parsers.parse(user, reading, body)
            answer = await self.answer(
                Call(model, request, Cells(cells), records, width, server, user, memory, receive)
            )
            del cells
            await _reply(server, send, form, answer, source, model)


def _is_json(content_type: str) -> bool:
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type == "multipart/form-data":
        raise InvalidRequest("Send a file as the body itself, as `curl --data-binary @PATH` does, and not in a form.")
    return media_type == forms.JSON or media_type.endswith("+json")


async def _load(server: Context, user: str, name: str, memory: Claim, reads: int = READS) -> tuple[Source, Model]:
    source = await server.lookups.get(find_source, user, name)
    if not server.models.has(source):
        memory.grow_to(source.size)  # the cache may drop it while this call still holds it
    try:
        return source, await server.models.load(source)
    except NotFound:
        if reads == 1:
            raise
    server.lookups.forget()
    return await _load(server, user, name, memory, reads - 1)


async def _reply(server: Context, send: Send, form: str, answer: Answer, source: Source, model: Model) -> None:
    blocks = forms.WRITERS[form](answer, model.transform)
    write = partial(server.chores.run, partial(_gather, blocks), small=answer.values.size <= forms.SMALL_CELLS[form])
    piece, more = await write()
    media_type = f"{form}; charset=utf-8" if form.startswith("text/") else form
    headers = [(b"content-type", media_type.encode()), (b"hypnic-model", source.name.encode())]
    if "seed" in answer.more:
        headers.append((b"hypnic-seed", b"%d" % answer.more["seed"]))
    if not more:
        headers.append((b"content-length", b"%d" % len(piece)))
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    # A send first waits for the last to drain. So an empty one at the end keeps a slow reader's bytes in their budget.
    while more or len(piece) > BUFFER_BYTES:
        await send({"type": "http.response.body", "body": piece, "more_body": True})
        piece, more = await write() if more else (b"", False)
    await send({"type": "http.response.body", "body": piece})


def _gather(blocks: Iterator[bytes]) -> tuple[bytes, bool]:
    """The next piece of a reply, and whether there may be more."""
    taken, size = [], 0
    for block in blocks:
        taken.append(block)
        if (size := size + len(block)) >= PIECE_BYTES:
            break
    return b"".join(taken), size >= PIECE_BYTES
