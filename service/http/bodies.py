"""Reading request bodies within limits, and disposing of those that are refused."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

from fastapi import Request
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hypnic.errors import BodyTooLarge, RequestTimeout
from hypnic.service.http import problems

IDLE_SECONDS = 60  # the longest wait for the next part of a body


async def read_body(request: Request, limit: int, admit: Callable[[int], None]) -> list[bytes]:
    """Return a request's body in chunks.

    `admit` is given the size that is known so far, before anything is read and after each chunk. It may raise to refuse
    the body.
    """
    declared = int(request.headers.get("content-length", 0))
    chunks: list[bytes] = []
    received = 0
    complete = False
    while True:
        size = max(declared, received)
        if size > limit:
            raise _too_large(limit)
        admit(size)
        if complete:
            return chunks
        message = await _receive_in_time(request.receive)
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message["body"])
        received += len(message["body"])
        complete = not message["more_body"]


async def _receive_in_time(receive: Receive) -> Message:
    try:
        async with asyncio.timeout(IDLE_SECONDS):
            return await receive()
    except TimeoutError:
        raise RequestTimeout(f"No more of the body came for {IDLE_SECONDS} seconds.") from None


def _too_large(limit: int) -> BodyTooLarge:
    return BodyTooLarge(f"This call takes a body of at most {limit:,} bytes.")


class BodyLimitProblemMiddleware:
    """Replaces Starlette's reply to a body past `max_body_size`, which is plain text and skips exception handlers."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def send_or_replace(message: Message) -> None:
            nonlocal replaced
            if message.get("status") == BodyTooLarge.status and MAX_BODY_SIZE_SCOPE_KEY in scope:
                replaced = True
                response = problems.response_for(_too_large(scope[MAX_BODY_SIZE_SCOPE_KEY]))
                await response(scope, receive, send)
            elif not replaced:
                await send(message)

        await self.app(scope, receive, send_or_replace)


class DrainMiddleware:
    """Discards the unread body of a refused request, a chunk at a time.

    Left to uvicorn, which discards as fast as it can, a few dozen large bodies would take up the whole event loop.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._turn = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = True
        must_drain = False

        async def receive_and_track() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def send_and_keep_open(message: Message) -> None:
            nonlocal must_drain
            if message["type"] == "http.response.start":
                must_drain = unread and message["status"] >= HTTPStatus.BAD_REQUEST
            elif must_drain:
                # The caller gets its whole reply, but uvicorn is not yet told that it has ended.
                message = {**message, "more_body": True}
            await send(message)

        await self.app(scope, receive_and_track, send_and_keep_open)
        if must_drain:
            await self._drain(receive)
            await send({"type": "http.response.body"})

    async def _drain(self, receive: Receive) -> None:
        unread = True
        with suppress(RequestTimeout):
            while unread:
                async with self._turn:  # one chunk, of one body, in each round of the loop
                    await asyncio.sleep(0)
                message = await _receive_in_time(receive)
                unread = message.get("more_body", False)
