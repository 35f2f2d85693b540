"""The data sets and the model that a job reads. None can be deleted while a job that needs it is unfinished."""

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from hypnic.errors import Conflict
from hypnic.store.catalog.access import find, find_model_or_job
from hypnic.store.database.tables import UNFINISHED, DatasetRow, JobRow, ModelRow


def hold(session: Session, job: JobRow) -> None:
    """Lock a job's inputs against deletion until it is committed. If its parent is still to be made, it waits."""
    for dataset in job.plan.datasets:
        find(session, DatasetRow, job.owner_id, dataset, lock=True)
    parent = find_model_or_job(session, job.owner_id, job.parent, lock=True) if job.parent else None
    job.waits_for = parent.id if isinstance(parent, JobRow) else None


def require_unused(session: Session, row: DatasetRow | ModelRow) -> None:
    """Raise `Conflict` if an unfinished job needs the data set or model. The caller holds the row's lock."""
    uses = or_(JobRow.dataset == row.id, JobRow.other_dataset == row.id, JobRow.parent == row.id)
    job = session.scalar(select(JobRow).where(UNFINISHED, uses).limit(1))
    if job is None:
        return
    if job.owner_id != row.owner_id:
        raise Conflict(f"Another user's unfinished job needs this {row.noun}.")
    raise Conflict(f"The {job.status} job {job.id} needs this {row.noun}. Wait for it, or cancel it.")
