"""A short-lived cache of database lookups, so that a run of calls on a model seldom reads the database."""

import asyncio
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import TTLCache
from fastapi.concurrency import run_in_threadpool

from hypnic.store.database.connections import Database

Found = TypeVar("Found")

TTL_SECONDS = 2  # how long this server may miss what another has revoked, deleted, withdrawn or moved
MAX_ENTRIES = 10_000


class LookupCache:
    """Use it only from the event loop."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # Tasks and not results: so concurrent callers share one read, and `clear` also drops a read under way.
        self._tasks: TTLCache[Hashable, asyncio.Task[Any]] = TTLCache(MAX_ENTRIES, TTL_SECONDS)

    async def get(self, find: Callable[..., Found], *arguments: str) -> Found:
        """Return a recent result of `find(session, *arguments)`. Errors are not cached."""
        key = (find, *arguments)
        try:
            task: asyncio.Task[Found] = self._tasks[key]
        except KeyError:
            task = asyncio.create_task(self.get_fresh(find, *arguments))
            self._tasks[key] = task
        try:
            return task.result() if task.done() else await asyncio.shield(task)
        except Exception:
            self._tasks.pop(key, None)
            raise

    async def get_fresh(self, find: Callable[..., Found], *arguments: str) -> Found:
        """Run `find(session, *arguments)` now, past the cache."""

        def find_in_session() -> Found:
            with self._database.read() as session:
                return find(session, *arguments)

        return await run_in_threadpool(find_in_session)

    def clear(self) -> None:
        self._tasks.clear()
