"""The job state machine. No other module changes a job's status.

    queued  → running, paused, cancelled, failed (with the job that it waits for)
    running → succeeded, failed, cancelled, paused, queued
    paused  → queued, cancelled, failed (likewise)
    failed  → queued

Each change is made in the caller's write transaction, which has locked the job's owner and then the job.
"""

from typing import NamedTuple

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from hypnic.errors import Conflict, Diverged, NotFound
from hypnic.schemas.jobs import Failure, Result, Status, Stop
from hypnic.store import blobs
from hypnic.store.catalog import quotas, users
from hypnic.store.catalog.access import find
from hypnic.store.database import clock
from hypnic.store.database.clock import Now
from hypnic.store.database.tables import JobRow, ModelRow, UserRow, WorkerRow
from hypnic.store.queue import history, inputs, shares

MAX_CRASHES = 3  # in a row, with no checkpoint between them
IDLE_WORKERS_SECONDS = 1  # a queued job stops no other until idle workers have had this long to take it
STOPS_AS = {Stop.CANCEL: Status.CANCELLED, Stop.PAUSE: Status.PAUSED}  # the requests that an owner makes


class Claim(NamedTuple):
    """A worker's right to write to a job. It ends when the job stops running or is claimed again."""

    job_id: str
    owner_id: str
    attempt: int


class ClaimLost(Exception):
    pass


# What a job's owner does.


def locked(session: Session, owner_id: str, id: str) -> JobRow:
    users.lock(session, owner_id)
    return find(session, JobRow, owner_id, id, lock=True)


def submit(session: Session, job: JobRow) -> None:
    _admit(session, job)
    job.status = Status.QUEUED
    session.add(job)
    session.flush()
    _enter(session, job, Status.QUEUED)


def stop(session: Session, job: JobRow, request: Stop) -> None:
    """Cancel or pause. A running job is only asked to."""
    if job.status == STOPS_AS[request]:
        return
    if job.status.finished or (job.stop == Stop.CANCEL != request):
        raise _too_late(job)
    if job.status == Status.RUNNING:
        job.stop = request
    else:
        _move(session, job, STOPS_AS[request])


def resume(session: Session, job: JobRow) -> None:
    if job.status in (Status.SUCCEEDED, Status.CANCELLED) or job.stop == Stop.CANCEL:
        raise _too_late(job)
    if job.error and job.error.code == Diverged.code:
        raise Conflict("The job would diverge again. Submit it with other options.")
    if job.status == Status.FAILED:
        try:
            _admit(session, job)
        except NotFound as missing:
            raise Conflict(f"The job lacks an input. {missing}") from None
        job.error, job.crashes = None, 0
    if job.status in (Status.PAUSED, Status.FAILED):
        _move(session, job, Status.QUEUED)
    elif job.stop == Stop.PAUSE:
        job.stop = None  # a process that has already heard it will release the job to the queue


# What a worker does.


def start(session: Session, job: JobRow, worker: WorkerRow, lease_seconds: float) -> Claim:
    job.attempt += 1
    job.worker_id, job.device_share, job.claimed_at = worker.id, 1 / worker.slots, clock.now(session)
    job.started_at, job.platform = job.started_at or job.claimed_at, job.platform or worker.platform
    _move(session, job, Status.RUNNING)
    job.lease_ends_at = Now() + lease_seconds
    return Claim(job.id, job.owner_id, job.attempt)


def claimed(session: Session, claim: Claim) -> JobRow:
    """The fence: every write by a worker starts here, or in `renew_lease`."""
    users.lock(session, claim.owner_id)
    return _fenced(session, claim)


def renew_lease(session: Session, claim: Claim, seconds: float) -> JobRow:
    """Takes only the job's lock, so that none of its owner's other jobs can hold up a heartbeat."""
    job = _fenced(session, claim)
    job.lease_ends_at = Now() + seconds
    return job


def lease_of(session: Session, claim: Claim) -> tuple[bool, Stop | None]:
    """Whether the claim holds, and what has been asked of the job."""
    row = session.execute(_held_by(claim).with_only_columns(JobRow.lease_ends_at >= Now(), JobRow.stop)).first()
    return (row[0], row[1]) if row else (False, None)


def ask_to_requeue(job: JobRow) -> None:
    job.stop = job.stop or Stop.REQUEUE


def release(session: Session, job: JobRow, reason: str | None = None) -> None:
    """The worker has stopped early. The job waits for another, unless its owner has asked otherwise."""
    _move(session, job, STOPS_AS.get(job.stop or Stop.REQUEUE, Status.QUEUED), reason)


