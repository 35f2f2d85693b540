"""Wherever the client asks for an id, it also takes the object that has that id."""

import re
from typing import Protocol

from hypnic.errors import NotFound


class HasId(Protocol):
    @property
    def id(self) -> str: ...


Ref = str | HasId


def id_of(ref: Ref) -> str:
    return str(getattr(ref, "id", ref))


def path_segment(ref: Ref) -> str:
    """Return an id or a name for use in a URL. Text such as `..` or `a/cancel` would change the call, so is refused."""
    name = id_of(ref)
    if not re.fullmatch(r"\w[\w.@-]*", name):
        raise NotFound(f"{name!r:.100} is no id or name.")
    return name
