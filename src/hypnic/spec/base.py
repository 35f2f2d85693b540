"""The base class of every description of a model or a column, and of every reply."""

from pydantic import BaseModel, ConfigDict, StrictFloat, StrictInt, StrictStr

Label = StrictInt | StrictFloat | StrictStr


class Record(BaseModel):
    # Unknown fields are ignored, which is pydantic's default: a newer release may have written them.
    # `defer_build` spares a command the time to compile schemas that it never uses.
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True, defer_build=True)
