"""Workers, and the health of the whole service."""

from datetime import datetime
from typing import Literal

from hypnic.schemas.base import Reply


class RunningJob(Reply):
    id: str
    user: str


class Worker(Reply):
    id: str
    host: str
    pid: int
    device: str
    """As torch names it: `cpu` or `cuda:0`."""
    platform: str
    """The device's model and torch's version; for a CPU, also its back end and threads."""
    status: Literal["ready", "drained", "lost"]
    slots: int
    busy_slots: int
    jobs: list[RunningJob]
    """Your own jobs on this worker. The admin sees everyone's."""
    total_bytes: int
    free_bytes: int
    heartbeat_at: datetime


class Readiness(Reply):
    status: Literal["ok", "degraded"]
    """`degraded` if the broker is out of reach, or no worker takes jobs. Calls are answered and jobs accepted."""
    broker: bool
    workers: int
    """How many workers take jobs."""
