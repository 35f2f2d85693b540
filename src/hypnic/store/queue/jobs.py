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
    """The job has stopped running, or another worker has claimed it."""


# What a job's owner does.


def locked(session: Session, owner_id: str, id: str) -> JobRow:
    """Lock a user and then one of their jobs, and return the job."""
    users.lock(session, owner_id)
    return find(session, JobRow, owner_id, id, lock=True)


def submit(session: Session, job: JobRow) -> None:
    """Add a new job to the queue."""
    _admit(session, job)
    job.status = Status.QUEUED
    session.add(job)
    session.flush()
    _enter(session, job, Status.QUEUED)


def stop(session: Session, job: JobRow, request: Stop) -> None:
    """Cancel or pause a job. A running one is only asked to stop, and its worker makes the change."""
    if job.status == STOPS_AS[request]:
        return
    pauses_a_cancelled_job = job.stop == Stop.CANCEL and request == Stop.PAUSE
    if job.status.finished or pauses_a_cancelled_job:
        raise _too_late(job)
    if job.status == Status.RUNNING:
        job.stop = request
    else:
        _move(session, job, STOPS_AS[request])


def resume(session: Session, job: JobRow) -> None:
    """Queue a paused or failed job again, or withdraw a request to pause."""
    if job.status in (Status.SUCCEEDED, Status.CANCELLED) or job.stop == Stop.CANCEL:
        raise _too_late(job)
    if job.error and job.error.code == Diverged.code:
        raise Conflict("The job would diverge again. Submit it with other options.")
    if job.status == Status.FAILED:
        try:
            _admit(session, job)
        except NotFound as missing:
            raise Conflict(f"The job lacks an input. {missing}") from None
        job.error = None
        job.crashes = 0
    if job.status in (Status.PAUSED, Status.FAILED):
        _move(session, job, Status.QUEUED)
    elif job.stop == Stop.PAUSE:
        job.stop = None  # a process that has already heard it will release the job to the queue


# What a worker does.


def start(session: Session, job: JobRow, worker: WorkerRow, lease_seconds: float) -> Claim:
    """Begin a new attempt at a queued job, in one of the worker's slots."""
    job.attempt += 1
    job.worker_id = worker.id
    job.device_share = 1 / worker.slots
    job.claimed_at = clock.now(session)
    job.started_at = job.started_at or job.claimed_at
    job.platform = job.platform or worker.platform
    _move(session, job, Status.RUNNING)
    job.lease_ends_at = Now() + lease_seconds
    return Claim(job.id, job.owner_id, job.attempt)


def claimed(session: Session, claim: Claim) -> JobRow:
    """Lock and return a claim's job, or raise `ClaimLost`. A worker's every write starts here or in `renew_lease`."""
    users.lock(session, claim.owner_id)
    return _lock_claimed(session, claim)


def renew_lease(session: Session, claim: Claim, seconds: float) -> JobRow:
    """Extend a job's lease. This locks only the job, so that its owner's other jobs cannot hold up a heartbeat."""
    job = _lock_claimed(session, claim)
    job.lease_ends_at = Now() + seconds
    return job


def lease_of(session: Session, claim: Claim) -> tuple[bool, Stop | None]:
    """Return whether the claim's lease still runs, and any request that the job stop."""
    query = _held_by(claim).with_only_columns(JobRow.lease_ends_at >= Now(), JobRow.stop)
    row = session.execute(query).first()
    if row is None:
        return False, None
    is_leased, request = row
    return is_leased, request


def ask_to_requeue(job: JobRow) -> None:
    job.stop = job.stop or Stop.REQUEUE


def release(session: Session, job: JobRow, reason: str | None = None) -> None:
    """End an attempt early. The job goes back to the queue, unless its owner has paused or cancelled it."""
    if job.stop in STOPS_AS:
        _move(session, job, STOPS_AS[job.stop], reason)
    else:
        _move(session, job, Status.QUEUED, reason)


def crash(session: Session, job: JobRow, cause: str) -> None:
    """End an attempt that went wrong. The job is tried again, unless that has happened too often."""
    if job.stop not in STOPS_AS:
        job.crashes += 1
        _owner(session, job).crashes += 1
    if job.crashes < MAX_CRASHES:
        release(session, job, cause)
    else:
        detail = f"The job crashed {MAX_CRASHES} times without reaching a checkpoint. The last time: {cause}"
        fail(session, job, Failure(code="crashed", detail=detail))


