"""Columns that hold a schema's instance as JSON."""

from threading import Lock
from typing import Any

from cachetools import LRUCache, cached
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from sqlalchemy import JSON, ColumnElement, Dialect, Text, TypeDecorator, cast


class Document(TypeDecorator[Any]):
    """An instance of a schema, or a union or list of schemas, kept as JSON."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, schema: Any) -> None:
        super().__init__()
        self.schema, self._adapter = schema, TypeAdapter[Any](schema)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return to_jsonable_python(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_python(value)


class LargeDocument(Document):
    """One that may describe every column of wide data, and is read with each heartbeat. So it is parsed only once."""

    cache_ok = True

    def column_expression(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        return cast(column, _Parsed(self._adapter))


class _Parsed(TypeDecorator[Any]):
    impl = Text
    cache_ok = True

    def __init__(self, adapter: TypeAdapter[Any]) -> None:
        super().__init__()
        self.adapter = adapter

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return value and _parsed(self.adapter, value)[1]


@cached(LRUCache(2**24, getsizeof=lambda entry: entry[0]), lock=Lock())
def _parsed(adapter: TypeAdapter[Any], text: str) -> tuple[int, Any]:
    return len(text), adapter.validate_json(text)
