"""What the database said a moment ago, so that a run of calls on a model seldom reads it."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import TTLCache
from fastapi.concurrency import run_in_threadpool

from hypnic.store.database.connections import Database

Found = TypeVar("Found")

STALE_SECONDS = 2  # how long this server may miss what another has revoked, deleted, withdrawn or moved


class Lookups:
    """Only the event loop may use it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # A read is kept from its start: so those who ask together share it, and `forget` drops one under way too.
        self._reads: TTLCache[Hashable, asyncio.Task[Any]] = TTLCache(10_000, STALE_SECONDS)

    async def get(self, find: Callable[..., Found], *names: str) -> Found:
        """`find(session, *names)`. What it raises is not kept."""
        key = (find, *names)
        try:
            read: asyncio.Task[Found] = self._reads[key]
        except KeyError:
            read = self._reads[key] = asyncio.create_task(self.read(find, *names))
        try:
            return read.result() if read.done() else await asyncio.shield(read)
        except Exception:
            self._reads.pop(key, None)
            raise

    async def read(self, find: Callable[..., Found], *names: str) -> Found:
        """The same, as it is now."""

        def in_session() -> Found:
            with self._database.read() as session:
                return find(session, *names)

        return await run_in_threadpool(in_session)

    def forget(self) -> None:
        self._reads.clear()
