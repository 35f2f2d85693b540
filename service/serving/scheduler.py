"""Taking turns at the device.

Light orders of one kind that wait together are filled in one pass. Each user has a lane for each size of pass, and the
lanes take turns of a few milliseconds. So a pass holds up only its owner's others of about its own size.
"""

import asyncio
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Generator, Hashable
from contextvars import Context
from typing import Any

from cachetools import LRUCache
from numpy.typing import NDArray

from hypnic.model import Model, Order
from hypnic.service.serving.chores import Chores
from hypnic.service.serving.threads import device_thread

# Work is counted in multiplications, of which a core does some 100 million a millisecond.
LOOP_WORK, LOOP_SECONDS = 10**8, 0.004  # a pass of less runs on the event loop
LIGHT_WORK = 4 * 10**9  # the most in a shared pass
SIZES = (LIGHT_WORK, 16 * LIGHT_WORK, 256 * LIGHT_WORK)
WAITING_WORK = 4 * 10**12  # the most that is accepted and not yet done
STEP_WORK, UNIT_WORK = 10**5, 500  # what a row's step, and a unit of its widest layer, cost even in a tiny model
TURN_SECONDS = 0.01

Result = NDArray[Any]
Lane = tuple[str, int]  # the user, and the size of its passes


def work_of(order: Order, width: int) -> int:
    return order.work + order.count * (order.steps * STEP_WORK + width * UNIT_WORK)


class _Pass:
    def __init__(self, model: Model, kind: Hashable, lane: Lane) -> None:
        self.model, self.kind, self.lane = model, kind, lane
        self.work, self.seconds = 0, 0.0
        self.orders: list[Order] = []
        self.waiters: list[asyncio.Future[Result]] = []
        self._filling: Generator[None, None, list[Result]] | None = None

    def advance(self) -> list[Result] | None:
        """One turn. Gives the results, if it was the last."""
        self._filling = self._filling or self.model.filling(self.orders)
        started = time.perf_counter()
        try:
            while time.perf_counter() < started + TURN_SECONDS:
                next(self._filling)
        except StopIteration as stop:
            results: list[Result] = stop.value
            return results
        finally:
            self.seconds += time.perf_counter() - started
        return None


class Scheduler:
    """Its state belongs to the event loop."""

    def __init__(self, chores: Chores) -> None:
        self._chores, self._thread = chores, device_thread()
        self._lanes: dict[Lane, deque[_Pass]] = {}  # in the order of their next turns
        self._open: dict[Hashable, _Pass] = {}  # of each kind, the latest light pass, until it begins
        self._quick: LRUCache[Hashable, bool] = LRUCache(1024)  # whether a kind's last pass was: a first one is not
        self._runner: asyncio.Task[None] | None = None

    def fill(self, user: str, model: Model, order: Order, work: int) -> asyncio.Future[Result]:
        """Cancel the future to drop the order."""
        loop, kind, size = asyncio.get_running_loop(), order.kind, bisect_left(SIZES, work)
        shared = self._open.get(kind)
        if not (shared and shared.work + work <= LIGHT_WORK and self._is_near(shared, user)):
            shared = _Pass(model, kind, (user, size))
            self._lanes.setdefault(shared.lane, deque()).append(shared)
            if not size:
                self._open[kind] = shared
        shared.work += work
        shared.orders.append(order)
        shared.waiters.append(waiter := loop.create_future())
        self._runner = self._runner or loop.create_task(self._run(), context=Context())
        return waiter

    def _is_near(self, waiting: _Pass, user: str) -> bool:
        """Joining a pass at the back of another's lane would make this user wait for all of theirs."""
        return waiting.lane[0] == user or self._lanes[waiting.lane][0] is waiting

    async def _run(self) -> None:
        while self._lanes:
            # Behind the calls that are still being read, so that they can join the pass.
            lane, passes = await self._chores.run(lambda: next(iter(self._lanes.items())), small=True)
            if await self._take_turn(passes[0]):
                passes.popleft()
            del self._lanes[lane]
            if passes:
                self._lanes[lane] = passes
        self._runner = None

    async def _take_turn(self, current: _Pass) -> bool:
        """Whether the pass is over."""
        if self._open.get(current.kind) is current:
            del self._open[current.kind]
        if all(waiter.done() for waiter in current.waiters):
            return True
        try:
            if current.work <= LOOP_WORK and self._quick.get(current.kind):
                results = await self._chores.run(current.advance, small=True)
            else:
                results = await asyncio.get_running_loop().run_in_executor(self._thread, current.advance)
        except Exception as error:
            for waiter in current.waiters:
                if not waiter.done():
                    waiter.set_exception(error)
            return True
        if results is None:
            return False
        self._quick[current.kind] = current.seconds < LOOP_SECONDS
        for waiter, result in zip(current.waiters, results, strict=True):
            if not waiter.done():
                waiter.set_result(result)
        return True
