"""Deleting what nothing needs any more: when its owner asks, and when it has grown old."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from hypnic.errors import Conflict
from hypnic.schemas.jobs import Status
from hypnic.settings import Settings
from hypnic.store.catalog import storage
from hypnic.store.database import clock
from hypnic.store.database.tables import CheckpointRow, DatasetRow, JobRow, ModelRow
from hypnic.store.queue import history, inputs

DAY = 24 * 3600
BATCH = 10  # jobs in one transaction, which must stay short


def delete_input(session: Session, row: DatasetRow | ModelRow) -> None:
    """Delete a data set or model, unless an unfinished job needs it. The caller holds the row's lock."""
    inputs.require_unused(session, row)
    storage.delete(session, row)


def delete_job(session: Session, job: JobRow) -> None:
    """Delete a finished job with its events, metrics and checkpoints, but not its model. The caller holds its lock."""
    if not job.status.finished:
        raise Conflict(f"The job is {job.status}. Cancel it first.")
    history.remove_checkpoints(session, job.id)
    session.execute(delete(JobRow).where(JobRow.id == job.id))


def delete_old(session: Session, settings: Settings) -> int:
    """Apply the retention settings to one batch of jobs, and return how many it changed."""
    now = clock.now(session)
    changed = _delete_checkpoints(session, finished_before=now - settings.keep_checkpoints_days * DAY)
    if settings.keep_jobs_days is not None:
        changed += _delete_jobs(session, finished_before=now - settings.keep_jobs_days * DAY)
    return changed


def _delete_checkpoints(session: Session, finished_before: float) -> int:
    # A failed job keeps its checkpoints, since it can be resumed.
    is_old = (JobRow.status != Status.FAILED) & (JobRow.finished_at < finished_before)
    job_ids = session.scalars(select(CheckpointRow.job_id).join(JobRow).where(is_old).distinct().limit(BATCH)).all()
    for job_id in job_ids:
        history.remove_checkpoints(session, job_id)
    return len(job_ids)


def _delete_jobs(session: Session, finished_before: float) -> int:
    query = select(JobRow).where(JobRow.finished_at < finished_before).limit(BATCH)
    jobs = session.scalars(query.with_for_update(skip_locked=True)).all()
    for job in jobs:
        delete_job(session, job)
    return len(jobs)
