"""Finding and listing rows. Every query for a user starts here, from what they own."""

from typing import TypeVar

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from hypnic.errors import Conflict, NotFound
from hypnic.store.tables import JobRow, ModelRow, OfJob, Owned

Row = TypeVar("Row", bound=Owned)
JobPart = TypeVar("JobPart", bound=OfJob)


def owned(table: type[Row], owner_id: str) -> Select[Row]:
    return select(table).where(table.owner_id == owner_id)


def find(session: Session, table: type[Row], owner_id: str, id: str, *, lock: bool = False) -> Row:
    """`lock` holds the row until the transaction ends."""
    query = owned(table, owner_id).where(table.id == id)
    # Other text is no id, and PostgreSQL would refuse some of it.
    row = session.scalar(query.with_for_update() if lock else query) if id.isidentifier() else None
    if row is None:
        raise NotFound(f"You have no {table.noun} with the id {id!r:.100}.")
    return row


def find_model(session: Session, owner_id: str, id: str, *, lock: bool = False) -> ModelRow:
    """A job names its model from the start, so say why it is not there yet."""
    try:
        return find(session, ModelRow, owner_id, id, lock=lock)
    except NotFound:
        job = session.scalar(owned(JobRow, owner_id).where(JobRow.model == id)) if id.isidentifier() else None
        if job and not job.status.finished:
            raise Conflict(f"The model is not ready: its job {job.id} is {job.status}.") from None
        raise


def newest_first(session: Session, table: type[Row], owner_id: str, after: str | None, limit: int) -> list[Row]:
    query = owned(table, owner_id).order_by(table.id.desc()).limit(limit)
    return list(session.scalars(query.where(table.id < after) if after else query))


def in_order(session: Session, table: type[JobPart], job_id: str, after: int, limit: int) -> list[JobPart]:
    return list(
        session.scalars(select(table).where(table.job_id == job_id, table.id > after).order_by(table.id).limit(limit))
    )
