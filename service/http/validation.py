"""Putting pydantic's validation errors into words."""

from collections.abc import Mapping, Sequence
from typing import Any

SEND_JSON = "Send the body as JSON, with the header `Content-Type: application/json`."
MAX_ERRORS = 10
MAX_NAME_LENGTH = 100
# Pydantic puts the branch of a union in an error's path, where it would look like a field.
UNION_BRANCHES = {"Constant", "Steps", "Ramp", "constrained-float", "float", "int", "str"}


def describe(errors: Sequence[Mapping[str, Any]]) -> str:
    """Return a sentence for each faulty field. An error's `loc` starts with the request's part, such as `body`."""
    causes: dict[str, str] = {}
    for error in errors[:MAX_ERRORS]:
        if error["type"] == "json_invalid":
            return f"The body is not JSON: {error['ctx']['error']} at character {error['loc'][1]}."
        part, *path = (str(name)[:MAX_NAME_LENGTH] for name in error["loc"] if name not in UNION_BRANCHES)
        if path == ["file"] or "UploadFile" in error["msg"]:
            return f"Send `{path[0]}` as a file in a multipart form, as `curl -F {path[0]}=@PATH` does."
        causes.setdefault(".".join(path) or part, error["msg"])
    return " ".join(f"{field}: {cause}." for field, cause in causes.items())
