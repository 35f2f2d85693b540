"""Running the CPU work around a call, such as parsing and formatting, without holding up other requests."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")

THREADS = 2  # each further one would lengthen every other thread's wait for the GIL
SLICE_SECONDS = 0.002  # of inline work, after which the event loop gets to poll its sockets

# A priority request is late between these ages. A younger one needs no help, and an older one is slow by nature.
LATE_FROM_SECONDS = 0.01
LATE_UNTIL_SECONDS = 0.15
# While one is late, work pauses for the first part of each cycle. So it slows down, and never starves.
CYCLE_SECONDS = 0.05
PAUSE_SECONDS = 0.03


class Executor:
    """Use it only from the event loop."""

    def __init__(self) -> None:
        self._inline_turn = asyncio.Lock()
        self._inline_seconds = 0.0  # since the loop last polled its sockets
        self._threads = ThreadPoolExecutor(THREADS, "executor")  # apart from those that run other routes
        self._idle_threads = asyncio.Semaphore(THREADS)
        self._priority_starts: list[float] = []

    async def run(self, function: Callable[[], Result], *, inline: bool) -> Result:
        """Run a function in a thread. Run one of under a millisecond `inline`, since a thread hop would cost more."""
        if not inline:
            async with self._idle_threads:
                await self._pause_for_priority()
                return await asyncio.get_running_loop().run_in_executor(self._threads, function)
        async with self._inline_turn:
            await self._pause_for_priority()
            if self._inline_seconds > SLICE_SECONDS:
                self._inline_seconds = 0
                await asyncio.sleep(0)
            started = time.perf_counter()
            try:
                return function()
            finally:
                self._inline_seconds += time.perf_counter() - started

    @contextmanager
    def priority(self) -> Iterator[None]:
        """Mark a request for which this executor's work pauses if it runs late.

        One that reads the database needs that: it must win back the GIL, and a core, after each of dozens of waits.
        """
        started = time.perf_counter()
        self._priority_starts.append(started)
        try:
            yield
        finally:
            self._priority_starts.remove(started)

    async def _pause_for_priority(self) -> None:
        while self._priority_starts and self._should_pause():
            await asyncio.sleep(SLICE_SECONDS)

    def _should_pause(self) -> bool:
        now = time.perf_counter()
        if now % CYCLE_SECONDS >= PAUSE_SECONDS:
            return False
        return any(LATE_FROM_SECONDS < now - started < LATE_UNTIL_SECONDS for started in self._priority_starts)