def crash(session: Session, job: JobRow, cause: str) -> None:
    if job.stop not in STOPS_AS:
        job.crashes += 1
        _owner(session, job).crashes += 1
    if job.crashes < MAX_CRASHES:
        release(session, job, cause)
    else:
        detail = f"The job crashed {MAX_CRASHES} times without reaching a checkpoint. The last time: {cause}"
        fail(session, job, Failure(code="crashed", detail=detail))


def crash_expired(session: Session) -> list[str]:
    """Returns the jobs' ids. Those whose locks are held are left for the next time."""
    expired = select(JobRow).where(JobRow.status == Status.RUNNING, JobRow.lease_ends_at < Now())
    crashed = []
    for owner_id in set(session.scalars(expired.with_only_columns(JobRow.owner_id))):
        if users.try_lock(session, owner_id):
            for job in session.scalars(expired.filter_by(owner_id=owner_id).with_for_update(skip_locked=True)).all():
                crash(session, job, "Its worker stopped answering.")
                crashed.append(job.id)
    return crashed


def fail(session: Session, job: JobRow, error: Failure) -> None:
    if job.stop == Stop.CANCEL:  # its owner has been told that it will stop, so it must not be resumable
        return release(session, job, error.detail)
    job.error = error
    return _move(session, job, Status.FAILED, error.detail)


def succeed(session: Session, job: JobRow, result: Result, model_blob_id: str | None = None) -> None:
    if job.stop == Stop.CANCEL:
        if model_blob_id:
            blobs.remove(session, model_blob_id)
        return release(session, job)
    if model_blob_id:
        model = ModelRow(
            id=job.model,
            owner_id=job.owner_id,
            blob_id=model_blob_id,
            spec=job.spec,
            job=job.id,
            dataset=job.dataset,
            parent=job.parent,
            held_out=job.held_out,
        )
        session.add(model)
    else:
        history.remove_checkpoints(session, job.id)  # they hold no model
    job.result = result
    return _move(session, job, Status.SUCCEEDED)


def _admit(session: Session, job: JobRow) -> None:
    owner = _owner(session, job)
    inputs.hold(session, job)
    quotas.require_queue_space(owner)
    quotas.require_storage(session, owner, job.storage_bytes)


def _too_late(job: JobRow) -> Conflict:
    return Conflict(
        f"The job has already {'been cancelled' if job.stop or job.status == Status.CANCELLED else job.status}."
    )


def _held_by(claim: Claim) -> Select[JobRow]:
    return select(JobRow).filter_by(id=claim.job_id, attempt=claim.attempt, status=Status.RUNNING)


def _fenced(session: Session, claim: Claim) -> JobRow:
    if job := session.scalar(_held_by(claim).with_for_update()):
        return job
    raise ClaimLost(claim)


def _owner(session: Session, job: JobRow) -> UserRow:
    return session.get_one(UserRow, job.owner_id)


def _move(session: Session, job: JobRow, status: Status, reason: str | None = None) -> None:
    _leave(session, job)
    _enter(session, job, status, reason)
    if status.finished:
        _settle_dependants(session, job)


def _settle_dependants(session: Session, ended: JobRow) -> None:
    """They may start if it succeeded. Otherwise they fail, and so do theirs."""
    outcome = "was cancelled" if ended.status == Status.CANCELLED else "failed"
    error = Failure(code="dependency_failed", detail=f"It depends on the job {ended.id}, which {outcome}.")
    awaited = [ended.id]
    while awaited:
        for job in session.scalars(select(JobRow).filter_by(waits_for=awaited.pop()).with_for_update()).all():
            job.waits_for, job.preempts_after = None, Now() + IDLE_WORKERS_SECONDS
            if ended.status != Status.SUCCEEDED:
                job.error = error
                _leave(session, job)
                _enter(session, job, Status.FAILED, error.detail)
                awaited.append(job.id)


def _leave(session: Session, job: JobRow) -> None:
    owner = _owner(session, job)
    if job.status == Status.RUNNING:
        shares.charge(owner, job, clock.now(session))
    if not job.status.finished:
        setattr(owner, job.status, getattr(owner, job.status) - 1)


def _enter(session: Session, job: JobRow, status: Status, reason: str | None = None) -> None:
    owner, now = _owner(session, job), clock.now(session)
    setattr(owner, status, getattr(owner, status) + 1)
    job.status, job.stop, job.lease_ends_at, job.preempts_after = status, None, None, now + IDLE_WORKERS_SECONDS
    job.finished_at, job.waits_for = (now, None) if status.finished else (None, job.waits_for)
    job.progress = job.progress.model_copy(update={"seconds_left": 0.0 if status == Status.SUCCEEDED else None})
    history.add_event(session, job, "status", {"status": status, "attempt": job.attempt, "reason": reason})
