"""Users and their limits.

A user's row is the lock on all their jobs' statuses: whoever changes one takes this lock first, and then the job's.
"""

import time

from sqlalchemy import Select, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from hypnic.errors import Conflict, NotFound, OverQuota
from hypnic.schemas.users import UserRequest
from hypnic.store.database.tables import UNFINISHED, BlobRow, JobRow, UserRow

ADMIN = "admin"
LOCK_TRIES = 20  # a hundredth of a second apart


def create(session: Session, request: UserRequest) -> UserRow:
    try:
        with session.begin_nested():
            session.add(user := UserRow(is_admin=request.name == ADMIN, **dict(request)))
    except IntegrityError:
        raise Conflict(f"There is already a user named {request.name}.") from None
    return user


def named(session: Session, name: str) -> UserRow:
    if user := session.scalar(select(UserRow).where(UserRow.name == name)):
        return user
    raise NotFound(f"There is no user named {name}.")


def lock(session: Session, user_id: str) -> UserRow:
    return session.scalars(_locking(user_id, skip=False)).one()


def try_lock(session: Session, user_id: str) -> UserRow | None:
    """Waits out an ordinary transaction but not a frozen one, which must not hold up everyone else's jobs."""
    for _ in range(LOCK_TRIES):
        if user := session.scalar(_locking(user_id, skip=True)):
            return user
        time.sleep(0.01)
    return None


def stored_bytes(session: Session, user: UserRow) -> int:
    """With what their unfinished jobs are expected to store, so that no job is stopped halfway for want of room."""
    stored = select(func.sum(BlobRow.size)).where(BlobRow.owner_id == user.id)
    reserved = select(func.sum(JobRow.storage_bytes)).where(JobRow.owner_id == user.id, UNFINISHED)
    return sum(int(session.scalar(query) or 0) for query in (stored, reserved))


def require_storage(session: Session, user: UserRow, size: int) -> None:
    if user.max_bytes is not None and (used := stored_bytes(session, user)) + size > user.max_bytes:
        raise OverQuota(
            f"This needs {size:,} bytes, and you have used {used:,} of your {user.max_bytes:,}. "
            "Delete data sets, models or finished jobs."
        )


def require_place(user: UserRow) -> None:
    if user.max_queued is not None and (waiting := user.queued + user.paused) >= user.max_queued:
        raise OverQuota(f"You have {waiting:,} queued or paused jobs, and your limit is {user.max_queued:,}.")


def _locking(user_id: str, skip: bool) -> Select[UserRow]:
    # The weaker lock lets their other rows be inserted. A copy read before the lock may be stale, so it is read again.
    query = select(UserRow).filter_by(id=user_id).with_for_update(key_share=True, skip_locked=skip)
    return query.execution_options(populate_existing=True)
