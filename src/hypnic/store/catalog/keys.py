"""API keys. A key is 256 random bits, so a plain hash of it is safe to store."""

import hashlib
import secrets

from sqlalchemy import Select, delete, select, true
from sqlalchemy.orm import Session

from hypnic.errors import Conflict, NotFound
from hypnic.schemas.keys import Key, KeyRequest, NewKey
from hypnic.schemas.users import UserRequest
from hypnic.settings import Settings
from hypnic.store.catalog import users
from hypnic.store.database.connections import Database
from hypnic.store.database.tables import KeyRow, UserRow, new_id


def issue(session: Session, request: KeyRequest) -> NewKey:
    """Make a key, and its user if they are new. The reply is the only place where the key itself appears."""
    try:
        owner = users.create(session, UserRequest(name=request.user))
    except Conflict:
        owner = users.named(session, request.user)
    key = f"hypnic_{secrets.token_urlsafe(32)}"
    row = KeyRow(id=new_id("key"), owner=owner, digest=_digest(key), scope=request.scope, label=request.label)
    session.add(row)
    session.flush()
    return NewKey(**dict(Key.model_validate(row)), key=key)


def look_up(session: Session, key: str) -> KeyRow | None:
    return session.scalar(select(KeyRow).where(KeyRow.digest == _digest(key)))


def visible_to(user: UserRow) -> Select[KeyRow]:
    """Return a query for the user's own keys, or for the admin everyone's."""
    return select(KeyRow).where(true() if user.is_admin else KeyRow.owner_id == user.id)


def revoke(session: Session, user: UserRow, id: str) -> None:
    # Other text is no id, and PostgreSQL would refuse some of it.
    key = session.scalar(visible_to(user).where(KeyRow.id == id)) if id.isidentifier() else None
    if key is None:
        raise NotFound(f"You have no key with the id {id!r:.100}.")
    session.execute(delete(KeyRow).where(KeyRow.id == key.id))


def revoke_all(session: Session, owner: UserRow) -> None:
    session.execute(delete(KeyRow).where(KeyRow.owner_id == owner.id))


def ensure_admin_key(database: Database, settings: Settings) -> None:
    """Write a new admin key to the home folder, unless the one there works."""
    path = settings.admin_key_file
    path.touch(0o600)
    with database.write() as session:
        if look_up(session, path.read_text().strip()) is None:
            issued = issue(session, KeyRequest(user=users.ADMIN, label=path.name))
            path.write_text(issued.key + "\n")


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
