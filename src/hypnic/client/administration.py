"""Keys, users and workers. Anyone can list their keys and the workers; most of the rest is for the admin."""

from typing import Any

from hypnic.client.collection import Listed
from hypnic.client.connection import Ref, json_body, segment
from hypnic.schemas.keys import Key, NewKey
from hypnic.schemas.users import User
from hypnic.schemas.workers import Worker


class Keys(Listed[Key]):
    _path, _item = "/keys", Key

    def create(self, user: str, *, scope: str = "full", label: str = "") -> NewKey:
        """A new name makes a new user."""
        body = json_body({"user": user, "scope": scope, "label": label})
        return NewKey(**self._connection.send("POST", "/keys", **body).json())

    def revoke(self, id: Ref) -> None:
        self._connection.send("DELETE", f"/keys/{segment(id)}")


class Users(Listed[User]):
    _path, _item = "/users", User

    def me(self) -> User:
        """Your limits, and what you have used."""
        return self._read(self._connection.send("GET", "/me").json())

    def allow(self, name: str, /, **allowance: Any) -> User:
        """Change `weight`, `max_queued`, `max_running` or `max_bytes`. A limit of None is no limit."""
        return self._call("PATCH", f"/{segment(name)}", **json_body(allowance))

    def revoke_keys(self, name: str) -> None:
        self._connection.send("DELETE", f"/users/{segment(name)}/keys")


class Workers(Listed[Worker]):
    _path, _item = "/workers", Worker

    def drain(self, id: Ref) -> Worker:
        """Its jobs go back to the queue, and it takes no more."""
        return self._call("POST", f"/{segment(id)}/drain", repeatable=True)

    def resume(self, id: Ref) -> Worker:
        return self._call("POST", f"/{segment(id)}/resume", repeatable=True)
