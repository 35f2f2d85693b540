"""Where a user's queued jobs stand, and why they wait."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from hypnic.schemas.jobs import Job, Status, Waiting
from hypnic.schemas.options import DeviceKind
from hypnic.settings import Settings
from hypnic.store.database.tables import JobRow, UserRow
from hypnic.store.queue import scheduling, shares, workers

COUNTED = 1000  # positions past this are not worth the time that it takes to count them


def describe(session: Session, settings: Settings, rows: Sequence[JobRow]) -> list[Job]:
    """Return some jobs of one user as the API shows them, each queued one with its position and why it waits."""
    described = {row.id: row.describe() for row in rows}
    queued = [row for row in rows if row.status == Status.QUEUED]
    if queued:
        owner = session.get_one(UserRow, queued[0].owner_id)
        ids = [row.id for row in queued]
        positions = _positions(session, settings, owner, set(ids))
        free_bytes = workers.most_free(session, ids)
        for row in queued:
            code, detail = _cause(row, owner, free_bytes.get(row.id))
            waiting = {"position": positions.get(row.id), "code": code, "detail": detail}
            described[row.id].waiting = Waiting.model_validate(waiting)
    return list(described.values())


def _positions(session: Session, settings: Settings, owner: UserRow, job_ids: set[str]) -> dict[str, int]:
    """Return each job's position if users take turns.

    Before a user's nth job, each less served user has n turns, and each other user has n − 1.
    """
    others = shares.of_busy_users(session)
    own = others.pop(owner.id, None)
    if own is None:  # their last job has just been cancelled
        return {}
    horizon = settings.min_run_seconds
    queues_ahead = [share.user.queued for share in others.values() if share.served(horizon) < own.served(horizon)]
    queues_behind = [share.user.queued for share in others.values() if share.served(horizon) >= own.served(horizon)]

    own_queue = scheduling.queue_of(owner.id).with_only_columns(JobRow.id).limit(COUNTED)
    positions = {}
    for nth, id in enumerate(session.scalars(own_queue).all(), 1):
        if id in job_ids:
            turns_ahead = sum(min(queued, nth) for queued in queues_ahead)
            turns_behind = sum(min(queued, nth - 1) for queued in queues_behind)
            positions[id] = nth + turns_ahead + turns_behind
    return positions


def _cause(job: JobRow, owner: UserRow, free_bytes: int | None) -> tuple[str, str]:
    """Return why a job waits, as a code and a sentence. `free_bytes` is None if no worker suits it."""
    memory = f"{job.memory_bytes / 2**30:.1f} GiB"
    if job.waits_for:
        return "dependency", f"It waits for the model of the job {job.waits_for}."
    if free_bytes is None:
        device = "a device" if job.device == DeviceKind.ANY else f"a {job.device} device"
        return "no_worker", f"No worker can run this: none that takes jobs has {device} with {memory} of memory."
    if not owner.may_run_more:
        return "running_limit", f"You are at your limit of running jobs, which is {owner.max_running}."
    if free_bytes < job.memory_bytes:
        return "memory", f"It needs {memory} of free memory, and the most on a worker is {free_bytes / 2**30:.1f} GiB."
    return "turn", "It waits for its turn on a worker."
