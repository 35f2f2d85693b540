"""What a training process tells its worker, one JSON object on each line."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter


class Ready(BaseModel):
    """The process has loaded torch and waits for a claim."""

    says: Literal["ready"] = "ready"
    platform: str
    gpu_uuid: str | None


class Pulse(BaseModel):
    """The job has made progress."""

    says: Literal["pulse"] = "pulse"
    stopping: bool = False
    """Whether it has taken its last step, as it was asked to, and is saving its work."""


class Ending(BaseModel):
    """The attempt is over. With no `cause`, the process has recorded the outcome and waits for another claim."""

    says: Literal["ending"] = "ending"
    cause: str | None = None
    out_of_memory: bool = False


Message = Ready | Pulse | Ending

parse = TypeAdapter[Message](Annotated[Message, Field(discriminator="says")]).validate_json
