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
    return select(table).where(table.owner_id == owner_id)


def find(session: Session, table: type[Row], owner_id: str, id: str, *, lock: bool = False) -> Row:
    """`lock` holds the row until the transaction ends."""
    if row := _pick(session, owned(table, owner_id), table.id, id, lock):
        return row
    raise NotFound(f"You have no {table.noun} with the id {id!r:.100}.")


def find_model_or_job(session: Session, user_id: str, id: str, *, lock: bool = False) -> ModelRow | JobRow:
    """A model of the user's or a shared one; or else their unfinished job, which names its model from the start."""
    visible = select(ModelRow).where((ModelRow.owner_id == user_id) | ModelRow.shared)
    if model := _pick(session, visible, ModelRow.id, id, lock):
        return model
    job = _pick(session, owned(JobRow, user_id), JobRow.model, id, lock=False)
    if job and job.status in (Status.FAILED, Status.CANCELLED):
        raise NotFound(f"The model was never made: its job {job.id} has the status {job.status}.")
    if job and not job.status.finished:
        return job
    return find(session, ModelRow, user_id, id, lock=lock)  # its job may have succeeded this instant


def find_model(session: Session, user_id: str, id: str, *, lock: bool = False) -> ModelRow:
    found = find_model_or_job(session, user_id, id, lock=lock)
    if isinstance(found, JobRow):
        raise Conflict(f"The model is not ready: its job {found.id} is {found.status}.")
    return found


def newest_first(session: Session, query: Select[Listed], after: str | None, limit: int) -> list[Listed]:
    id = query.selected_columns.id
    return list(session.scalars((query.where(id < after) if after else query).order_by(id.desc()).limit(limit)))


def oldest_first(session: Session, table: type[JobPart], job_id: str, after: int, limit: int) -> list[JobPart]:
    return list(
        session.scalars(select(table).where(table.job_id == job_id, table.id > after).order_by(table.id).limit(limit))
    )


def _pick(session: Session, query: Select[Row], column: QueryableAttribute[Any], id: str, lock: bool) -> Row | None:
    query = query.where(column == id)
    # Other text is no id, and PostgreSQL would refuse some of it.
    return session.scalar(query.with_for_update() if lock else query) if id.isidentifier() else None
