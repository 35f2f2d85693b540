"""Aliases: each user's own names for models."""

from hypnic.errors import Conflict, NotFound, OverQuota
from hypnic.schemas.aliases import Alias, AliasRequest
from hypnic.schemas.base import Page
from hypnic.service.context import Server
from hypnic.service.http.auth import Caller, keyed_router
from hypnic.service.http.paging import IdCursor
from hypnic.service.http.problems import documented
from hypnic.store.catalog import aliases
from hypnic.store.catalog.access import newest_first, owned
from hypnic.store.database.tables import AliasRow

router = keyed_router("aliases")


@router.get("")
def list_aliases(cursor: IdCursor, caller: Caller, server: Server) -> Page[Alias]:
    with server.database.read() as session:
        rows = newest_first(session, owned(AliasRow, caller.id), cursor.after, cursor.fetch)
        return cursor.page(Alias, rows)


@router.put("/{name}", responses=documented(NotFound, Conflict, OverQuota))
def point_alias(name: str, request: AliasRequest, caller: Caller, server: Server) -> Alias:
    """Make a name such as `digits` or `digits@production` stand for a model, or move it to another in one step."""
    with server.database.write() as session:
        return Alias.model_validate(aliases.point(session, caller.id, name, request))


@router.get("/{name}", responses=documented(NotFound))
def get_alias(name: str, caller: Caller, server: Server) -> Alias:
    with server.database.read() as session:
        return Alias.model_validate(aliases.named(session, caller.id, name))


@router.delete("/{name}", status_code=204, responses=documented(NotFound))
def delete_alias(name: str, caller: Caller, server: Server) -> None:
    """Its model stays."""
    with server.database.write() as session:
        aliases.remove(session, caller.id, name)
