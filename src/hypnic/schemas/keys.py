"""API keys."""

from pydantic import Field

from hypnic.schemas.base import Reply, Request


class KeyRequest(Request):
    user: str = Field(pattern=r"^[\w.@-]{1,64}$", examples=["lab-1"])
    """The key's owner. A new name makes a new user."""


class NewKey(Reply):
    id: str
    user: str
    key: str
    """Shown only here: the server keeps a hash."""
