"""The workers that have reported in, and the jobs that each could run."""

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session, aliased

from hypnic.errors import NotFound
from hypnic.schemas.jobs import Status
from hypnic.schemas.options import DeviceKind
from hypnic.schemas.workers import RunningJob, Worker
from hypnic.store.database import clock
from hypnic.store.database.clock import Now
from hypnic.store.database.documents import reply_from
from hypnic.store.database.tables import JobRow, UserRow, WorkerRow
from hypnic.store.queue import jobs

FORGET_SECONDS = 3600  # a lost worker stays in the list for this long


def report(session: Session, worker: WorkerRow, lease_seconds: float) -> WorkerRow:
    """Record a worker's heartbeat. What `worker` leaves unset, such as whether it is drained, stays as stored."""
    row = session.merge(worker)
    row.heartbeat_at = Now()
    row.lease_ends_at = Now() + lease_seconds
    session.flush()
    return row


def leave(session: Session, worker_id: str) -> None:
    session.execute(delete(WorkerRow).where(WorkerRow.id == worker_id))


def forget_lost(session: Session) -> None:
    lost = select(WorkerRow.id).where(WorkerRow.lease_ends_at < Now() - FORGET_SECONDS)
    session.execute(delete(WorkerRow).where(WorkerRow.id.in_(lost.with_for_update(skip_locked=True))))


def set_drained(session: Session, worker_id: str, drained: bool) -> None:
    """Make a worker hand back its jobs and take no more, or let it take them again."""
    # Other text is no id, and PostgreSQL would refuse some of it.
    worker = session.get(WorkerRow, worker_id, with_for_update=True) if worker_id.isidentifier() else None
    if worker is None:
        raise NotFound(f"There is no worker with the id {worker_id!r:.100}.")
    worker.drained = drained
    if drained:
        hand_back(session, worker)


def hand_back(session: Session, worker: WorkerRow) -> None:
    """Ask the worker's jobs to requeue. One whose row is locked is left for the next heartbeat."""
    for job in session.scalars(select(JobRow).where(running_on(worker)).with_for_update(skip_locked=True)):
        jobs.ask_to_requeue(job)


def describe(session: Session, viewer: UserRow | None) -> list[Worker]:
    """Return the workers, newest first, each with those of its jobs that the viewer may know of."""
    query = select(JobRow.worker_id, JobRow.id, UserRow.name).join(UserRow).where(JobRow.status == Status.RUNNING)
    running = session.execute(query).all()
    now = clock.now(session)
    described = []
    for row in session.scalars(select(WorkerRow).order_by(WorkerRow.id.desc())):
        its_jobs = [RunningJob(id=id, user=user) for worker_id, id, user in running if worker_id == row.id]
        shown = [job for job in its_jobs if viewer and (viewer.is_admin or job.user == viewer.name)]
        fields = {"status": _status(row, now), "busy_slots": len(its_jobs), "jobs": shown}
        described.append(reply_from(Worker, row, fields))
    return described


def _status(worker: WorkerRow, now: float) -> str:
    if worker.lease_ends_at < now:
        return "lost"
    return "drained" if worker.drained else "ready"


def most_free(session: Session, job_ids: list[str]) -> dict[str, int]:
    """Return, for each job that some worker suits, the most memory that such a worker has free."""
    query = select(JobRow.id, func.max(WorkerRow.free_bytes)).join(WorkerRow, suits(WorkerRow) & takes_jobs())
    return dict(session.execute(query.where(JobRow.id.in_(job_ids)).group_by(JobRow.id)).all())


def running_on(worker: WorkerRow) -> ColumnElement[bool]:
    return (JobRow.status == Status.RUNNING) & (JobRow.worker_id == worker.id)


def takes_jobs(worker: type[WorkerRow] = WorkerRow) -> ColumnElement[bool]:
    return ~worker.drained & (worker.lease_ends_at >= Now())


def suits(worker: WorkerRow | type[WorkerRow]) -> ColumnElement[bool]:
    """Return the condition that the worker could run a job, if it had nothing else to do.

    A job that has begun keeps to its first platform while any worker has it, for only there does it resume bit for bit.
    """
    other = aliased(WorkerRow)
    its_platform_is_available = exists().where(
        takes_jobs(other), other.platform == JobRow.platform, other.total_bytes >= JobRow.memory_bytes
    )
    right_device = (JobRow.device == DeviceKind.ANY) | (JobRow.device == worker.kind)
    fits = JobRow.memory_bytes <= worker.total_bytes
    right_platform = JobRow.platform.is_(None) | (JobRow.platform == worker.platform) | ~its_platform_is_available
    return right_device & fits & right_platform
