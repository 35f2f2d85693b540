"""Parsing a server's replies, which may hold fields and values that are newer than this client.

The schemas are the server's own, and are strict. Tolerance is added here, once, by following their type annotations.
"""

from enum import StrEnum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

Schema = TypeVar("Schema", bound=BaseModel)


class Unknown(BaseModel):
    """An object that this client has no class for, such as a new kind of column. Its fields are attributes."""

    model_config = ConfigDict(extra="allow")


def parse(schema: type[Schema], fields: dict[str, Any]) -> Schema:
    """Return a JSON object as an instance of `schema`, keeping whatever the schema does not describe."""
    try:
        return schema.model_validate(fields, extra="allow")
    except ValidationError:
        return _parse_each_field(schema, fields)


def as_dict(record: BaseModel) -> dict[str, Any]:
    """Return a parsed reply as plain dictionaries and lists. Unlike `model_dump`, this includes the unknown fields."""
    known = {name: value for name, value in vars(record).items() if name in type(record).model_fields}
    fields = known | (record.model_extra or {})
    return {name: _as_plain(value) for name, value in fields.items()}


def _as_plain(value: Any) -> Any:
    match value:
        case BaseModel():
            return as_dict(value)
        case list():
            return [_as_plain(item) for item in value]
        case dict():
            return {key: _as_plain(item) for key, item in value.items()}
    return value


def _parse_each_field(schema: type[Schema], fields: dict[str, Any]) -> Schema:
    """Build a record field by field, so that one unknown value leaves the others their types."""
    known = {}
    unknown = {}
    for name, value in fields.items():
        if name in schema.model_fields:
            known[name] = _parse_value(schema.model_fields[name].annotation, value)
        else:
            unknown[name] = value
    record = schema.model_construct(**known)
    record.__pydantic_extra__ = unknown
    return record


def _parse_value(annotation: Any, value: Any) -> Any:
    """Return the value as its annotation describes it, or else as near to that as it fits."""
    try:
        return _adapter(annotation).validate_python(value, extra="allow")
    except ValidationError:
        alternatives = _alternatives(annotation)

    for alternative in alternatives:
        container = get_origin(alternative)
        if container is list and isinstance(value, list):
            (item_type,) = get_args(alternative)
            return [_parse_value(item_type, item) for item in value]
        if container is dict and isinstance(value, dict):
            _, item_type = get_args(alternative)
            return {key: _parse_value(item_type, item) for key, item in value.items()}
        if _is_subclass(alternative, StrEnum) and isinstance(value, str):
            return _new_member(alternative, value)

    if isinstance(value, dict):
        schemas = [alternative for alternative in alternatives if _is_subclass(alternative, BaseModel)]
        return parse(_best_schema(schemas, value), value)
    return value


def _alternatives(annotation: Any) -> list[Any]:
    """Return the types, other than None, that an annotation allows."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return _alternatives(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return [each for member in get_args(annotation) for each in _alternatives(member)]
    if hasattr(annotation, "__value__"):  # a named alias
        return _alternatives(annotation.__value__)
    return [] if annotation is NoneType else [annotation]


def _best_schema(schemas: list[type[BaseModel]], fields: dict[str, Any]) -> type[BaseModel]:
    """Return the member of a union that an object belongs to, or `Unknown`."""
    if len(schemas) == 1:
        return schemas[0]
    candidates = [schema for schema in schemas if _could_describe(schema, fields)]
    return max(candidates, key=lambda schema: len(schema.model_fields.keys() & fields.keys()), default=Unknown)


def _could_describe(schema: type[BaseModel], fields: dict[str, Any]) -> bool:
    """Return whether the object has the schema's required fields, and its tag, such as `kind="binary"`."""
    for name, field in schema.model_fields.items():
        if field.is_required() and name not in fields:
            return False
        values = get_args(field.annotation)
        is_tag = get_origin(field.annotation) is Literal and len(values) == 1
        if is_tag and fields.get(name, values[0]) != values[0]:
            return False
    return True


def _new_member(enum: type[StrEnum], value: str) -> StrEnum:
    """Return a value that has the enum's type and methods, but is none of its members. The enum is not changed."""
    member = str.__new__(enum, value)
    member._name_ = value.upper()
    member._value_ = value
    vars(member)["__reduce_ex__"] = lambda _: (_new_member, (enum, value))  # pickle would look for it in the enum
    return member


def _is_subclass(annotation: Any, base: type) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, base)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)
