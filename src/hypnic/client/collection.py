"""The base classes of `client.jobs`, `client.models` and the other collections."""

from collections.abc import Iterator
from typing import Any, ClassVar, Generic, TypeVar

from hypnic.client.connection import Connection
from hypnic.client.ids import Ref, path_segment
from hypnic.client.replies import parse
from hypnic.schemas.base import Reply

Item = TypeVar("Item", bound=Reply)


class Listing(Generic[Item]):
    """The items under one path of the API, which can be listed."""

    _path: ClassVar[str]
    _schema: type[Item]

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def list(self, limit: int | None = None) -> Iterator[Item]:
        """Yield the items, newest first. Pages are fetched as they are needed."""
        return map(self._parse, self._connection.paginate(self._path, limit))

    def _call(self, method: str, subpath: str = "", **request: Any) -> Item:
        """Make a call under this path, and return the item that it replies with."""
        response = self._connection.send(method, self._path + subpath, **request)
        return self._parse(response.json())

    def _parse(self, fields: dict[str, Any]) -> Item:
        return parse(self._schema, fields)


class Collection(Listing[Item]):
    """A listing whose items can also be fetched and deleted by id."""

    def get(self, id: Ref) -> Item:
        return self._call("GET", f"/{path_segment(id)}")

    def delete(self, id: Ref) -> None:
        self._connection.send("DELETE", f"{self._path}/{path_segment(id)}")
