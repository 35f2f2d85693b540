"""The budget and the scheduler, with a stand-in for the model that records its batches."""

import asyncio
import time
from contextlib import ExitStack, suppress
from itertools import pairwise
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hypnic.errors import Overloaded, TooManyRequests
from hypnic.service.serving import executor, scheduler
from hypnic.service.serving.budget import Budget


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.lists(st.integers(0, 2000), max_size=3))))
def test_a_budget_is_never_used_up_and_all_of_it_comes_back(calls):
    budget = Budget(1000, "memory")
    with ExitStack() as stack:
        for user, sizes in calls:
            reservation = stack.enter_context(budget.reserve(user))
            with suppress(TooManyRequests, Overloaded):
                for size in sizes:
                    reservation.grow_to(size)
            assert budget.users[user].size <= 500
            assert 0 < budget.free == 1000 - sum(held.size for held in budget.users.values())
    assert (budget.free, budget.users) == (1000, {})


def test_the_oldest_call_of_a_flood_can_still_grow():
    budget = Budget(1000, "memory")
    with ExitStack() as stack:
        reservations = [stack.enter_context(budget.reserve("ada")) for _ in range(50)]
        for reservation in reservations:
            reservation.grow_to(10)
        with pytest.raises(TooManyRequests):
            reservations[1].grow_to(11)
        reservations[0].grow_to(10**9)
        assert budget.free == 110


def test_the_executor_pauses_for_a_late_request_and_goes_on():
    async def run():
        shared = executor.Executor()
        with shared.priority():
            times = [await shared.run(time.perf_counter, inline=True)]
            while times[-1] < times[0] + 2 * executor.LATE_UNTIL_SECONDS:
                times.append(await shared.run(time.perf_counter, inline=True))
        return max(later - earlier for earlier, later in pairwise(times))

    assert asyncio.run(run()) > executor.PAUSE_SECONDS / 2


@pytest.fixture(autouse=True)
def _threads_as_they_were():
    """A scheduler leaves its caller one."""
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


class Recorder:
    def __init__(self):
        self.turns, self.scheduler = [], scheduler.Scheduler(executor.Executor())

    def submit(self, user, name, kind="sample", work=1, turns=1):
        request = SimpleNamespace(name=name, batch_key=kind, turns=turns)
        return self.scheduler.submit(user, self, request, work)

    def run(self, requests):
        if requests[0].batch_key == "broken":
            raise ArithmeticError
        for turn in range(requests[0].turns):
            if turn:
                time.sleep(scheduler.TURN_SECONDS)
                yield
            self.turns.append("".join(request.name for request in requests))
        return [request.name for request in requests]


def test_requests_of_one_kind_share_a_batch_and_a_fault_stays_in_its_own():
    async def run():
        model = Recorder()
        broken = model.submit("bob", "x", "broken")
        futures = [model.submit("ada", "a"), model.submit("ada", "b", "encode"), model.submit("cy", "c")]
        assert await asyncio.gather(*futures) == ["a", "b", "c"]
        assert model.turns == ["ac", "b"]
        with pytest.raises(ArithmeticError):
            await broken

    asyncio.run(run())


def test_a_newcomer_waits_one_turn_of_each_queue_and_a_cancelled_request_stops():
    async def run():
        model = Recorder()
        long = model.submit("ada", "L", work=10**12, turns=1000)
        backlog = [model.submit("ada", name, work=scheduler.MAX_BATCH_WORK * 2 // 3) for name in "abc"]
        await model.submit("bob", "n")
        long.cancel()
        await asyncio.gather(*backlog)
        await model.submit("ada", "M", work=10**12)
        assert model.turns[:3] == ["L", "a", "n"]
        assert model.turns.count("L") <= 2

    asyncio.run(run())
