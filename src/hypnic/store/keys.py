"""Users and their API keys. A key is 256 random bits, so a plain hash of it is safe to store."""

import hashlib
import secrets

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from hypnic.schemas.keys import NewKey
from hypnic.settings import Settings
from hypnic.store.database import Database
from hypnic.store.tables import KeyRow, UserRow, new_id

ADMIN = "admin"


def issue(session: Session, user_name: str) -> NewKey:
    key = f"hypnic_{secrets.token_urlsafe(32)}"
    row = KeyRow(id=new_id("key"), owner_id=_user(session, user_name).id, digest=_digest(key))
    session.add(row)
    return NewKey(id=row.id, user=user_name, key=key)


def owner_of(session: Session, key: str) -> UserRow | None:
    return session.scalar(select(UserRow).join(KeyRow).where(KeyRow.digest == _digest(key)))


def ensure_admin_key(database: Database, settings: Settings) -> None:
    """Leave a working admin key in the home folder."""
    path = settings.admin_key_file
    path.touch(0o600)
    with database.write() as session:
        if owner_of(session, path.read_text().strip()) is None:
            path.write_text(issue(session, ADMIN).key + "\n")


def _user(session: Session, name: str) -> UserRow:
    try:
        with session.begin_nested():
            session.add(user := UserRow(name=name, is_admin=name == ADMIN))
    except IntegrityError:
        return session.scalars(select(UserRow).where(UserRow.name == name)).one()
    return user


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
