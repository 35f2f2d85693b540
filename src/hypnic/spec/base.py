"""The base class of every description of a model or a column, and of every reply."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, StrictFloat, StrictInt, StrictStr, TypeAdapter, ValidationError

Label = StrictInt | StrictFloat | StrictStr


class Record(BaseModel):
    # Unknown fields are ignored, which is pydantic's default: a newer release may have written them.
    # `defer_build` spares a command the time to compile schemas that it never uses.
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        for name, field in cls.model_computed_fields.items():
            setattr(cls, name, _received_or_computed(name, field.wrapped_property))

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        return dict(super().__repr_args__()).items()  # a computed field that was received would be shown twice


def _received_or_computed(name: str, computed: property) -> property:
    """Wrap a computed field so that a client gives the value that its server sent.

    The client could not compute it from a record that holds something newer than itself, such as a kind of column.
    """

    annotation = computed.fget.__annotations__["return"]

    def get(record: Record) -> Any:
        received = record.model_extra or {}
        if name not in received:
            return computed.__get__(record)
        try:
            return TypeAdapter(annotation).validate_python(received[name])  # such as a tuple, from JSON's list
        except ValidationError:
            return received[name]

    return property(get, doc=computed.__doc__)
