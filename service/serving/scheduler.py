"""Batching calls, and sharing the device between users.

Small requests with one batch key that wait together run as one batch. Each user has a queue for each size class of
batch, and the queues take turns of a few milliseconds. So a batch delays only its own user's batches of about the same
size.
"""

import asyncio
import contextvars
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Generator, Hashable
from typing import Any, NamedTuple

from cachetools import LRUCache

from hypnic.model import InferenceRequest, Model
from hypnic.service.serving.executor import Executor
from hypnic.service.serving.threads import device_thread

# Work is counted in multiplications, of which a core does some 100 million a millisecond.
MAX_BATCH_WORK = 4 * 10**9  # a request of more runs alone
MAX_QUEUED_WORK = 4 * 10**12  # accepted and not yet done
SIZE_CLASSES = (MAX_BATCH_WORK, 16 * MAX_BATCH_WORK, 256 * MAX_BATCH_WORK)  # their upper bounds
STEP_OVERHEAD = 10**5  # of one step of one row, even in a tiny model
UNIT_OVERHEAD = 500  # of one unit of the widest layer, in one row

TURN_SECONDS = 0.01
# A batch runs on the event loop if it is this small, and the last with its key was this quick.
INLINE_WORK = 10**8
INLINE_SECONDS = 0.004

Result = Any  # what the request's `decode` returns


def estimate_work(request: InferenceRequest, width: int) -> int:
    """Return a request's cost in multiplications, on a model whose widest layer has `width` units."""
    return request.work + request.count * (request.steps * STEP_OVERHEAD + width * UNIT_OVERHEAD)


class _QueueKey(NamedTuple):
    user_id: str
    size_class: int


class _Batch:
    """Requests with one batch key, which go through the model together."""

    def __init__(self, model: Model, batch_key: Hashable, queue: _QueueKey) -> None:
        self.model = model
        self.batch_key = batch_key
        self.queue = queue
        self.work = 0
        self.seconds = 0.0  # that it has run for
        self.requests: list[InferenceRequest] = []
        self.futures: list[asyncio.Future[Result]] = []  # one for each request
        self._steps: Generator[None, None, list[Result]] | None = None

    def run_turn(self) -> list[Result] | None:
        """Run for one turn. Return the results if that finished the batch."""
        if self._steps is None:
            self._steps = self.model.run(self.requests)
        started = time.perf_counter()
        try:
            while time.perf_counter() < started + TURN_SECONDS:
                next(self._steps)
        except StopIteration as stop:
            results: list[Result] = stop.value
            return results
        finally:
            self.seconds += time.perf_counter() - started
        return None


class Scheduler:
    """Use it only from the event loop."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._device_thread = device_thread()
        self._queues: dict[_QueueKey, deque[_Batch]] = {}  # in the order of their next turns
        self._open_batches: dict[Hashable, _Batch] = {}  # by batch key: the latest small batch, until it starts
        self._was_quick: LRUCache[Hashable, bool] = LRUCache(1024)  # by batch key, of its last batch
        self._runner: asyncio.Task[None] | None = None

    def submit(self, user_id: str, model: Model, request: InferenceRequest, work: int) -> asyncio.Future[Result]:
        """Queue a request, and return the future of its result. Cancel the future to drop the request."""
        batch = self._open_batches.get(request.batch_key)
        if batch is None or not self._can_join(batch, user_id, work):
            batch = self._add_batch(user_id, model, request.batch_key, work)
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        batch.work += work
        batch.requests.append(request)
        batch.futures.append(future)
        if self._runner is None:
            # In an empty context, or it would carry this caller's log fields while it served others.
            self._runner = loop.create_task(self._run_queues(), context=contextvars.Context())
        return future

    def _can_join(self, batch: _Batch, user_id: str, work: int) -> bool:
        if batch.work + work > MAX_BATCH_WORK:
            return False
        # Joining a batch at the back of another user's queue would mean waiting for all of theirs.
        return batch.queue.user_id == user_id or self._queues[batch.queue][0] is batch

    def _add_batch(self, user_id: str, model: Model, batch_key: Hashable, work: int) -> _Batch:
        queue = _QueueKey(user_id, bisect_left(SIZE_CLASSES, work))
        batch = _Batch(model, batch_key, queue)
        self._queues.setdefault(queue, deque()).append(batch)
        if work <= MAX_BATCH_WORK:
            self._open_batches[batch_key] = batch
        return batch

    async def _run_queues(self) -> None:
        """Give each queue a turn, round robin, until all are empty."""
        while self._queues:
            # Wait behind the calls that are still being parsed, so that they can join the batch.
            key = await self._executor.run(lambda: next(iter(self._queues)), inline=True)
            queue = self._queues[key]
            finished = await self._give_turn(queue[0])
            if finished:
                queue.popleft()
            del self._queues[key]
            if queue:
                self._queues[key] = queue  # now the last
        self._runner = None

    async def _give_turn(self, batch: _Batch) -> bool:
        """Run a batch for one turn, and return whether it is over."""
        if self._open_batches.get(batch.batch_key) is batch:
            del self._open_batches[batch.batch_key]
        if all(future.cancelled() for future in batch.futures):
            return True
        try:
            if batch.work <= INLINE_WORK and self._was_quick.get(batch.batch_key):
                results = await self._executor.run(batch.run_turn, inline=True)
            else:
                results = await asyncio.get_running_loop().run_in_executor(self._device_thread, batch.run_turn)
        except Exception as error:
            for future in batch.futures:
                if not future.cancelled():
                    future.set_exception(error)
            return True
        if results is None:
            return False
        self._was_quick[batch.batch_key] = batch.seconds < INLINE_SECONDS
        for future, result in zip(batch.futures, results, strict=True):
            if not future.cancelled():
                future.set_result(result)
        return True
