"""The job state machine. No other module changes a job's status.

    queued → running → succeeded | failed | cancelled
       ↑________|      (and queued → cancelled)

Each change is made in the caller's write transaction, with the job's row locked.
"""

from typing import NamedTuple

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from hypnic.errors import Conflict
from hypnic.schemas.jobs import Failure, Status, Stop
from hypnic.store import blobs, history
from hypnic.store.clock import Now
from hypnic.store.tables import JobRow, ModelRow

MAX_CRASHES = 3  # in a row, with no checkpoint between them


class Claim(NamedTuple):
    """A worker's right to write to a job. It ends when the job stops running or is claimed again."""

    job_id: str
    attempt: int


class ClaimLost(Exception):
    pass


def submit(session: Session, job: JobRow) -> None:
    job.status = Status.QUEUED
    session.add(job)
    session.flush()
    _move(session, job, Status.QUEUED)


def any_queued(session: Session) -> bool:
    return session.scalar(select(JobRow.id).where(JobRow.status == Status.QUEUED).limit(1)) is not None


def claim_next(session: Session, lease_seconds: float) -> Claim | None:
    oldest = select(JobRow).where(JobRow.status == Status.QUEUED).order_by(JobRow.id).limit(1)
    job = session.scalar(oldest.with_for_update(skip_locked=True))
    if job is None:
        return None
    job.attempt += 1
    job.started_at = job.started_at or Now()
    _move(session, job, Status.RUNNING)
    renew_lease(job, lease_seconds)
    return Claim(job.id, job.attempt)


def claimed(session: Session, claim: Claim) -> JobRow:
    """The fence: every write by a worker starts here."""
    if job := session.scalar(_held_by(claim).with_for_update()):
        return job
    raise ClaimLost(claim)


def has_lease(session: Session, claim: Claim) -> bool:
    return session.scalar(_held_by(claim).where(JobRow.lease_ends_at >= Now())) is not None


def renew_lease(job: JobRow, seconds: float) -> None:
    job.lease_ends_at = Now() + seconds


def cancel(session: Session, job: JobRow) -> None:
    if job.status == Status.RUNNING:
        job.stop = Stop.CANCEL
    elif job.status == Status.QUEUED:
        _move(session, job, Status.CANCELLED)
    elif job.status != Status.CANCELLED:
        raise Conflict(f"The job has already {job.status}.")


def ask_to_requeue(job: JobRow) -> None:
    job.stop = job.stop or Stop.REQUEUE


def release(session: Session, job: JobRow, reason: str | None = None) -> None:
    """The worker has stopped early. The job waits for another, unless its owner has cancelled it."""
    _move(session, job, Status.CANCELLED if job.stop == Stop.CANCEL else Status.QUEUED, reason)


def crash(session: Session, job: JobRow, cause: str) -> None:
    job.crashes += 1
    if job.crashes < MAX_CRASHES or job.stop == Stop.CANCEL:
        release(session, job, cause)
    else:
        detail = f"The job crashed {MAX_CRASHES} times without reaching a checkpoint. The last time: {cause}"
        fail(session, job, Failure(code="crashed", detail=detail))


def crash_expired(session: Session) -> None:
    expired = select(JobRow).where(JobRow.status == Status.RUNNING, JobRow.lease_ends_at < Now())
    for job in session.scalars(expired.with_for_update(skip_locked=True)).all():
        crash(session, job, "Its worker stopped answering.")


def fail(session: Session, job: JobRow, error: Failure) -> None:
    job.error = error
    _move(session, job, Status.FAILED, error.detail)


def succeed(session: Session, job: JobRow, blob_id: str) -> None:
    if job.stop == Stop.CANCEL:  # its owner has been told that it will stop
        blobs.remove(session, blob_id)
        release(session, job)
        return
    lineage = {name: getattr(job, name) for name in ("owner_id", "dataset", "parent", "hidden", "transform")}
    held_out = job.options.fraction_held_out
    session.add(ModelRow(id=job.model, job=job.id, blob_id=blob_id, held_out=held_out, **lineage))
    job.result = history.last_metric(session, job.id)
    _move(session, job, Status.SUCCEEDED)


def _held_by(claim: Claim) -> Select[JobRow]:
    return select(JobRow).filter_by(id=claim.job_id, attempt=claim.attempt, status=Status.RUNNING)


def _move(session: Session, job: JobRow, status: Status, reason: str | None = None) -> None:
    job.status, job.stop, job.lease_ends_at = status, None, None
    job.progress = job.progress.model_copy(update={"seconds_left": 0.0 if status == Status.SUCCEEDED else None})
    if status.finished:
        job.finished_at = Now()
    history.add_event(session, job, "status", {"status": status, "attempt": job.attempt, "reason": reason})
