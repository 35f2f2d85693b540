"""Which job runs next, and which gives way to it."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from hypnic.schemas.jobs import Failure, Status
from hypnic.settings import Settings
from hypnic.store.catalog import users
from hypnic.store.database.clock import Now
from hypnic.store.database.tables import JobRow, WorkerRow
from hypnic.store.queue import jobs, shares, workers
from hypnic.store.queue.jobs import Claim
from hypnic.store.queue.shares import Share

GIVE_WAY_SECONDS = 10  # before a waiting job may stop a second job, if the first is slow to save
RETRY_SECONDS = 5  # before a job that ran out of memory is tried again
NEARLY_ALL = 0.9  # a device with this share of its memory free is as empty as it gets


class Memory(NamedTuple):
    free: int
    total: int


class _Candidate(NamedTuple):
    """A user who waits for a slot."""

    served: float  # how well served they would be with it
    next_job: Select[JobRow]  # the job that they would run in it


def claim_next(session: Session, settings: Settings, worker_id: str, free_bytes: int) -> Claim | None:
    """Start the first job that fits the worker, of the least served user who has one."""
    worker = session.get(WorkerRow, worker_id, with_for_update=True)  # so that its slots claim one at a time
    if worker is None or worker.drained:
        return None
    room = _room(session, worker, free_bytes)
    for candidate in _candidates(shares.of_busy_users(session), settings, worker, room):
        # Looking first keeps idle workers off the locks of users whose jobs they cannot run.
        job = session.scalar(candidate.next_job)
        if job is None:
            continue
        owner = users.try_lock(session, job.owner_id)
        if owner is None or not owner.may_run_more:
            continue
        job = _try_lock(session, candidate.next_job)
        if job:
            return jobs.start(session, job, worker, settings.lease_seconds)
    return None


def make_way(session: Session, settings: Settings, worker: WorkerRow) -> JobRow | None:
    """Ask one of the worker's jobs to requeue, if it has had its minimum run and a less served user waits."""
    has_had_its_run = JobRow.claimed_at <= Now() - settings.min_run_seconds
    query = select(JobRow).where(workers.running_on(worker), has_had_its_run, JobRow.stop.is_(None))
    running = session.scalars(query.with_for_update(skip_locked=True)).all()
    if not running:
        return None

    busy = shares.of_busy_users(session)
    served = {job: busy[job.owner_id].served(settings.min_run_seconds) for job in running}
    victim = max(running, key=lambda job: (served[job], -job.priority, job.id))
    room = _room(session, worker, worker.free_bytes) + victim.memory_bytes
    for candidate in _candidates(busy, settings, worker, room):
        if candidate.served >= served[victim]:
            break
        waiting = _try_lock(session, candidate.next_job.where(JobRow.preempts_after <= Now()))
        if waiting:
            waiting.preempts_after = Now() + GIVE_WAY_SECONDS
            jobs.ask_to_requeue(victim)
            return victim
    return None


def out_of_memory(session: Session, job: JobRow, memory: Memory) -> None:
    """Requeue a job that ran out of memory, asking for more than it had, so that it does not start in the same space.

    It fails only if it had asked for an empty device and got one, and no worker has a larger. `memory` is the device's
    after the job's process has ended, so what is still in use is someone else's.
    """
    nearly_all = int(NEARLY_ALL * memory.total)
    if memory.free < nearly_all or job.memory_bytes < nearly_all:
        job.memory_bytes = min(max(memory.free, job.memory_bytes) * 5 // 4, nearly_all)
    else:
        job.memory_bytes = memory.total + 1
        if not workers.most_free(session, [job.id]):
            detail = (
                f"The job does not fit in the device's {memory.total / 2**30:.1f} GiB. "
                "Lower batch_size or hidden, or use a smaller data set."
            )
            jobs.fail(session, job, Failure(code="out_of_memory", detail=detail))
            return
    job.starts_after = Now() + RETRY_SECONDS
    jobs.release(session, job, f"It ran out of memory, with {memory.free / 2**30:.1f} GiB to itself.")


def queue_of(owner_id: str) -> Select[JobRow]:
    """Return a query for a user's queued jobs, in the order in which they start."""
    queued = select(JobRow).where(JobRow.owner_id == owner_id, JobRow.status == Status.QUEUED)
    return queued.order_by(JobRow.priority.desc(), JobRow.id)


def _candidates(busy: dict[str, Share], settings: Settings, worker: WorkerRow, room: int) -> Iterator[_Candidate]:
    """Yield the users who wait for a slot of this worker, the least served first."""
    can_start = (JobRow.waits_for.is_(None), JobRow.starts_after <= Now(), JobRow.memory_bytes <= room)
    waiting_users = [
        (share.served(settings.min_run_seconds, more_devices=1 / worker.slots), user_id)
        for user_id, share in busy.items()
        if share.user.queued and share.user.may_run_more
    ]
    for served, user_id in sorted(waiting_users):
        yield _Candidate(served, queue_of(user_id).where(*can_start, workers.suits(worker)).limit(1))


def _try_lock(session: Session, query: Select[JobRow]) -> JobRow | None:
    """Lock the query's first job that no one else has locked, and return it as it is now."""
    return session.scalar(query.with_for_update(skip_locked=True).execution_options(populate_existing=True))


def _room(session: Session, worker: WorkerRow, free_bytes: int) -> int:
    """Return the memory that a new job may have. Some that is free may be promised to a job that has just started."""
    promised = session.scalar(select(func.sum(JobRow.memory_bytes)).where(workers.running_on(worker))) or 0
    return min(free_bytes, worker.total_bytes - int(promised))
