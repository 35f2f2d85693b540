"""What the server's lists have in common."""

from collections.abc import Iterator
from typing import Any, ClassVar, Generic, TypeVar

from hypnic.client.connection import Connection, Ref, segment
from hypnic.schemas.base import Reply

Item = TypeVar("Item", bound=Reply)


class Listed(Generic[Item]):
    _path: ClassVar[str]
    _item: type[Item]

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def list(self, limit: int | None = None) -> Iterator[Item]:
        """Newest first. Pages are fetched as they are needed."""
        return map(self._read, self._connection.pages(self._path, limit))

    def _call(self, method: str, path: str = "", **request: Any) -> Item:
        return self._read(self._connection.send(method, self._path + path, **request).json())

    def _read(self, fields: Any) -> Item:
        return self._item.model_validate(fields)


class Collection(Listed[Item]):
    def get(self, id: Ref) -> Item:
        return self._call("GET", f"/{segment(id)}")

    def delete(self, id: Ref) -> None:
        self._connection.send("DELETE", f"{self._path}/{segment(id)}")
