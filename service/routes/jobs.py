from collections.abc import Callable
from typing import Annotated

import structlog
from fastapi import BackgroundTasks, Depends, Header
from sqlalchemy.orm import Session

from hypnic.errors import Conflict, InvalidRequest, Mismatch, NotFound, OverLimit, OverQuota
from hypnic.schemas.base import Page
from hypnic.schemas.jobs import Job, Stop
from hypnic.schemas.options import AnyJobRequest, EvaluateRequest, FinetuneRequest, PretrainRequest, WakeSleepRequest
from hypnic.service import submission
from hypnic.service.context import Server
from hypnic.service.http.auth import Caller, keyed_router
from hypnic.service.http.paging import IdCursor
from hypnic.service.http.problems import documented
from hypnic.store.catalog import deletion
from hypnic.store.catalog.access import find, newest_first, owned
from hypnic.store.database.tables import JobRow
from hypnic.store.queue import jobs, waiting

router = keyed_router("jobs")

REFUSALS = documented(NotFound, Conflict, InvalidRequest, Mismatch, OverLimit, OverQuota)

IdempotencyKey = Annotated[
    str | None, Header(pattern=r"^[ -~]{1,255}$", description="Sending a request again with its key makes no new job.")
]

log = structlog.get_logger()


class _Queue:
    def __init__(self, caller: Caller, server: Server, later: BackgroundTasks, idempotency_key: IdempotencyKey = None):
        self.caller, self.server, self.later, self.key = caller, server, later, idempotency_key

    def add(self, request: AnyJobRequest) -> Job:
        # After the commit and after the reply: a broker that is down delays nothing but the job's start.
        self.later.add_task(self.server.broker.wake_a_worker)
        with self.server.database.write() as session:
            row = submission.submit(session, self.server.settings, self.caller.id, request, self.key)
            (job,) = waiting.describe(session, self.server.settings, [row])
        log.info("job submitted", job=job.id)
        return job


Queue = Annotated[_Queue, Depends()]


@router.post("/pretrain", status_code=202, responses=REFUSALS)
def pretrain(request: PretrainRequest, queue: Queue) -> Job:
    """Train an RBM, or a stack of them, one layer after another."""
    return queue.add(request)


@router.post("/wake-sleep", status_code=202, responses=REFUSALS)
def wake_sleep(request: WakeSleepRequest, queue: Queue) -> Job:
    """Train all the layers together: a DBN's by the up-down algorithm, or a Helmholtz machine's."""
    return queue.add(request)


@router.post("/finetune", status_code=202, responses=REFUSALS)
def finetune(request: FinetuneRequest, queue: Queue) -> Job:
    """Give a model a classifier: a copy of its way up, trained on the labels by backpropagation."""
    return queue.add(request)


@router.post("/evaluate", status_code=202, responses=REFUSALS)
def evaluate(request: EvaluateRequest, queue: Queue) -> Job:
    """Measure a model's likelihood and, with labels, its error rate and confusion matrix."""
    return queue.add(request)


@router.get("")
def list_jobs(cursor: IdCursor, caller: Caller, server: Server) -> Page[Job]:
    with server.database.read() as session:
        rows = newest_first(session, owned(JobRow, caller.id), cursor.after, cursor.fetch)
        return cursor.page(Job, waiting.describe(session, server.settings, rows))


@router.get("/{id}", responses=documented(NotFound))
def get_job(id: str, caller: Caller, server: Server) -> Job:
    with server.database.read() as session:
        return waiting.describe(session, server.settings, [find(session, JobRow, caller.id, id)])[0]


@router.post("/{id}/cancel", responses=documented(NotFound, Conflict))
def cancel_job(id: str, caller: Caller, server: Server) -> Job:
    """A running job shows `"stop": "cancel"` until it has stopped."""
    return _change(server, caller.id, id, lambda session, job: jobs.stop(session, job, Stop.CANCEL))


@router.post("/{id}/pause", responses=documented(NotFound, Conflict))
def pause_job(id: str, caller: Caller, server: Server) -> Job:
    """A running job shows `"stop": "pause"` until it has saved its work and given up its worker."""
    return _change(server, caller.id, id, lambda session, job: jobs.stop(session, job, Stop.PAUSE))


@router.post("/{id}/resume", responses=documented(NotFound, Conflict, OverQuota))
def resume_job(id: str, caller: Caller, server: Server, later: BackgroundTasks) -> Job:
    """Queue a paused or failed job again. It goes on from its last checkpoint."""
    later.add_task(server.broker.wake_a_worker)
    return _change(server, caller.id, id, jobs.resume)


@router.delete("/{id}", status_code=204, responses=documented(NotFound, Conflict))
def delete_job(id: str, caller: Caller, server: Server) -> None:
    """Delete a finished job with its metrics and checkpoints. Its model stays."""
    with server.database.write() as session:
        deletion.delete_job(session, find(session, JobRow, caller.id, id, lock=True))


def _change(server: Server, owner_id: str, id: str, change: Callable[[Session, JobRow], None]) -> Job:
    with server.database.write() as session:
        change(session, job := jobs.locked(session, owner_id, id))
        return waiting.describe(session, server.settings, [job])[0]
