"""Deleting what no unfinished job needs. The caller holds the row's lock, as submission does."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from hypnic.errors import Conflict
from hypnic.schemas.jobs import Status
from hypnic.store import blobs, history
from hypnic.store.tables import DatasetRow, JobRow, ModelRow


def delete_input(session: Session, row: DatasetRow | ModelRow) -> None:
    unfinished = JobRow.status.in_([status for status in Status if not status.finished])
    for job in session.scalars(select(JobRow).where(unfinished, JobRow.owner_id == row.owner_id)):
        if row.id in (job.dataset, job.parent, job.options.validation):
            raise Conflict(f"The {job.status} job {job.id} needs this {row.noun}. Wait for it, or cancel it.")
    blobs.remove(session, row.blob_id)


def delete_job(session: Session, job: JobRow) -> None:
    """With its events, metrics and checkpoints. Its model stays."""
    if not job.status.finished:
        raise Conflict(f"The job is {job.status}. Cancel it first.")
    history.remove_checkpoints(session, job.id)
    session.delete(job)
