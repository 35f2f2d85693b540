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
    """The id of the model that an alias names. An id comes back as it is."""
    return named(session, user_id, name).model if is_alias(name) else name


def model_of(session: Session, user_id: str, name: str, *, lock: bool = False) -> ModelRow:
    """By its id or an alias."""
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
    if is_alias(name) and (alias := _look_up(session, user_id, name)):
        return alias
    raise NotFound(f"You have no alias {name!r:.150}. A model's id starts with model_.")


def point(session: Session, user_id: str, name: str, request: AliasRequest) -> AliasRow:
    """Make the alias, or move it. A reader sees the old model or the new, and never neither."""
    if not is_alias(name):
        raise InvalidRequest(RULE)
    users.lock(session, user_id)
    model = model_of(session, user_id, request.model, lock=True)
    alias = _look_up(session, user_id, name)
    if request.expected not in (None, alias and alias.model):
        raise Conflict(f"The alias names {alias.model if alias else 'no model'}, not the one expected.")
    now = clock.now(session)
    if alias is None:
        if session.scalars(select(func.count()).where(AliasRow.owner_id == user_id)).one() >= MAX_ALIASES:
            raise OverQuota(f"You have {MAX_ALIASES:,} aliases, which is the limit.")
        session.add(alias := AliasRow(id=new_id("alias"), owner_id=user_id, name=name, created_at=now))
    alias.model, alias.moved_at = model.id, now
    return alias


def remove(session: Session, user_id: str, name: str) -> None:
    users.lock(session, user_id)
    session.delete(named(session, user_id, name))


def require_unnamed(session: Session, model: ModelRow) -> None:
    """By its owner. Other users' aliases go with the model. The caller holds its lock."""
    if alias := session.scalar(owned(AliasRow, model.owner_id).filter_by(model=model.id).limit(1)):
        raise Conflict(f"Your alias {alias.name} names this model. Move it or delete it first.")


def _look_up(session: Session, user_id: str, name: str) -> AliasRow | None:
    return session.scalar(owned(AliasRow, user_id).filter_by(name=name))
