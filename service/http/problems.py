"""Every error, whoever raises it, as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from hypnic.errors import HypnicError, InvalidRequest, TooManyRequests, Unauthorized, Unavailable
from hypnic.schemas.base import Problem
from hypnic.service.http import validation
from hypnic.store.database.connections import OUTAGE

MEDIA_TYPE = "application/problem+json"
EXPECTED_ERRORS = (HypnicError, HTTPException, RequestValidationError, ClientDisconnect, *OUTAGE)
RETRY_SECONDS = 1
CLIENT_CLOSED_REQUEST = 499  # nginx's status. It is only logged, since no one is left to read it

log = structlog.get_logger()


def add_handlers(app: FastAPI) -> None:
    # Starlette raises an error again, for the log, only after the handler of `Exception`.
    for error_type in (*EXPECTED_ERRORS, Exception):
        app.add_exception_handler(error_type, handle)


def documented(*error_types: type[HypnicError]) -> dict[int | str, dict[str, Any]]:
    """Return a route's OpenAPI `responses` for these errors."""
    descriptions: dict[int, list[str]] = {}
    for error_type in sorted(error_types, key=lambda each: each.status):
        descriptions.setdefault(error_type.status, []).append(f"`{error_type.code}`: {error_type.__doc__}")
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {status: {"description": "\n\n".join(lines), "content": content} for status, lines in descriptions.items()}


def response_for(error: HypnicError) -> Response:
    headers = {}
    if isinstance(error, Unauthorized):
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, TooManyRequests) or error.status == HTTPStatus.SERVICE_UNAVAILABLE:
        headers["Retry-After"] = str(RETRY_SECONDS)
    return _problem(error.status, error.code, str(error), headers)


async def handle(_: Request, error: Exception) -> Response:
    """Return the reply to any exception."""
    match error:
        case HypnicError():
            return response_for(error)
        case RequestValidationError(body=bytes()):  # FastAPI did not take it for JSON
            return response_for(InvalidRequest(validation.SEND_JSON))
        case RequestValidationError():
            return response_for(InvalidRequest(validation.describe(error.errors())))
        case ClientDisconnect():
            return Response(status_code=CLIENT_CLOSED_REQUEST)
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return _problem(error.status_code, code, error.detail, error.headers)
        case _ if isinstance(error, OUTAGE):
            log.warning("the database is out of reach", cause=repr(error))
            return response_for(Unavailable("The database is out of reach or busy. Try again shortly."))
    return response_for(HypnicError("The server met a fault of its own. Its log has the traceback."))


def _problem(status: int, code: str, detail: str, headers: Mapping[str, str] | None) -> Response:
    detail = detail.encode(errors="replace").decode()  # JSON can carry half a surrogate pair, and a detail may quote it
    problem = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)
