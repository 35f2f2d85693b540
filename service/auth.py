"""Who is calling, and whether their key may make the call."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, Literal

import structlog
from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from hypnic.errors import Forbidden, InvalidRequest, Unauthorized
from hypnic.schemas.keys import Scope
from hypnic.service.context import context_of
from hypnic.service.problems import documented
from hypnic.store import keys
from hypnic.store.database import Database
from hypnic.store.tables import KeyRow, UserRow

Access = Literal["serve", "full", "admin"]

_bearer = HTTPBearer(auto_error=False, description="The first key is in `admin.key`, in the server's home folder.")


def keyed_router(
    resource: str, *, access: Access = "full", tag: str | None = None, max_body_size: int | None = 2**20
) -> APIRouter:
    class KeyedRoute(APIRoute):
        """Checks the key first. A dependency would run only after a stranger's whole upload had been taken in."""

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def authenticate_and_handle(request: Request) -> Response:
                request.state.key = await _authenticate(request)
                _authorise(request.state.key, access)
                return await handle(request)

            return authenticate_and_handle

    return APIRouter(
        prefix=f"/v1/{resource}",
        tags=[tag or resource],
        route_class=KeyedRoute,
        dependencies=[Depends(_bearer)],  # for OpenAPI
        responses=documented(Unauthorized, InvalidRequest, *([] if access == "serve" else [Forbidden])),
        max_body_size=max_body_size,
    )


async def _authenticate(request: Request) -> KeyRow:
    if not (bearer := await _bearer(request)):
        raise Unauthorized("Send an API key in the header `Authorization: Bearer KEY`.")
    key = await run_in_threadpool(_look_up, (await context_of(request)).database, bearer.credentials)
    structlog.contextvars.bind_contextvars(user=key.user)
    return key


def _look_up(database: Database, key: str) -> KeyRow:
    with database.read() as session:
        if row := keys.look_up(session, key):
            return row
    raise Unauthorized("This API key is not known here, or has been revoked.")


def _authorise(key: KeyRow, access: Access) -> None:
    if key.scope == Scope.SERVE and access != "serve":
        raise Forbidden("This is a serve-only key: it can only ask a model for answers.")
    if access == "admin" and not key.owner.is_admin:
        raise Forbidden("Only the admin can make this call.")


async def _caller_key(request: Request) -> KeyRow:
    key: KeyRow = request.state.key
    return key


CallerKey = Annotated[KeyRow, Depends(_caller_key)]


async def _caller(key: CallerKey) -> UserRow:
    return key.owner


Caller = Annotated[UserRow, Depends(_caller)]
