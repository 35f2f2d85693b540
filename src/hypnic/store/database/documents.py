"""Between rows and schemas: columns that hold a schema's instance as JSON, and replies that are made from rows."""

from threading import Lock
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache, cached
from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_jsonable_python
from sqlalchemy import JSON, ColumnElement, Dialect, Text, TypeDecorator, cast

CACHED_CHARACTERS = 2**24  # of large documents

Schema = TypeVar("Schema", bound=BaseModel)


def reply_from(schema: type[Schema], row: object, fields: dict[str, Any]) -> Schema:
    """Return a reply that has these fields, and takes each other one from the row's attribute of the same name."""
    from_row = {name: getattr(row, name) for name in schema.model_fields if hasattr(type(row), name)}
    return schema.model_validate(from_row | fields)


class Document(TypeDecorator[Any]):
    """An instance of a schema, or of a union or list of schemas, kept as JSON."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, schema: Any) -> None:
        super().__init__()
        self.schema = schema  # SQLAlchemy's statement cache tells types apart by such attributes
        self._adapter = TypeAdapter[Any](schema)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return to_jsonable_python(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_python(value)


class LargeDocument(Document):
    """A document that is read as text and parsed through a cache.

    It may describe every column of wide data, and a job's row is read at each heartbeat.
    """

    cache_ok = True

    def column_expression(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        return cast(column, _CachedText(self._adapter))


class _CachedText(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    def __init__(self, adapter: TypeAdapter[Any]) -> None:
        super().__init__()
        self.adapter = adapter

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else _parse(self.adapter, value).document


class _Parsed(NamedTuple):
    document: Any
    characters: int


@cached(LRUCache(CACHED_CHARACTERS, getsizeof=lambda parsed: parsed.characters), lock=Lock())
def _parse(adapter: TypeAdapter[Any], text: str) -> _Parsed:
    return _Parsed(adapter.validate_json(text), len(text))
