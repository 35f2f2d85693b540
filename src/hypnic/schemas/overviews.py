"""Replies that gather in one call what would otherwise take many: the queue, a job's curves, a model's filters."""

from hypnic.schemas.base import Reply
from hypnic.schemas.jobs import Job
from hypnic.spec.base import Label


class UserShare(Reply):
    user: str | None
    """Null stands for everyone else, summed. Only the admin sees other users one by one."""
    weight: float
    running: int
    queued: int
    device_seconds: float
    """Recent time on devices. A second counts for half as much with every hour that passes."""


class Queue(Reply):
    jobs: list[Job]
    """Your unfinished jobs, 100 at most: the running, the queued in their turn, and the paused."""
    shares: list[UserShare]
    """Yours, and then those of the users who have jobs or have had device time lately."""


class Curves(Reply):
    columns: dict[str, list[int | float | str | None]]
    """A list for each field of a metric, such as `id` or `validation.label_error`, unless it is null throughout."""
    has_more: bool
    """If true, pass the last `id` as `after` for the next page."""


class VisibleUnit(Reply):
    column: int
    category: Label | None


class Filters(Reply):
    units: list[VisibleUnit]
    weights: list[list[float]]
    """A line for each hidden unit, with its weight from each of `units`."""
