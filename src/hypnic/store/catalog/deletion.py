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
    """The caller holds the row's lock."""
    inputs.require_unused(session, row)
    storage.delete(session, row)


def delete_job(session: Session, job: JobRow) -> None:
    """With its events, metrics and checkpoints. Its model stays. The caller holds the row's lock."""
    if not job.status.finished:
        raise Conflict(f"The job is {job.status}. Cancel it first.")
    history.remove_checkpoints(session, job.id)
    session.execute(delete(JobRow).where(JobRow.id == job.id))


def delete_old(session: Session, settings: Settings) -> int:
    """A batch of what is past its time; returns how many jobs that was. A failed job keeps what it needs to resume."""
    now = clock.now(session)
    spent = select(CheckpointRow.job_id).join(JobRow).distinct().limit(BATCH)
    spent = spent.where(JobRow.status != Status.FAILED, JobRow.finished_at < now - settings.keep_checkpoints_days * DAY)
    job_ids = session.scalars(spent).all()
    for job_id in job_ids:
        history.remove_checkpoints(session, job_id)
    if settings.keep_jobs_days is None:
        return len(job_ids)
    old = select(JobRow).where(JobRow.finished_at < now - settings.keep_jobs_days * DAY).limit(BATCH)
    jobs = session.scalars(old.with_for_update(skip_locked=True)).all()
    for job in jobs:
        delete_job(session, job)
    return len(job_ids) + len(jobs)
