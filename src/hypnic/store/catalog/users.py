"""Users, and the lock on each.

A user's row is the lock on all their jobs' statuses: whoever changes one takes this lock first, and then the job's.
"""

import time

from sqlalchemy import Select, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from hypnic.errors import Conflict, NotFound
from hypnic.schemas.users import UserRequest
from hypnic.store.database.tables import UserRow

ADMIN = "admin"
LOCK_TRIES = 20
LOCK_RETRY_SECONDS = 0.01


def create(session: Session, request: UserRequest) -> UserRow:
    user = UserRow(is_admin=request.name == ADMIN, **dict(request))
    try:
        with session.begin_nested():
            session.add(user)
    except IntegrityError:
        raise Conflict(f"There is already a user named {request.name}.") from None
    return user


def named(session: Session, name: str) -> UserRow:
    user = session.scalar(select(UserRow).where(UserRow.name == name))
    if user is None:
        raise NotFound(f"There is no user named {name}.")
    return user


def lock(session: Session, user_id: str) -> UserRow:
    """Lock a user's row until the transaction ends, and return it."""
    return session.scalars(_lock_query(user_id, skip_locked=False)).one()


def try_lock(session: Session, user_id: str) -> UserRow | None:
    """Lock a user's row, or return None if it stays locked for a moment.

    That outlasts an ordinary transaction but not a frozen one, which must not hold up everyone else's jobs.
    """
    for _ in range(LOCK_TRIES):
        user = session.scalar(_lock_query(user_id, skip_locked=True))
        if user:
            return user
        time.sleep(LOCK_RETRY_SECONDS)
    return None


def _lock_query(user_id: str, skip_locked: bool) -> Select[UserRow]:
    # FOR NO KEY UPDATE, which still lets rows that refer to the user be inserted.
    query = select(UserRow).filter_by(id=user_id).with_for_update(key_share=True, skip_locked=skip_locked)
    # A copy that the session read before the lock may be stale.
    return query.execution_options(populate_existing=True)
