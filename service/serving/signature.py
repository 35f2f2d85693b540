"""What a call on a model takes and returns, and its entry in OpenAPI.

FastAPI cannot infer that entry, since the body is JSON or a file, and is read only after the call has been admitted.
"""

from typing import Any, Generic, NamedTuple

from hypnic import errors
from hypnic.schemas.base import Reply
from hypnic.schemas.datasets import ReadingOptions
from hypnic.service.http.problems import documented
from hypnic.service.serving.formats import CSV, JSON, NPY, PARQUET, Format
from hypnic.service.serving.parsing import FILE_OPTIONS, Options

BINARY = {"schema": {"type": "string", "format": "binary"}}
FILE_MEDIA_TYPES = (NPY.media_type, CSV.media_type, PARQUET.media_type, "application/octet-stream")
ID_PARAMETER = {
    "name": "id",
    "in": "path",
    "required": True,
    "description": "A model's id, an alias, or a job's id for its latest checkpoint.",
    "schema": {"type": "string"},
}
HEADERS = {
    "Hypnic-Model": {
        "description": "The id of the model that answered, or JOB_ID/checkpoints/ID.",
        "schema": {"type": "string"},
    },
    "Hypnic-Rows": {"description": "How many rows were answered.", "schema": {"type": "integer"}},
    "Hypnic-Unknown-Cells": {
        "description": "How many cells hold a value that the model does not know, if any do.",
        "schema": {"type": "integer"},
    },
    "Hypnic-Reading": {"description": "How a file of text was read, as JSON.", "schema": {"type": "string"}},
}
SEED_HEADER = {"description": "The seed that was used.", "schema": {"type": "integer"}}
REFUSALS = documented(
    errors.Unauthorized,
    errors.NotFound,
    errors.NotAcceptable,
    errors.RequestTimeout,
    errors.Conflict,
    errors.BodyTooLarge,
    errors.InvalidRequest,
    errors.InvalidData,
    errors.Mismatch,
    errors.OverLimit,
    errors.TooManyRequests,
    errors.Overloaded,
    errors.Unavailable,
)


class Signature(NamedTuple, Generic[Options]):
    request: type[Options]
    reply: type[Reply]  # in JSON
    formats: tuple[Format, ...]
    returns_files: bool = True  # whether a file that is sent comes back, with the answer in it

    def openapi(self) -> dict[str, Any]:
        """Return the arguments that document the call, for its route's decorator."""
        return {
            "response_model": self.reply,
            "responses": {200: self._describe_reply(), **REFUSALS},
            "openapi_extra": self._describe_request(),
        }

    def _describe_request(self) -> dict[str, Any]:
        schema = self.request.model_json_schema()
        parameters = [ID_PARAMETER]
        content: dict[str, Any] = {JSON.media_type: {"schema": schema}}
        if "rows" in schema["properties"]:
            content |= dict.fromkeys(FILE_MEDIA_TYPES, BINARY)
            parameters += _describe_query(schema["properties"])
        return {"parameters": parameters, "requestBody": {"required": True, "content": content}}

    def _describe_reply(self) -> dict[str, Any]:
        headers = dict(HEADERS)
        if "seed" in self.reply.model_fields:
            headers["Hypnic-Seed"] = SEED_HEADER
        content = {format.media_type: BINARY for format in self.formats if format is not JSON}
        return {"description": "In the form that `Accept` asks for.", "headers": headers, "content": content}


def _describe_query(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the query parameters that go with a file: the call's own options, and those for reading the file."""
    upload_fields = ReadingOptions.model_json_schema()["properties"]
    options = {name: schema for name, schema in fields.items() if name != "rows"}
    options |= {name: upload_fields[name] for name in FILE_OPTIONS}
    return [
        {"name": name, "in": "query", "description": "For a body that is a file.", "schema": schema}
        for name, schema in options.items()
    ]
