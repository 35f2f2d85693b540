"""Users, their limits, and what they have used."""

from typing import Annotated

from pydantic import Field, StrictFloat, StrictInt

from hypnic.schemas.base import Reply, Request, example

UserName = Annotated[str, Field(pattern=r"^\w[\w.@-]{0,63}$")]
Limit = Annotated[StrictInt, Field(ge=0, le=2**53)] | None


class Allowance(Request):
    """A user's share and limits. A limit of null is no limit."""

    model_config = example(weight=2, max_running=4)

    weight: Annotated[StrictFloat, Field(ge=0.001, le=1000)] = 1
    """Busy users get device time in proportion to their weights."""
    max_queued: Limit = 1000
    """Paused jobs count too."""
    max_running: Limit = None
    max_bytes: Limit = 100 * 2**30
    """Data sets, models and checkpoints, and what unfinished jobs are expected to add."""


class UserRequest(Allowance):
    model_config = example(name="lab-2", weight=2)

    name: UserName


class Usage(Reply):
    queued: int
    running: int
    paused: int
    bytes: int
    device_seconds: float
    """Recent time on devices. A second counts for half as much with every hour that passes."""


class User(Reply):
    id: str
    name: str
    is_admin: bool
    weight: float
    max_queued: int | None
    max_running: int | None
    max_bytes: int | None
    usage: Usage
