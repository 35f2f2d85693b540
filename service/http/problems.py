"""Every error, whoever raises it, as an RFC 9457 problem document."""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.middleware.errors import ServerErrorMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hypnic.errors import BodyTooLarge, HypnicError, InvalidRequest, TooManyRequests, Unauthorized, Unavailable
from hypnic.schemas.base import Problem
from hypnic.service.http.validation import SEND_JSON, describe
from hypnic.store.database.connections import OUTAGE

MEDIA_TYPE = "application/problem+json"
FORESEEN = (HypnicError, HTTPException, RequestValidationError, ClientDisconnect, *OUTAGE)
RETRY_SECONDS = 1
CLIENT_GONE = 499  # as nginx logs it. No one is left to read it

log = structlog.get_logger()


def install(app: FastAPI) -> None:
    for kind in (*FORESEEN, Exception):
        app.add_exception_handler(kind, _handle)
    app.add_middleware(_ExplainBodyLimit)


def explaining(app: ASGIApp) -> ASGIApp:
    """The same for an application outside FastAPI."""
    guarded = ServerErrorMiddleware(app, _handle)  # which answers, and then raises the error again for the log

    async def explain(scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(*FORESEEN):
            await guarded(scope, receive, send)

    return explain


def documented(*kinds: type[HypnicError]) -> dict[int | str, dict[str, Any]]:
    """OpenAPI's entries for these errors."""
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {
        status: {
            "description": "\n\n".join(f"`{kind.code}`: {kind.__doc__}" for kind in kinds if kind.status == status),
            "content": content,
        }
        for status in {kind.status for kind in kinds}
    }


async def _handle(_: Request, error: Exception) -> Response:
    match error:
        case HypnicError():
            return _explain(error)
        case RequestValidationError():
            return _explain(InvalidRequest(SEND_JSON if isinstance(error.body, bytes) else describe(error.errors())))
        case ClientDisconnect():
            return Response(status_code=CLIENT_GONE)
        case HTTPException():
            return _problem(error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail, error.headers)
        case _ if isinstance(error, OUTAGE):
            log.warning("the database is out of reach", cause=repr(error))
            return _explain(Unavailable("The database is out of reach or busy. Try again shortly."))
    return _explain(HypnicError("The server met a fault of its own. Its log has the traceback."))


def _explain(error: HypnicError) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthorized) else {}
    if isinstance(error, TooManyRequests) or error.status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers["Retry-After"] = str(RETRY_SECONDS)
    return _problem(error.status, error.code, str(error), headers)


def _problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None) -> Response:
    detail = detail.encode(errors="replace").decode()  # JSON can carry half a surrogate pair, and a detail may quote it
    problem = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)


class _ExplainBodyLimit:
    """Starlette answers a body past `max_body_size` in plain text, past every exception handler."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def send_or_replace(message: Message) -> None:
            nonlocal replaced
            if message.get("status") == BodyTooLarge.status:
                replaced = True
                error = BodyTooLarge(f"This call takes a body of at most {scope[MAX_BODY_SIZE_SCOPE_KEY]:,} bytes.")
                await _explain(error)(scope, receive, send)
            elif not replaced:
                await send(message)

        await self.app(scope, receive, send_or_replace)
