"""Where a call's short spells of computing run, so that they keep neither the event loop nor other calls waiting."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")

BREATH_SECONDS = 0.002  # of chores on the loop, after which it looks at its sockets
THREADS = 2  # each one more would lengthen every other thread's wait for the GIL

LATE_SECONDS = (0.01, 0.15)  # a call that has taken less needs no help, and one that has taken more is a long one
CYCLE_SECONDS, PAUSE_SECONDS = 0.05, 0.03  # chores give way for at most so much of each cycle


class Chores:
    """Only the event loop may use it."""

    def __init__(self) -> None:
        self._line, self._spent = asyncio.Lock(), 0.0
        self._threads = ThreadPoolExecutor(THREADS, "chore")  # not the threads that answer other calls
        self._idle_threads = asyncio.Semaphore(THREADS)
        self._urgent: list[float] = []  # when each began

    async def run(self, chore: Callable[[], Result], *, small: bool) -> Result:
        """A small one runs on the loop, in its turn: the trip to a thread and back would take longer than it does."""
        if not small:
            async with self._idle_threads:
                await self._give_way()
                return await asyncio.get_running_loop().run_in_executor(self._threads, chore)
        async with self._line:
            await self._give_way()
            if self._spent > BREATH_SECONDS:
                self._spent = 0
                await asyncio.sleep(0)
            started = time.perf_counter()
            try:
                return chore()
            finally:
                self._spent += time.perf_counter() - started

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """To a call that reads the database. It must win back the GIL, and a core, after each of dozens of waits."""
        self._urgent.append(began := time.perf_counter())
        try:
            yield
        finally:
            self._urgent.remove(began)

    async def _give_way(self) -> None:
        least, most = LATE_SECONDS
        while self._urgent and (now := time.perf_counter()) % CYCLE_SECONDS < PAUSE_SECONDS:
            if not any(least < now - began < most for began in self._urgent):
                return
            await asyncio.sleep(BREATH_SECONDS)
