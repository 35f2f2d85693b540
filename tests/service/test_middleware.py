"""The service's own middleware, around a small application."""

import asyncio
from contextlib import contextmanager

import pytest
from fastapi import APIRouter, FastAPI, Request, Response

from hypnic.errors import Overloaded
from hypnic.service.http import problems
from hypnic.service.http.bodies import DrainMiddleware
from hypnic.service.serving.shortcut import ShortcutMiddleware, hold_until_sent


def post(path, *, shortcut, chunks=1):
    """Return all that happens during one request, in order."""
    events = []
    router = APIRouter()

    @contextmanager
    def reservation():
        try:
            yield
        finally:
            events.append("released")

    @router.post("/{id}/call")
    async def call(request: Request) -> Response:
        hold_until_sent(request, reservation())
        if request.path_params["id"] == "busy":
            raise Overloaded("No room.")
        if request.path_params["id"] == "broken":
            raise ZeroDivisionError
        return Response(await request.body())

    app = FastAPI()
    app.include_router(router)
    problems.add_handlers(app)
    app = DrainMiddleware(ShortcutMiddleware(app, router.routes if shortcut else []))

    async def receive():
        events.append("read")
        return {"type": "http.request", "body": b"x", "more_body": events.count("read") < chunks}

    async def send(message):
        events.append(message.get("status") or ("body" if message.get("more_body") else "end"))

    try:
        asyncio.run(
            app({"type": "http", "method": "POST", "path": path, "query_string": b"", "headers": []}, receive, send)
        )
    except ZeroDivisionError:
        events.append("raised")
    return events


@pytest.mark.parametrize("shortcut", [True, False])
def test_a_reservation_outlasts_the_reply(shortcut):
    assert post("/idle/call", shortcut=shortcut, chunks=2) == ["read", "read", 200, "end", "released"]


@pytest.mark.parametrize("shortcut", [True, False])
def test_a_refused_call_is_answered_and_released_before_its_body_is_drained(shortcut):
    assert post("/busy/call", shortcut=shortcut, chunks=2) == [503, "body", "released", "read", "read", "end"]


@pytest.mark.parametrize("shortcut", [True, False])
def test_a_fault_is_answered_and_then_raised_for_the_log(shortcut):
    assert post("/broken/call", shortcut=shortcut) == [500, "body", "released", "raised"]
