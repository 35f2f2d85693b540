"""Finding and listing rows. Every query for a user starts here, from what they own."""

from typing import Any, TypeVar

from sqlalchemy import Select, select
from sqlalchemy.orm import QueryableAttribute, Session

from hypnic.errors import Conflict, NotFound
from hypnic.schemas.jobs import Status
from hypnic.store.database.tables import Base, JobRow, ModelRow, OfJob, Owned

Row = TypeVar("Row", bound=Owned)
Listed = TypeVar("Listed", bound=Base)
JobPart = TypeVar("JobPart", bound=OfJob)


def owned(table: type[Row], owner_id: str) -> Select[Row]:
    """Return a query for a user's own rows."""
    return select(table).where(table.owner_id == owner_id)


def find(session: Session, table: type[Row], owner_id: str, id: str, *, lock: bool = False) -> Row:
    """Return a user's own row, or raise `NotFound`. With `lock`, hold it until the transaction ends."""
    row = _first(session, owned(table, owner_id), table.id, id, lock=lock)
    if row is None:
        raise NotFound(f"You have no {table.noun} with the id {id!r:.100}.")
    return row


def find_model_or_job(session: Session, user_id: str, id: str, *, lock: bool = False) -> ModelRow | JobRow:
    """Return the user's own or shared model with this id, or else their unfinished job that will make it."""
    visible = select(ModelRow).where((ModelRow.owner_id == user_id) | ModelRow.shared)
    model = _first(session, visible, ModelRow.id, id, lock=lock)
    if model:
        return model
    job = _first(session, owned(JobRow, user_id), JobRow.model, id, lock=False)
    if job and job.status in (Status.FAILED, Status.CANCELLED):
        raise NotFound(f"The model was never made: its job {job.id} has the status {job.status}.")
    if job and not job.status.finished:
        return job
    return find(session, ModelRow, user_id, id, lock=lock)  # its job may have succeeded this instant


def find_model(session: Session, user_id: str, id: str, *, lock: bool = False) -> ModelRow:
    """Return the user's own or shared model with this id. Raise `Conflict` if it is still being trained."""
    found = find_model_or_job(session, user_id, id, lock=lock)
    if isinstance(found, JobRow):
        raise Conflict(f"The model is not ready: its job {found.id} is {found.status}.")
    return found


def newest_first(session: Session, query: Select[Listed], after: str | None, limit: int) -> list[Listed]:
    """Return a page of a query's rows: those older than the one whose id is `after`."""
    id = query.selected_columns.id
    if after:
        query = query.where(id < after)
    return list(session.scalars(query.order_by(id.desc()).limit(limit)))


def oldest_first(session: Session, table: type[JobPart], job_id: str, after: int, limit: int) -> list[JobPart]:
    """Return a page of a job's events, metrics or checkpoints: those numbered above `after`."""
    query = select(table).where(table.job_id == job_id, table.id > after)
    return list(session.scalars(query.order_by(table.id).limit(limit)))


def _first(session: Session, query: Select[Row], column: QueryableAttribute[Any], id: str, *, lock: bool) -> Row | None:
    if not id.isidentifier():  # other text is no id, and PostgreSQL would refuse some of it
        return None
    query = query.where(column == id)
    return session.scalar(query.with_for_update() if lock else query)
