"""API keys."""

from pydantic import Field

from hypnic.schemas.base import Reply, Request, example


class KeyRequest(Request):
    model_config = example(user="lab-1")

    user: str = Field(pattern=r"^[\w.@-]{1,64}$")
    """The key's owner. A new name makes a new user."""


class NewKey(Reply):
    id: str
    user: str
    key: str
    """Shown only here: the server keeps a hash."""
