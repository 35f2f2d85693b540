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

HEADER = b"x-request-id"
PLAIN_ID = re.compile(rb"[\w.-]{1,64}")
OUR_ID = re.compile(r"(job|dataset|model|worker)_[0-9a-f]{26}")
METHODS = set(HTTPMethod.__members__)
PROBES = {"/healthz", "/readyz", "/metrics"}

log = structlog.get_logger()


class RequestLog:
    """It wraps the whole application, so that it also sees the replies to unhandled errors."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self._series = app, cache(metrics.requests.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, given = time.perf_counter(), dict(scope["headers"]).get(HEADER, b"")
        request_id = given.decode() if PLAIN_ID.fullmatch(given) else f"request_{random.getrandbits(104):026x}"
        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(request=request_id)

        async def send_and_record(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (HEADER, request_id.encode())]
                # Soon, so that a short reply is on its way first.
                asyncio.get_running_loop().call_soon(
                    self._record, scope, message["status"], time.perf_counter() - started
                )
            await send(message)

        return await self.app(scope, receive, send_and_record)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route and not the path: what a caller typed must neither reach the log nor make a new series.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in METHODS else "other"
        self._series(method, route, status).observe(seconds)
        if route not in PROBES:
            id = scope.get("path_params", {}).get("id", "")
            named = {found[1]: id} if (found := OUR_ID.fullmatch(id)) else {}
            log.info("request", method=method, route=route, status=status, seconds=round(seconds, 4), **named)
