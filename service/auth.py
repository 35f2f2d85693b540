"""Who is calling."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from hypnic.errors import InvalidRequest, Unauthorized
from hypnic.service.context import context_of
from hypnic.service.problems import documented
from hypnic.store import keys
from hypnic.store.database import Database
from hypnic.store.tables import UserRow

_bearer = HTTPBearer(auto_error=False, description="The first key is in `admin.key`, in the server's home folder.")


class _KeyedRoute(APIRoute):
    """Checks the key first. A dependency would run only after a stranger's whole upload had been taken in."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def authenticate_and_handle(request: Request) -> Response:
            if not (bearer := await _bearer(request)):
                raise Unauthorized("Send an API key in the header `Authorization: Bearer KEY`.")
            database = (await context_of(request)).database
            request.state.user = await run_in_threadpool(_owner, database, bearer.credentials)
            return await handle(request)

        return authenticate_and_handle


def keyed_router(resource: str, tag: str | None = None, max_body_size: int | None = 2**20) -> APIRouter:
    return APIRouter(
        prefix=f"/v1/{resource}",
        tags=[tag or resource],
        route_class=_KeyedRoute,
        dependencies=[Depends(_bearer)],  # for OpenAPI
        responses=documented(Unauthorized, InvalidRequest),
        max_body_size=max_body_size,
    )


def _owner(database: Database, key: str) -> UserRow:
    with database.read() as session:
        if user := keys.owner_of(session, key):
            return user
    raise Unauthorized("This API key is not known here.")


async def _caller(request: Request) -> UserRow:
    user: UserRow = request.state.user
    return user


Caller = Annotated[UserRow, Depends(_caller)]
