import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from hypnic.errors import OverQuota
from hypnic.schemas.jobs import Status, Stop
from hypnic.store.catalog import users
from hypnic.store.database.tables import JobRow, UserRow, WorkerRow
from hypnic.store.queue import jobs, scheduling, shares, workers
from hypnic.store.queue.scheduling import Memory
from tests.lab import GIB

MIN_RUN = 60


def test_a_users_jobs_start_by_priority_and_then_by_age(lab):
    usual, low, high, later = (lab.submit(priority=priority) for priority in (0, -1, 5, 0))
    assert [lab.waiting(job).position for job in (high, usual, later, low)] == [1, 2, 3, 4]
    assert [lab.claim().job_id for _ in range(4)] == [high, usual, later, low]


def test_users_take_turns_whatever_their_priorities(lab):
    many = [lab.submit("many", priority=100) for _ in range(4)]
    lab.run_for(claim := lab.claim(), MIN_RUN / 2)
    lab.succeed(claim)
    few = [lab.submit("few"), lab.submit("few")]
    order = [few[0], many[1], few[1], many[2], many[3]]
    assert [lab.waiting(job).position for job in order] == [1, 2, 3, 4, 5]
    assert [lab.claim().job_id for _ in order] == order


def test_racing_workers_claim_each_job_once_and_keep_to_the_limit(lab):
    lab.allow("limited", max_running=3)
    limited, free = ([lab.submit(user) for _ in range(10)] for user in ("limited", "free"))
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: lab.claim(), range(20)))
    claims += iter(lab.claim, None)
    assert sorted(claim.job_id for claim in claims if claim) == limited[:3] + free
    assert lab.waiting(limited[3]).code == "running_limit"


def test_racing_submissions_keep_to_the_limit(lab):
    lab.allow("one", max_queued=3), lab.dataset("one")
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(lab.submit) for _ in range(8)]
    assert Counter(type(attempt.exception()) for attempt in attempts) == {type(None): 3, OverQuota: 5}


@pytest.mark.parametrize("weight", [1, 3])
def test_busy_users_get_device_time_by_weight_however_long_their_runs(lab, weight):
    lab.allow("long", weight=weight)
    lab.submit("long"), lab.submit("short")
    worker, seconds, lengths = lab.worker(), Counter(), random.Random(0)
    while seconds.total() < 600:
        claim = lab.claim(worker)
        length = lengths.uniform(*(10, 20) if claim.owner_id == lab.user("long") else (5, 10))
        lab.run_for(claim, length)
        lab.as_worker(claim, jobs.release)
        seconds[claim.owner_id] += length
    # Looking ahead by one minimum run favours the heavier user by that much, once.
    assert seconds[lab.user("long")] + MIN_RUN == pytest.approx(weight * (seconds[lab.user("short")] + MIN_RUN), 0.1)


def test_device_time_halves_each_hour_and_a_slot_is_part_of_a_device(lab):
    def used():
        with lab.database.read() as session:
            return shares.of_busy_users(session)[lab.user("one")].device_seconds

    lab.submit()
    lab.run_for(claim := lab.claim(lab.worker(slots=4)), 400)
    while_running = used()
    lab.as_worker(claim, jobs.release)
    assert [while_running, used()] == pytest.approx([96.2, 96.2], 0.01)
    lab.set(UserRow, lab.user("one"), charged_at=UserRow.charged_at - 3600)
    assert used() == pytest.approx(48.1, 0.01)


def test_one_job_gives_way_to_a_less_served_user_after_its_minimum_run(lab):
    pool = [lab.worker(), lab.worker()]
    for _ in range(3):
        lab.submit("many")
    claims = [lab.claim(worker) for worker in pool]
    lab.run_for(claims[1], MIN_RUN)
    assert lab.make_way(pool[1]) is None  # not to its owner's other jobs
    newcomer = lab.submit("few")
    assert lab.make_way(pool[0]) is None
    lab.run_for(claims[0], MIN_RUN)
    assert [lab.make_way(worker) for worker in pool] == [claims[0].job_id, None]
    assert lab.as_worker(claims[0], jobs.release) == Status.QUEUED
    assert (lab.claim(pool[0]).job_id, lab.job(claims[0].job_id).crashes) == (newcomer, 0)


