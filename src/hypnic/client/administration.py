"""Keys, users and workers. Anyone can list their keys and the workers; most of the rest is for the admin."""

from typing import Any

from hypnic.client.collection import Listing
from hypnic.client.ids import Ref, path_segment
from hypnic.client.replies import parse
from hypnic.schemas.keys import Key, NewKey
from hypnic.schemas.users import User
from hypnic.schemas.workers import Worker


class Keys(Listing[Key]):
    _path = "/keys"
    _schema = Key

    def create(self, user: str, *, scope: str = "full", label: str = "") -> NewKey:
        """Make a key for a user. A new name also makes a new user."""
        response = self._connection.send("POST", "/keys", json={"user": user, "scope": scope, "label": label})
        return parse(NewKey, response.json())

    def revoke(self, id: Ref) -> None:
        self._connection.send("DELETE", f"/keys/{path_segment(id)}")


class Users(Listing[User]):
    _path = "/users"
    _schema = User

    def me(self) -> User:
        """Return your limits, and what you have used."""
        response = self._connection.send("GET", "/me")
        return parse(User, response.json())

    def allow(self, name: str, /, **allowance: Any) -> User:
        """Change `weight`, `max_queued`, `max_running` or `max_bytes`. A limit of None is no limit."""
        return self._call("PATCH", f"/{path_segment(name)}", json=allowance)

    def revoke_keys(self, name: str) -> None:
        self._connection.send("DELETE", f"/users/{path_segment(name)}/keys")


class Workers(Listing[Worker]):
    _path = "/workers"
    _schema = Worker

    def drain(self, id: Ref) -> Worker:
        """Send a worker's jobs back to the queue, and give it no more."""
        return self._call("POST", f"/{path_segment(id)}/drain", idempotent=True)

    def resume(self, id: Ref) -> Worker:
        """Let a drained worker take jobs again."""
        return self._call("POST", f"/{path_segment(id)}/resume", idempotent=True)
