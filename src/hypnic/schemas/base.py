"""The base classes of the API's requests and replies."""

from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StrictInt

from hypnic.spec.base import Record

Seed = Annotated[StrictInt, Field(ge=0, lt=2**32)]

Item = TypeVar("Item")


class Request(BaseModel):
    # An unknown field is refused, so that a misspelt option is never silently ignored.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def example(**body: JsonValue) -> ConfigDict:
    """Return the config that gives a request an example in OpenAPI. A test runs each one."""
    return ConfigDict(json_schema_extra={"examples": [body]})


class Reply(Record):
    """What the server sends. A release may add fields and values: clients parse with `hypnic.client.replies`."""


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
