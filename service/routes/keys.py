"""API keys."""

from hypnic.errors import NotFound
from hypnic.schemas.base import Page
from hypnic.schemas.keys import Key, KeyRequest, NewKey
from hypnic.service.context import Server
from hypnic.service.http.auth import Caller, keyed_router
from hypnic.service.http.paging import IdCursor
from hypnic.service.http.problems import documented
from hypnic.store.catalog import keys
from hypnic.store.catalog.access import newest_first

router = keyed_router("keys")
admin_router = keyed_router("keys", access="admin")


@admin_router.post("", status_code=201)
def create_key(request: KeyRequest, server: Server) -> NewKey:
    """Only the admin can, so a stolen key cannot make others that outlive it."""
    with server.database.write() as session:
        return keys.issue(session, request)


@router.get("")
def list_keys(cursor: IdCursor, caller: Caller, server: Server) -> Page[Key]:
    """Your own. The admin sees everyone's."""
    with server.database.read() as session:
        rows = newest_first(session, keys.visible_to(caller), cursor.after, cursor.fetch)
        return cursor.page(Key, rows)


@router.delete("/{id}", status_code=204, responses=documented(NotFound))
def revoke_key(id: str, caller: Caller, server: Server) -> None:
    with server.database.write() as session:
        keys.revoke(session, caller, id)