def test_no_job_gives_way_to_one_that_could_not_take_its_place(lab):
    lab.submit("many")
    lab.run_for(lab.claim(worker := lab.worker(free_bytes=GIB)), 10 * MIN_RUN)
    lab.allow("limited", max_running=0), lab.submit("limited")
    lab.submit("few", device="cuda")
    lab.set(JobRow, lab.submit("few"), memory_bytes=2 * GIB)
    lab.as_owner(paused := lab.submit("few"), jobs.stop, Stop.PAUSE)
    lab.submit("few", after=paused)
    assert lab.make_way(worker) is None


def test_near_equals_do_not_trade_places(lab):
    for user in ("one", "two") * 2:
        lab.submit(user)
    pool = [lab.worker(), lab.worker()]
    for worker, seconds in zip(pool, (MIN_RUN + 30, MIN_RUN), strict=True):
        lab.run_for(lab.claim(worker), seconds)
    assert [lab.make_way(worker) for worker in pool] == [None, None]


def test_a_job_runs_only_on_the_kind_of_device_that_it_asks_for(lab):
    on_gpu, anywhere = lab.submit(device="cuda"), lab.submit()
    cpu = lab.worker()
    assert (lab.waiting(on_gpu).code, lab.waiting(anywhere).code) == ("no_worker", "turn")
    assert (lab.claim(cpu).job_id, lab.claim(cpu)) == (anywhere, None)
    assert lab.claim(lab.worker(kind="cuda")).job_id == on_gpu


def test_lost_and_drained_workers_do_not_count(lab):
    job, lost, drained = lab.submit(), lab.worker(), lab.worker()
    lab.set(WorkerRow, lost, lease_ends_at=0)
    with lab.database.write() as session:
        workers.set_drained(session, drained, True)
        assert [worker.status for worker in workers.describe(session, None)] == ["drained", "lost"]
    lab.worker(id=drained)  # a heartbeat
    assert (lab.waiting(job).code, lab.claim(drained)) == ("no_worker", None)


def test_a_worker_takes_no_job_that_would_not_fit(lab):
    worker = lab.worker(free_bytes=6 * GIB, total_bytes=8 * GIB, slots=4)
    sizes = {lab.submit(): size for size in (9, 7, 5, 5, 3)}
    for job, size in sizes.items():
        lab.set(JobRow, job, memory_bytes=size * GIB)
    assert [lab.waiting(job).code for job in sizes] == ["no_worker", "memory", "turn", "turn", "turn"]
    assert [sizes[claim.job_id] for claim in iter(lambda: lab.claim(worker), None)] == [5, 3]


def test_a_begun_job_keeps_to_its_platform_while_any_worker_has_it(lab):
    job, first, other = lab.submit(), lab.worker(), lab.worker(platform="other")
    lab.as_worker(lab.claim(first), jobs.release)
    assert lab.claim(other) is None
    with lab.database.write() as session:
        workers.leave(session, first)
    assert lab.claim(other).job_id == job


def run_out(lab, free, total=16):
    worker = lab.worker(id=f"worker_{total}", free_bytes=free * GIB, total_bytes=total * GIB)
    status = lab.as_worker(claim := lab.claim(worker), scheduling.out_of_memory, Memory(free * GIB, total * GIB))
    assert lab.claim(worker) is None
    lab.set(JobRow, claim.job_id, starts_after=0)
    return status


def test_a_job_that_is_squeezed_out_waits_for_more_room_and_spends_no_retry(lab):
    job = lab.submit()
    for free in (2, 4, 8, 12):
        assert run_out(lab, free) == Status.QUEUED
        assert (lab.waiting(job).code, lab.claim("worker_16"), lab.job(job).crashes) == ("memory", None, 0)


def test_a_job_that_twice_overflows_an_empty_card_moves_to_a_larger_or_fails(lab):
    job = lab.submit()
    lab.worker(id="worker_80", total_bytes=80 * GIB)
    assert [run_out(lab, 16), run_out(lab, 16), lab.claim("worker_16")] == [Status.QUEUED, Status.QUEUED, None]
    assert [run_out(lab, 80, 80), run_out(lab, 80, 80)] == [Status.QUEUED, Status.FAILED]
    assert (lab.job(job).error.code, "80.0 GiB" in lab.job(job).error.detail) == ("out_of_memory", True)


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_a_process_frozen_with_one_users_lock_holds_up_no_other_user(lab):
    lab.submit("frozen")
    other = lab.submit("other")
    with lab.database.write() as session:
        users.lock(session, lab.user("frozen"))
        assert lab.claim().job_id == other
