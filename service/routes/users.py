"""Users: their limits, and what they have used."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from hypnic.errors import Conflict, NotFound
from hypnic.schemas.base import Page
from hypnic.schemas.users import Allowance, Usage, User, UserName, UserRequest
from hypnic.service.context import Server
from hypnic.service.http.auth import Caller, keyed_router
from hypnic.service.http.paging import IdCursor
from hypnic.service.http.problems import documented
from hypnic.store.catalog import keys, quotas, users
from hypnic.store.catalog.access import newest_first
from hypnic.store.database.tables import UserRow
from hypnic.store.queue import shares

router = keyed_router("me", tag="users")
admin_router = keyed_router("users", access="admin")


@router.get("")
def get_caller(caller: Caller, server: Server) -> User:
    """Your limits, and what you have used."""
    with server.database.read() as session:
        return _describe(session, [caller])[0]


@admin_router.post("", status_code=201, responses=documented(Conflict))
def create_user(request: UserRequest, server: Server) -> User:
    with server.database.write() as session:
        user = users.create(session, request)
        return _describe(session, [user])[0]


@admin_router.get("")
def list_users(cursor: IdCursor, server: Server) -> Page[User]:
    with server.database.read() as session:
        rows = newest_first(session, select(UserRow), cursor.after, cursor.fetch)
        return cursor.page(User, _describe(session, rows))


@admin_router.patch("/{name}", responses=documented(NotFound))
def change_user(name: UserName, request: Allowance, server: Server) -> User:
    """What is left out stays as it is. A lower limit stops nothing that is already running or stored."""
    with server.database.write() as session:
        user = users.named(session, name)
        for field, value in request.model_dump(exclude_unset=True).items():
            setattr(user, field, value)
        return _describe(session, [user])[0]


@admin_router.delete("/{name}/keys", status_code=204, responses=documented(NotFound))
def revoke_user(name: UserName, server: Server) -> None:
    """Revoke every key of theirs. Their jobs and data stay, and a new key lets them back in."""
    with server.database.write() as session:
        keys.revoke_all(session, users.named(session, name))


def _describe(session: Session, rows: Sequence[UserRow]) -> list[User]:
    """Return each user with their usage."""
    described = []
    for share in shares.of(session, rows).values():
        fields = vars(share.user) | {"bytes": quotas.stored_bytes(session, share.user)}
        usage = Usage.model_validate(fields | {"device_seconds": share.device_seconds})
        described.append(User.model_validate(fields | {"usage": usage}))
    return described
