"""Where a call's short spells of computing run, so that the event loop is never kept long from its other work."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

BREATH_SECONDS = 0.002  # of chores on the loop, after which it looks at its sockets
THREADS = 2  # each one more would lengthen every other thread's wait for the GIL


class Chores:
    def __init__(self) -> None:
        self._line, self._spent = asyncio.Lock(), 0.0
        self._threads = ThreadPoolExecutor(THREADS, "chore")  # not the threads that answer other calls

    async def run(self, chore: Callable[[], Result], *, small: bool) -> Result:
        """A small one runs on the loop, in its turn: the trip to a thread and back would take longer than it does."""
        if not small:
            return await asyncio.get_running_loop().run_in_executor(self._threads, chore)
        async with self._line:
            if self._spent > BREATH_SECONDS:
                self._spent = 0
                await asyncio.sleep(0)
            started = time.perf_counter()
            try:
                return chore()
            finally:
                self._spent += time.perf_counter() - started
