"""Routes that FastAPI finds and documents, but does not run: its dependencies cost as much as a small call does."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import APIRouter, Depends
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from hypnic import errors
from hypnic.schemas.base import Reply
from hypnic.service import auth
from hypnic.service.problems import documented
from hypnic.service.serving.bodies import Asked
from hypnic.service.serving.call import Call, Endpoint
from hypnic.service.serving.forms import CSV, JSON, NPY, Answer

Answerer = Callable[[Call[Asked]], Awaitable[Answer]]

FILE = {"schema": {"type": "string", "format": "binary"}}
REFUSALS = documented(
    *(errors.Unauthorized, errors.NotFound, errors.NotAcceptable, errors.RequestTimeout, errors.Conflict),
    *(errors.BodyTooLarge, errors.InvalidRequest, errors.InvalidData, errors.Mismatch, errors.OverLimit),
    *(errors.TooManyRequests, errors.Overloaded, errors.Unavailable),
)


def serving(
    router: APIRouter, schema: type[Asked], reply: type[Reply], forms: tuple[str, ...]
) -> Callable[[Answerer[Asked]], Answerer[Asked]]:
    """Make a function the call of its name on a model."""

    def add(answer: Answerer[Asked]) -> Answerer[Asked]:
        endpoint = Endpoint(answer, schema, forms)

        class Direct(APIRoute):
            async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
                await (endpoint if scope["method"] == "POST" else super().handle)(scope, receive, send)

        router.add_api_route(
            f"/{{id}}/{answer.__name__}",
            lambda: None,
            methods=["POST"],
            name=answer.__name__,
            description=answer.__doc__,
            dependencies=[Depends(auth.bearer)],
            response_model=reply,
            responses={200: _success(reply, forms), **REFUSALS},
            openapi_extra=_inputs(schema.model_json_schema()),
            route_class_override=Direct,
        )
        return answer

    return add


def _inputs(body: dict[str, Any]) -> dict[str, Any]:
    about = "A model's id, an alias, or a job's id for its latest checkpoint."
    parameters = [{"name": "id", "in": "path", "required": True, "description": about, "schema": {"type": "string"}}]
    content: dict[str, Any] = {JSON: {"schema": body}}
    if "rows" in body["properties"]:
        content |= dict.fromkeys([NPY, CSV, "application/octet-stream"], FILE)
        options = {name: field for name, field in body["properties"].items() if name != "rows"}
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
