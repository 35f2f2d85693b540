"""What pydantic found wrong with a request, in a sentence for each field."""

from collections.abc import Mapping, Sequence
from typing import Any

SEND_JSON = "Send the body as JSON, with the header `Content-Type: application/json`."
UNION_BRANCHES = {
    "Constant",
    "Steps",
    "Ramp",
    "constrained-float",
    "float",
    "int",
    "str",
}  # pydantic puts them in paths


def describe(errors: Sequence[Mapping[str, Any]]) -> str:
    """Each error's `loc` starts with the part of the request: `body`, `query` and so on."""
    causes: dict[str, str] = {}
    for each in errors[:10]:
        if each["type"] == "json_invalid":
            return f"The body is not JSON: {each['ctx']['error']} at character {each['loc'][1]}."
        where, *path = (str(part)[:100] for part in each["loc"] if part not in UNION_BRANCHES)
        if path == ["file"] or "UploadFile" in each["msg"]:
            return f"Send `{path[0]}` as a file in a multipart form, as `curl -F {path[0]}=@PATH` does."
        causes.setdefault(".".join(path) or where, each["msg"])
    return " ".join(f"{field}: {cause}." for field, cause in causes.items())
