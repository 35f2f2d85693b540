"""Routes that FastAPI documents but does not run: its layers and dependencies cost as much as a small call does."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, cast

from fastapi import APIRouter, Depends
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from hypnic import errors
from hypnic.schemas.base import Reply
from hypnic.schemas.datasets import ReadingOptions
from hypnic.service.context import Context
from hypnic.service.http import auth, problems
from hypnic.service.serving.bodies import FILE_OPTIONS, Asked
from hypnic.service.serving.call import Call, Endpoint
from hypnic.service.serving.forms import CSV, JSON, NPY, Answer
from hypnic.service.serving.intake import draining

Answerer = Callable[[Call[Asked]], Awaitable[Answer]]

FILE = {"schema": {"type": "string", "format": "binary"}}
REFUSALS = problems.documented(
    *(errors.Unauthorized, errors.NotFound, errors.NotAcceptable, errors.RequestTimeout, errors.Conflict),
    *(errors.BodyTooLarge, errors.InvalidRequest, errors.InvalidData, errors.Mismatch, errors.OverLimit),
    *(errors.TooManyRequests, errors.Overloaded, errors.Unavailable),
)


class Calls:
    def __init__(self) -> None:
        self.router = APIRouter(prefix="/v1/models", tags=["inference"])
        self._endpoints: list[Endpoint[Any]] = []  # one for each of the router's routes

    def add(
        self, schema: type[Asked], reply: type[Reply], forms: tuple[str, ...]
    ) -> Callable[[Answerer[Asked]], Answerer[Asked]]:
        """Make a function the call of its name on a model."""

        def add(answer: Answerer[Asked]) -> Answerer[Asked]:
            self._endpoints.append(Endpoint(answer, schema, forms))
            self.router.add_api_route(
                f"/{{id}}/{answer.__name__}",
                lambda: None,
                methods=["POST"],
                name=answer.__name__,
                description=answer.__doc__,
                dependencies=[Depends(auth.bearer)],
                response_model=reply,
                responses={200: _success(reply, forms), **REFUSALS},
                openapi_extra=_inputs(schema.model_json_schema()),
            )
            return answer

        return add

    def before(self, app: ASGIApp, server: Context) -> ASGIApp:
        """An application that answers these calls, and passes all else on."""
        endpoints = (draining(problems.explaining(partial(each.serve, server))) for each in self._endpoints)
        routes = list(zip(cast(list[APIRoute], self.router.routes), endpoints, strict=True))

        async def answer_or_pass(scope: Scope, receive: Receive, send: Send) -> None:
            for route, endpoint in routes if scope.get("method") == "POST" else ():
                if found := route.path_regex.match(scope["path"]):
                    scope["route"], scope["path_params"] = route, found.groupdict()
                    return await endpoint(scope, receive, send)
            return await app(scope, receive, send)

        return answer_or_pass


def _inputs(body: dict[str, Any]) -> dict[str, Any]:
    about = "A model's id, an alias, or a job's id for its latest checkpoint."
    parameters = [{"name": "id", "in": "path", "required": True, "description": about, "schema": {"type": "string"}}]
    content: dict[str, Any] = {JSON: {"schema": body}}
    if "rows" in body["properties"]:
        content |= dict.fromkeys([NPY, CSV, "application/octet-stream"], FILE)
        options = {name: field for name, field in body["properties"].items() if name != "rows"}
        of_uploads = ReadingOptions.model_json_schema()["properties"]
        options |= {name: of_uploads[name] for name in FILE_OPTIONS}
        about = "For a body that is a file."
        parameters += [{"name": name, "in": "query", "description": about, "schema": options[name]} for name in options]
    return {"parameters": parameters, "requestBody": {"required": True, "content": content}}


def _success(reply: type[Reply], forms: tuple[str, ...]) -> dict[str, Any]:
    about = "The id of the model that answered, or JOB_ID/checkpoints/ID."
    headers = {"Hypnic-Model": {"description": about, "schema": {"type": "string"}}}
    if "seed" in reply.model_fields:
        headers["Hypnic-Seed"] = {"description": "The seed that was used.", "schema": {"type": "integer"}}
    content = {form: FILE for form in forms if form != JSON}
    return {"description": "In the form that `Accept` asks for.", "headers": headers, "content": content}
