"""Who is calling, and whether their key may make the call."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Annotated, Any, Literal

import structlog
from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from fastapi.security.utils import get_authorization_scheme_param
from sqlalchemy.orm import Session

from hypnic.errors import Forbidden, InvalidRequest, Unauthorized
from hypnic.schemas.keys import Scope
from hypnic.service.context import get_context
from hypnic.service.http.problems import documented
from hypnic.store.catalog import keys
from hypnic.store.database.tables import KeyRow, UserRow

Access = Literal["full", "admin"]

INVALIDATING_METHODS = ("PUT", "PATCH", "DELETE")  # all that can revoke a key, withdraw a model or move an alias

# It checks nothing, and only tells OpenAPI of the key.
bearer = HTTPBearer(auto_error=False, description="The first key is in `admin.key`, in the server's home folder.")


def keyed_router(
    resource: str, *, access: Access = "full", tag: str | None = None, max_body_size: int | None = 2**20
) -> APIRouter:
    """Return a router for `/v1/{resource}`, whose routes all need a key with this access."""

    class KeyedRoute(APIRoute):
        """Checks the key first. A dependency would run only after a stranger's whole upload had been taken in."""

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def authenticate_and_handle(request: Request) -> Response:
                server = await get_context(request)
                with server.executor.priority():
                    request.state.key = await authenticate(request, server.lookups.get_fresh)
                    _authorise(request.state.key, access)
                    try:
                        return await handle(request)
                    finally:
                        if request.method in INVALIDATING_METHODS:
                            server.lookups.clear()

            return authenticate_and_handle

    return APIRouter(
        prefix=f"/v1/{resource}",
        tags=[tag or resource],
        route_class=KeyedRoute,
        dependencies=[Depends(bearer)],
        responses=documented(Unauthorized, InvalidRequest, Forbidden),
        max_body_size=max_body_size,
    )


async def authenticate(request: Request, look_up: Callable[..., Awaitable[KeyRow]]) -> KeyRow:
    """Return the request's key, and name its user in the log. `look_up` is `LookupCache.get` or `get_fresh`."""
    scheme, secret = get_authorization_scheme_param(request.headers.get("authorization"))
    if scheme.lower() != "bearer" or not secret:
        raise Unauthorized("Send an API key in the header `Authorization: Bearer KEY`.")
    key = await look_up(_find_key, secret)
    structlog.contextvars.bind_contextvars(user=key.user)
    return key


def _find_key(session: Session, secret: str) -> KeyRow:
    key = keys.look_up(session, secret)
    if key is None:
        raise Unauthorized("This API key is not known here, or has been revoked.")
    return key


def _authorise(key: KeyRow, access: Access) -> None:
    if key.scope == Scope.SERVE:
        raise Forbidden("This is a serve-only key: it can only ask a model for answers.")
    if access == "admin" and not key.owner.is_admin:
        raise Forbidden("Only the admin can make this call.")


async def _get_caller_key(request: Request) -> KeyRow:
    key: KeyRow = request.state.key
    return key


CallerKey = Annotated[KeyRow, Depends(_get_caller_key)]


async def _get_caller(key: CallerKey) -> UserRow:
    return key.owner


Caller = Annotated[UserRow, Depends(_get_caller)]
