"""Choosing where a body is parsed. Parsing holds the GIL throughout, so all but small bodies go to other processes."""

import asyncio
import os
import re
from functools import partial
from pathlib import Path
from typing import BinaryIO
from weakref import WeakValueDictionary

import anyio.to_process

from hypnic.service.serving.executor import Executor
from hypnic.service.serving.parsing import LARGE_BODY_BYTES, BodyParser, Options, Parsed

# Bodies of these sizes take under a millisecond.
INLINE_JSON_BYTES = 2**16
INLINE_NPY_BYTES = 2**20

PROCESSES = 2  # for large bodies, and as many again for the others, which then need not wait behind them
NUMERIC_NPY = re.compile(rb"\x93NUMPY\x01\x00.\x00\{'descr': '.[biuf]", re.DOTALL)  # as np.save begins one


class ParserPool:
    """Use it only from the event loop."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        # Both are keyed by whether the body is large. A user takes one process of each pool at a time.
        self._limiters = {is_large: anyio.CapacityLimiter(PROCESSES) for is_large in (False, True)}
        self._user_locks: WeakValueDictionary[tuple[str, bool], asyncio.Lock] = WeakValueDictionary()

    async def parse(self, user_id: str, parser: BodyParser[Options], chunks: list[bytes]) -> Parsed[Options]:
        """Parse a body. `chunks` is emptied on the way, so that its memory is freed early."""
        size = sum(map(len, chunks))
        is_file = size > 0 and parser.takes_rows and not parser.is_json
        if not is_file and size <= INLINE_JSON_BYTES:
            return await self._executor.run(partial(_parse_chunks, parser, chunks), inline=True)
        if not parser.is_json and _is_numeric_npy(chunks) and not parser.transform.has_text:
            # Its bytes are the cells already.
            return await self._executor.run(partial(_parse_chunks, parser, chunks), inline=size <= INLINE_NPY_BYTES)
        is_large = size > LARGE_BODY_BYTES
        async with self._user_locks.setdefault((user_id, is_large), asyncio.Lock()):
            with os.fdopen(os.memfd_create("body"), "r+b") as file:  # it has no name, so a crash leaves nothing behind
                await self._executor.run(partial(_move_chunks, chunks, file), inline=size <= INLINE_NPY_BYTES)
                return await self._parse_in_process(parser, file, self._limiters[is_large])

    async def _parse_in_process(
        self, parser: BodyParser[Options], file: BinaryIO, limiter: anyio.CapacityLimiter
    ) -> Parsed[Options]:
        path = Path(f"/proc/{os.getpid()}/fd/{file.fileno()}")
        parsed = await anyio.to_process.run_sync(parser.parse_in_place, path, limiter=limiter)
        return await self._executor.run(partial(parsed.load_bulk, path), inline=path.stat().st_size <= LARGE_BODY_BYTES)


def _is_numeric_npy(chunks: list[bytes]) -> bool:
    start = b"".join(chunk[:64] for chunk in chunks[:2])
    return bool(NUMERIC_NPY.match(start))


def _parse_chunks(parser: BodyParser[Options], chunks: list[bytes]) -> Parsed[Options]:
    body = b"".join(chunks)
    chunks.clear()
    return parser.parse(body)


def _move_chunks(chunks: list[bytes], file: BinaryIO) -> None:
    file.writelines(chunks)
    file.flush()
    chunks.clear()
