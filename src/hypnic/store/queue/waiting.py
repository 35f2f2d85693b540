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
    """The rows are one user's."""
    described = {row.id: row.describe() for row in rows}
    if queued := [row for row in rows if row.status == Status.QUEUED]:
        owner = session.get_one(UserRow, queued[0].owner_id)
        positions = _positions(session, settings, owner, {row.id for row in queued})
        free = workers.most_free(session, [row.id for row in queued])
        for row in queued:
            code, detail = _cause(row, owner, free.get(row.id))
            described[row.id].waiting = Waiting.model_validate(
                {"position": positions.get(row.id), "code": code, "detail": detail}
            )
    return list(described.values())


def _positions(session: Session, settings: Settings, owner: UserRow, job_ids: set[str]) -> dict[str, int]:
    """Before a user's nth job, less served users have n turns and the others have n − 1."""
    busy = shares.of_busy_users(session)
    if not (own := busy.pop(owner.id, None)):  # their last job has just been cancelled
        return {}
    served = own.served(settings.min_run_seconds)
    rivals = [(share.user.queued, share.served(settings.min_run_seconds) >= served) for share in busy.values()]
    in_order = session.scalars(scheduling.queue_of(owner.id).with_only_columns(JobRow.id).limit(COUNTED)).all()
    return {
        id: nth + sum(min(queued, nth - comes_later) for queued, comes_later in rivals)
        for nth, id in enumerate(in_order, 1)
        if id in job_ids
    }


def _cause(job: JobRow, owner: UserRow, free_bytes: int | None) -> tuple[str, str]:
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
