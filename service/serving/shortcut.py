"""The one way in which calls on models differ from other routes."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute
from starlette.types import Receive, Scope, Send

from hypnic.service.http import problems

Held = TypeVar("Held")

EXIT_STACK = "hypnic.exit_stack"  # a key of the ASGI scope


def hold_until_sent(request: Request, manager: AbstractContextManager[Held]) -> Held:
    """Enter a context manager, and leave it once the request's reply has been sent."""
    stack: ExitStack = request.scope[EXIT_STACK]
    return stack.enter_context(manager)


class ShortcutMiddleware:
    """Wraps a FastAPI application, and calls the functions of some of its POST routes directly.

    Through FastAPI's middleware and router, a one-row call under load takes about half as much CPU time again, and
    dependencies would add to that. So these functions take only the `Request`, and return a `Response`. FastAPI can run
    them too, and `hold_until_sent` works in every route.
    """

    def __init__(self, app: FastAPI, routes: Sequence[BaseRoute]) -> None:
        self.app = app
        self._routes = [route for route in routes if isinstance(route, APIRoute) and route.methods == {"POST"}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with ExitStack() as stack:
            scope[EXIT_STACK] = stack
            route = self._match(scope)
            if route is None:
                await self.app(scope, receive, send)
                return
            request = Request(scope, receive)
            try:
                response: Response = await route.endpoint(request)
            except Exception as error:
                response = await problems.handle(request, error)
                await response(scope, receive, send)
                if not isinstance(error, problems.EXPECTED_ERRORS):
                    raise  # so that its traceback is logged
            else:
                await response(scope, receive, send)

    def _match(self, scope: Scope) -> APIRoute | None:
        """Return the request's route, and note it in the scope as FastAPI would."""
        if scope.get("method") != "POST":
            return None
        for route in self._routes:
            match = route.path_regex.match(scope["path"])
            if match:
                scope["app"] = self.app
                scope["route"] = route
                scope["path_params"] = match.groupdict()
                return route
        return None
