"""API keys."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from hypnic.schemas.base import Reply, Request, example
from hypnic.schemas.users import UserName


class Scope(StrEnum):
    """`full` can do all that its user can. `serve` can only ask their models, and shared ones, for answers."""

    FULL = "full"
    SERVE = "serve"


class KeyRequest(Request):
    model_config = example(user="lab-1")

    user: UserName
    """The key's owner. A new name makes a new user."""
    scope: Scope = Scope.FULL
    label: str = Field("", pattern=r"^[^\x00-\x1f]{0,100}$")
    """What the key is for, so that it can be told from the others."""


class Key(Reply):
    id: str
    user: str
    scope: Scope
    label: str
    created_at: datetime


class NewKey(Key):
    key: str
    """Shown only here: the server keeps a hash."""