def crash_expired(session: Session) -> list[str]:
    """Crash the jobs whose leases have run out, and return their ids. Locked ones are left for the next time."""
    expired = select(JobRow).where(JobRow.status == Status.RUNNING, JobRow.lease_ends_at < Now())
    owner_ids = set(session.scalars(expired.with_only_columns(JobRow.owner_id)))
    crashed = []
    for owner_id in owner_ids:
        if not users.try_lock(session, owner_id):
            continue
        unlocked = expired.filter_by(owner_id=owner_id).with_for_update(skip_locked=True)
        for job in session.scalars(unlocked).all():
            crash(session, job, "Its worker stopped answering.")
            crashed.append(job.id)
    return crashed


def fail(session: Session, job: JobRow, error: Failure) -> None:
    if job.stop == Stop.CANCEL:  # its owner has been told that it will stop, so it must not be resumable
        release(session, job, error.detail)
        return
    job.error = error
    _move(session, job, Status.FAILED, error.detail)


def succeed(session: Session, job: JobRow, result: Result, model_blob_id: str | None = None) -> None:
    """Finish a job with its result and any model. If its owner has cancelled it meanwhile, discard both."""
    if job.stop == Stop.CANCEL:
        if model_blob_id:
            blobs.remove(session, model_blob_id)
        release(session, job)
        return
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
    _move(session, job, Status.SUCCEEDED)


def _admit(session: Session, job: JobRow) -> None:
    """Raise unless the job's inputs exist and its owner has room for it."""
    owner = _owner(session, job)
    inputs.hold(session, job)
    quotas.require_queue_space(owner)
    quotas.require_storage(session, owner, job.storage_bytes)


def _too_late(job: JobRow) -> Conflict:
    if job.stop or job.status == Status.CANCELLED:
        return Conflict("The job has already been cancelled.")
    return Conflict(f"The job has already {job.status}.")


def _held_by(claim: Claim) -> Select[JobRow]:
    return select(JobRow).filter_by(id=claim.job_id, attempt=claim.attempt, status=Status.RUNNING)


def _lock_claimed(session: Session, claim: Claim) -> JobRow:
    job = session.scalar(_held_by(claim).with_for_update())
    if job is None:
        raise ClaimLost(claim)
    return job


def _owner(session: Session, job: JobRow) -> UserRow:
    return session.get_one(UserRow, job.owner_id)


def _move(session: Session, job: JobRow, status: Status, reason: str | None = None) -> None:
    _leave(session, job)
    _enter(session, job, status, reason)
    if status.finished:
        _settle_dependants(session, job)


def _settle_dependants(session: Session, ended: JobRow) -> None:
    """Let the jobs that wait for this one start if it has succeeded. Otherwise fail them, and their dependants."""
    outcome = "was cancelled" if ended.status == Status.CANCELLED else "failed"
    error = Failure(code="dependency_failed", detail=f"It depends on the job {ended.id}, which {outcome}.")
    awaited = [ended.id]
    while awaited:
        dependants = select(JobRow).filter_by(waits_for=awaited.pop()).with_for_update()
        for job in session.scalars(dependants).all():
            job.waits_for = None
            job.preempts_after = Now() + IDLE_WORKERS_SECONDS
            if ended.status != Status.SUCCEEDED:
                job.error = error
                _leave(session, job)
                _enter(session, job, Status.FAILED, error.detail)
                awaited.append(job.id)


def _leave(session: Session, job: JobRow) -> None:
    """Account for the end of the job's present status."""
    owner = _owner(session, job)
    if job.status == Status.RUNNING:
        shares.charge(owner, job, clock.now(session))
    if not job.status.finished:
        owner.count(job.status, -1)


def _enter(session: Session, job: JobRow, status: Status, reason: str | None = None) -> None:
    """Give the job a status, clear what belonged to the last one, and record the event."""
    _owner(session, job).count(status, 1)
    now = clock.now(session)
    job.status = status
    job.stop = None
    job.lease_ends_at = None
    job.preempts_after = now + IDLE_WORKERS_SECONDS
    job.finished_at = now if status.finished else None
    if status.finished:
        job.waits_for = None
    seconds_left = 0.0 if status == Status.SUCCEEDED else None
    job.progress = job.progress.model_copy(update={"seconds_left": seconds_left})
    history.add_event(session, job, "status", {"status": status, "attempt": job.attempt, "reason": reason})
