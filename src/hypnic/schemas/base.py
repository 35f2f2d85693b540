"""What every request and reply has in common."""

from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StrictFloat, StrictInt, StrictStr

Label = StrictInt | StrictFloat | StrictStr
Seed = Annotated[StrictInt, Field(ge=0, lt=2**32)]

Item = TypeVar("Item")


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def example(**body: JsonValue) -> ConfigDict:
    """A request's example for OpenAPI. A test runs each one."""
    return ConfigDict(json_schema_extra={"examples": [body]})


class Reply(BaseModel):
    # `defer_build` spares a command the time to compile schemas that it never uses.
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True, defer_build=True)


class Page(Reply, Generic[Item]):
    data: list[Item]
    has_more: bool
    """If true, pass the last item's id as `after` for the next page."""


class Problem(Reply):
    """An error, as RFC 9457 describes it."""

    title: str
    status: int
    code: str
    """A stable name for the kind of error."""
    detail: str
    """The cause, and what to do about it."""
