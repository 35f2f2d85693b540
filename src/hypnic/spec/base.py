"""What every description of a model or a column has in common."""

from pydantic import BaseModel, ConfigDict, StrictFloat, StrictInt, StrictStr

Label = StrictInt | StrictFloat | StrictStr


class Record(BaseModel):
    # `defer_build` spares a command the time to compile schemas that it never uses.
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True, defer_build=True)
