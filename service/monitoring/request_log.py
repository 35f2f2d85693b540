"""An id, a log line and a measurement for each request."""

import asyncio
import random
import re
import time
from functools import cache
from http import HTTPMethod

import structlog
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hypnic.service.monitoring.metrics import Metrics

ID_HEADER = b"x-request-id"
VALID_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
RESOURCE_ID = re.compile(r"(?P<kind>job|dataset|model|worker)_[0-9a-f]{26}")
METHODS = set(HTTPMethod.__members__)
UNLOGGED_ROUTES = {"/healthz", "/readyz", "/metrics"}

log = structlog.get_logger()


class RequestLogMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app = app
        self._histogram_for = cache(metrics.requests.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = time.perf_counter()
        request_id = _request_id(scope)
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(request=request_id)

        async def send_and_record(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (ID_HEADER, request_id.encode())]
                seconds = time.perf_counter() - started
                # Not at once, so that a short reply is on its way first.
                asyncio.get_running_loop().call_soon(self._record, scope, message["status"], seconds)
            await send(message)

        return await self.app(scope, receive, send_and_record)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route and not the path: what a caller typed must neither reach the log nor make a new series.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in METHODS else "other"
        self._histogram_for(method, route, status).observe(seconds)
        if route not in UNLOGGED_ROUTES:
            log.info(
                "request", method=method, route=route, status=status, seconds=round(seconds, 4), **_resource(scope)
            )


def _request_id(scope: Scope) -> str:
    """Return the caller's own id for the request if it is safe to log, and otherwise a new one."""
    given: bytes = dict(scope["headers"]).get(ID_HEADER, b"")
    if VALID_REQUEST_ID.fullmatch(given):
        return given.decode()
    return f"request_{random.getrandbits(104):026x}"


def _resource(scope: Scope) -> dict[str, str]:
    """Return the log field, such as `job`, for the id in the request's path."""
    match = RESOURCE_ID.fullmatch(scope.get("path_params", {}).get("id", ""))
    return {match["kind"]: match[0]} if match else {}
