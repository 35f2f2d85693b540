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
SQUEEZED_SECONDS = 5  # before a job that ran out of memory is tried again
NEARLY_ALL = 0.9  # a device with this share of its memory free is as empty as it gets


class Memory(NamedTuple):
    free: int
    total: int


def claim_next(session: Session, settings: Settings, worker_id: str, free_bytes: int) -> Claim | None:
    """The first job that fits, of the least served user who has one."""
    worker = session.get(WorkerRow, worker_id, with_for_update=True)  # so that its slots claim one at a time
    if worker is None or worker.drained:
        return None
    room = _room(session, worker, free_bytes)
    for _, query in _in_line(shares.of_busy_users(session), settings, worker, room):
        # Looking first keeps idle workers off the locks of users whose jobs they cannot run.
        owner = (job := session.scalar(query)) and users.try_lock(session, job.owner_id)
        if owner and owner.may_run_more and (job := _take(session, query)):
            return jobs.start(session, job, worker, settings.lease_seconds)
    return None


def make_way(session: Session, settings: Settings, worker: WorkerRow) -> JobRow | None:
    """Ask one of the worker's jobs to requeue, if it has had its minimum run and a less served user waits."""
    has_had_its_run = JobRow.claimed_at <= Now() - settings.min_run_seconds
    query = select(JobRow).where(workers.running_on(worker), has_had_its_run, JobRow.stop.is_(None))
    if not (running := session.scalars(query.with_for_update(skip_locked=True)).all()):
        return None
    busy = shares.of_busy_users(session)
    served = {job: busy[job.owner_id].served(settings.min_run_seconds) for job in running}
    victim = max(running, key=lambda job: (served[job], -job.priority, job.id))
    room = _room(session, worker, worker.free_bytes) + victim.memory_bytes
    for would_be_served, query in _in_line(busy, settings, worker, room):
        if would_be_served < served[victim] and (
            waiting := _take(session, query.where(JobRow.preempts_after <= Now()))
        ):
            waiting.preempts_after = Now() + GIVE_WAY_SECONDS
            jobs.ask_to_requeue(victim)
            return victim
    return None


def out_of_memory(session: Session, job: JobRow, memory: Memory) -> None:
    """`memory` is the device's once the job has let go of it. What is still in use is someone else's.

    Each time the job asks for more than it had, so it does not start again in the same space. It fails only if it had
    asked for an empty device and got one, and no worker has a larger.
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
            return jobs.fail(session, job, Failure(code="out_of_memory", detail=detail))
    job.starts_after = Now() + SQUEEZED_SECONDS
    return jobs.release(session, job, f"It ran out of memory, with {memory.free / 2**30:.1f} GiB to itself.")


def queue_of(owner_id: str) -> Select[JobRow]:
    queued = select(JobRow).where(JobRow.owner_id == owner_id, JobRow.status == Status.QUEUED)
    return queued.order_by(JobRow.priority.desc(), JobRow.id)


def _in_line(
    busy: dict[str, Share], settings: Settings, worker: WorkerRow, room: int
) -> Iterator[tuple[float, Select[JobRow]]]:
    """For each waiting user in turn: how well a slot here would serve them, and the job that they would run in it."""
    ready = JobRow.waits_for.is_(None), JobRow.starts_after <= Now(), JobRow.memory_bytes <= room
    line = [
        (share.served(settings.min_run_seconds, 1 / worker.slots), user_id)
        for user_id, share in busy.items()
        if share.user.queued and share.user.may_run_more
    ]
    for served, user_id in sorted(line):
        yield served, queue_of(user_id).where(*ready, workers.suits(worker)).limit(1)


def _take(session: Session, query: Select[JobRow]) -> JobRow | None:
    return session.scalar(query.with_for_update(skip_locked=True).execution_options(populate_existing=True))


def _room(session: Session, worker: WorkerRow, free_bytes: int) -> int:
    """A job just claimed has yet to take its memory, so what is free may be promised."""
    promised = session.scalar(select(func.sum(JobRow.memory_bytes)).where(workers.running_on(worker))) or 0
    return min(free_bytes, worker.total_bytes - int(promised))
