"""The workers that have reported in, and the jobs that each could run."""

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session, aliased

from hypnic.errors import NotFound
from hypnic.schemas.jobs import Status
from hypnic.schemas.options import DeviceKind
from hypnic.schemas.workers import RunningJob, Worker
from hypnic.store.database import clock
from hypnic.store.database.clock import Now
from hypnic.store.database.tables import JobRow, UserRow, WorkerRow
from hypnic.store.queue import jobs

FORGET_SECONDS = 3600  # a lost worker stays in the list for this long


def report(session: Session, worker: WorkerRow, lease_seconds: float) -> WorkerRow:
    """A heartbeat. What `worker` leaves unset, such as whether it is drained, stays as it is stored."""
    row = session.merge(worker)
    row.heartbeat_at, row.lease_ends_at = Now(), Now() + lease_seconds
    session.flush()
    return row


def leave(session: Session, worker_id: str) -> None:
    session.execute(delete(WorkerRow).where(WorkerRow.id == worker_id))


def forget_lost(session: Session) -> None:
    lost = select(WorkerRow.id).where(WorkerRow.lease_ends_at < Now() - FORGET_SECONDS)
    session.execute(delete(WorkerRow).where(WorkerRow.id.in_(lost.with_for_update(skip_locked=True))))


def set_drained(session: Session, worker_id: str, drained: bool) -> None:
    if not (worker_id.isidentifier() and (worker := session.get(WorkerRow, worker_id, with_for_update=True))):
        raise NotFound(f"There is no worker with the id {worker_id!r:.100}.")
    worker.drained = drained
    if drained:
        hand_back(session, worker)


def hand_back(session: Session, worker: WorkerRow) -> None:
    """A job whose row is locked is left for the next heartbeat."""
    for job in session.scalars(select(JobRow).where(running_on(worker)).with_for_update(skip_locked=True)):
        jobs.ask_to_requeue(job)


def describe(session: Session, viewer: UserRow | None) -> list[Worker]:
    """Newest first, with only the jobs that the viewer may know of."""
    query = select(JobRow.worker_id, JobRow.id, UserRow.name).join(UserRow).where(JobRow.status == Status.RUNNING)
    running, now = session.execute(query).all(), clock.now(session)
    described = []
    for row in session.scalars(select(WorkerRow).order_by(WorkerRow.id.desc())):
        here = [RunningJob(id=id, user=user) for worker_id, id, user in running if worker_id == row.id]
        known = [job for job in here if viewer and (viewer.is_admin or job.user == viewer.name)]
        status = "lost" if row.lease_ends_at < now else "drained" if row.drained else "ready"
        described.append(Worker.model_validate(vars(row) | {"status": status, "busy_slots": len(here), "jobs": known}))
    return described


def most_free(session: Session, job_ids: list[str]) -> dict[str, int]:
    """For each job that any worker suits, the most memory that one of those has free."""
    query = select(JobRow.id, func.max(WorkerRow.free_bytes)).join(WorkerRow, suits(WorkerRow) & takes_jobs())
    return dict(session.execute(query.where(JobRow.id.in_(job_ids)).group_by(JobRow.id)).all())


def running_on(worker: WorkerRow) -> ColumnElement[bool]:
    return (JobRow.status == Status.RUNNING) & (JobRow.worker_id == worker.id)


def takes_jobs(worker: type[WorkerRow] = WorkerRow) -> ColumnElement[bool]:
    return ~worker.drained & (worker.lease_ends_at >= Now())


def suits(worker: WorkerRow | type[WorkerRow]) -> ColumnElement[bool]:
    """Whether the worker could run a job, if it had nothing else to do.

    A job that has begun keeps to its first platform while any worker has it, for only there does it resume bit for bit.
    """
    other = aliased(WorkerRow)
    has_a_home = exists().where(
        takes_jobs(other), other.platform == JobRow.platform, other.total_bytes >= JobRow.memory_bytes
    )
    return (
        ((JobRow.device == DeviceKind.ANY) | (JobRow.device == worker.kind))
        & (JobRow.memory_bytes <= worker.total_bytes)
        & (JobRow.platform.is_(None) | (JobRow.platform == worker.platform) | ~has_a_home)
    )
