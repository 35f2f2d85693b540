"""The limits on what a user may store and queue. Callers hold the user's lock, so that the limits are exact."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hypnic.errors import OverQuota
from hypnic.store import blobs
from hypnic.store.database.tables import UNFINISHED, JobRow, UserRow


def stored_bytes(session: Session, user: UserRow) -> int:
    """Return the bytes that count against a user's quota.

    They include what unfinished jobs are expected to store, so that no job is stopped halfway for want of room.
    """
    reserved = session.scalar(select(func.sum(JobRow.storage_bytes)).where(JobRow.owner_id == user.id, UNFINISHED))
    return blobs.total_size(session, user.id) + int(reserved or 0)


def require_storage(session: Session, user: UserRow, size: int) -> None:
    """Raise `OverQuota` unless the user may store `size` more bytes."""
    if user.max_bytes is None:
        return
    used = stored_bytes(session, user)
    if used + size > user.max_bytes:
        raise OverQuota(
            f"This needs {size:,} bytes, and you have used {used:,} of your {user.max_bytes:,}. "
            "Delete data sets, models or finished jobs."
        )


def require_queue_space(user: UserRow) -> None:
    """Raise `OverQuota` unless the user may queue one more job."""
    waiting = user.queued + user.paused
    if user.max_queued is not None and waiting >= user.max_queued:
        raise OverQuota(f"You have {waiting:,} queued or paused jobs, and your limit is {user.max_queued:,}.")
