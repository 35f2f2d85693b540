"""Taking in a call's body: counted before it is read, and parsed where that holds up no one else."""

import asyncio
import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO
from weakref import WeakValueDictionary

import anyio.to_process
import numpy as np
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hypnic.errors import BodyTooLarge, RequestTimeout
from hypnic.service.serving.bodies import LARGE, Asked, Parsed, Reading
from hypnic.service.serving.budget import Claim
from hypnic.service.serving.chores import Chores
from hypnic.spec.transform import Transform

SILENCE_SECONDS = 60
SWELLING = 8  # what a byte of a body takes as cells and units: "0," becomes two float32s and a float64
SMALL_JSON, SMALL_NPY = 2**16, 2**20  # bytes that take under a millisecond to parse
PARSERS = 2  # for large bodies, and as many for the others, which then need not wait. A user takes one at a time
NUMERIC_NPY = re.compile(rb"\x93NUMPY\x01\x00.\x00\{'descr': '.[biuf]", re.DOTALL)  # as np.save begins one


async def read_body(receive: Receive, declared: int, limit: int, memory: Claim) -> list[bytes]:
    """`declared` is its Content-Length, or 0."""
    chunks: list[bytes] = []
    size, more = 0, True
    while True:
        if (known := max(declared, size)) > limit:
            raise BodyTooLarge(f"This call takes a body of at most {limit:,} bytes.")
        memory.grow_to(SWELLING * known)
        if not more:
            return chunks
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                message = await receive()
        except TimeoutError:
            raise RequestTimeout(f"No more of the body came for {SILENCE_SECONDS} seconds.") from None
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message["body"])
        size, more = size + len(chunks[-1]), message["more_body"]


def draining(app: ASGIApp) -> ASGIApp:
    """Passes over the rest of a refused body a piece at a time. Left to uvicorn, a few dozen would fill the loop."""
    line = asyncio.Lock()

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        unread = True

        async def read() -> Message:
            nonlocal unread
            unread = (message := await receive()).get("more_body", False)
            return message

        async def write(message: Message) -> None:
            if unread and "body" in message:
                await send({**message, "more_body": True})  # the caller has its whole reply with this
                with suppress(TimeoutError):
                    while unread:
                        async with line:  # one piece, of one body, in each round of the loop
                            await asyncio.sleep(0)
                        await asyncio.wait_for(read(), SILENCE_SECONDS)
                message = {"type": message["type"]}
            await send(message)

        await app(scope, read, write)

    return serve


class Parsers:
    """Parsing JSON or a file holds the GIL from start to end, so all but small bodies go to other processes."""

    def __init__(self, chores: Chores) -> None:
        self._chores = chores
        self._processes = {large: anyio.CapacityLimiter(PARSERS) for large in (False, True)}
        self._turns: WeakValueDictionary[tuple[str, bool], asyncio.Lock] = WeakValueDictionary()

    async def parse(self, user: str, reading: Reading[Asked], chunks: list[bytes]) -> Parsed[Asked]:
        """Empties `chunks`."""
        size = sum(map(len, chunks))

        def here() -> Parsed[Asked]:
            body = b"".join(chunks)
            chunks.clear()
            return reading.parse(body)

        if size <= (0 if reading.takes_rows and not reading.is_json else SMALL_JSON):
            return await self._chores.run(here, small=True)
        if not reading.is_json and _is_bare_array(chunks, reading.transform):
            return await self._chores.run(here, small=size <= SMALL_NPY)
        large = size > LARGE
        async with self._turns.setdefault((user, large), asyncio.Lock()):
            with os.fdopen(os.memfd_create("body"), "r+b") as file:  # it has no name, so a crash leaves nothing behind
                await self._chores.run(partial(_pour, chunks, file), small=size <= SMALL_NPY)
                path = Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")
                parsed = await anyio.to_process.run_sync(reading.parse_in_place, path, limiter=self._processes[large])
                cells = await self._chores.run(partial(np.load, path), small=path.stat().st_size <= LARGE)
        return parsed._replace(cells=cells)


def _is_bare_array(chunks: list[bytes], transform: Transform) -> bool:
    """An npy file of numbers, for a model of numbers: its bytes are the cells already."""
    start = b"".join(chunk[:64] for chunk in chunks[:2])
    return bool(NUMERIC_NPY.match(start)) and not transform.has_text


def _pour(chunks: list[bytes], file: BinaryIO) -> None:
    file.writelines(chunks)
    file.flush()
    chunks.clear()
