"""Each user's own names for models."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hypnic.errors import Conflict, InvalidRequest, NotFound, OverQuota
from hypnic.schemas.aliases import RULE, AliasRequest, is_alias
from hypnic.store.catalog import users
from hypnic.store.catalog.access import find_model, owned
from hypnic.store.database import clock
from hypnic.store.database.tables import AliasRow, ModelRow, new_id

MAX_ALIASES = 10_000


def resolve(session: Session, user_id: str, name: str) -> str:
    """Return the id of the model that an alias names. An id is returned as it is."""
    return named(session, user_id, name).model if is_alias(name) else name


def resolve_model(session: Session, user_id: str, name: str, *, lock: bool = False) -> ModelRow:
    """Return the model with this id or alias."""
    if name.startswith("job_"):
        raise NotFound("This takes a model's id or an alias. A job's `model` is the id of the model that it makes.")
    id = resolve(session, user_id, name)
    try:
        return find_model(session, user_id, id, lock=lock)
    except NotFound:
        if id == name:
            raise
        raise NotFound(f"Your alias {name} names {id}, which is no longer shared with you.") from None


def named(session: Session, user_id: str, name: str) -> AliasRow:
    alias = _look_up(session, user_id, name) if is_alias(name) else None
    if alias is None:
        raise NotFound(f"You have no alias {name!r:.150}. A model's id starts with model_.")
    return alias


def point(session: Session, user_id: str, name: str, request: AliasRequest) -> AliasRow:
    """Make the alias, or move it. A reader sees the old model or the new, and never neither."""
    if not is_alias(name):
        raise InvalidRequest(RULE)
    users.lock(session, user_id)
    model = resolve_model(session, user_id, request.model, lock=True)
    alias = _look_up(session, user_id, name)
    current = alias.model if alias else None
    if request.expected is not None and request.expected != current:
        raise Conflict(f"The alias names {current or 'no model'}, not the one expected.")
    now = clock.now(session)
    if alias is None:
        count = session.scalars(select(func.count()).where(AliasRow.owner_id == user_id)).one()
        if count >= MAX_ALIASES:
            raise OverQuota(f"You have {MAX_ALIASES:,} aliases, which is the limit.")
        alias = AliasRow(id=new_id("alias"), owner_id=user_id, name=name, created_at=now)
        session.add(alias)
    alias.model = model.id
    alias.moved_at = now
    return alias


def remove(session: Session, user_id: str, name: str) -> None:
    users.lock(session, user_id)
    session.delete(named(session, user_id, name))


def require_no_alias(session: Session, model: ModelRow) -> None:
    """Raise `Conflict` if the model's owner has an alias for it. The caller holds the model's lock.

    Other users' aliases do not count: they are deleted with the model.
    """
    alias = session.scalar(owned(AliasRow, model.owner_id).filter_by(model=model.id).limit(1))
    if alias:
        raise Conflict(f"Your alias {alias.name} names this model. Move it or delete it first.")


def _look_up(session: Session, user_id: str, name: str) -> AliasRow | None:
    return session.scalar(owned(AliasRow, user_id).filter_by(name=name))
