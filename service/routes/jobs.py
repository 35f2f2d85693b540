"""Submitting jobs, and listing, stopping, resuming and deleting them."""

from collections.abc import Callable
from typing import Annotated

import structlog
from fastapi import BackgroundTasks, Header
from sqlalchemy.orm import Session

from hypnic.errors import Conflict, InvalidRequest, Mismatch, NotFound, OverLimit, OverQuota
from hypnic.schemas.base import Page
from hypnic.schemas.jobs import REQUESTS, Job, JobRequest, Stop
from hypnic.service import recounting, submission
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


def _add_submit_route(request_class: type[JobRequest]) -> None:
    """Add the route that submits one kind of job."""

    def submit_job(
        request: JobRequest,
        caller: Caller,
        server: Server,
        later: BackgroundTasks,
        idempotency_key: IdempotencyKey = None,
    ) -> Job:
        # After the commit and after the reply: a broker that is down delays nothing but the job's start.
        later.add_task(server.broker.wake_a_worker)
        recounting.prepare(server.database, caller.id, request)
        with server.database.write() as session:
            row = submission.submit(session, server.settings, caller.id, request, idempotency_key)
            job = _describe(session, server, row)
        log.info("job submitted", job=job.id)
        return job

    submit_job.__annotations__["request"] = request_class  # FastAPI reads the body's schema from here
    router.add_api_route(
        f"/{request_class.kind}",
        submit_job,
        methods=["POST"],
        name=request_class.kind.name.lower(),
        description=request_class.__doc__,
        status_code=202,
        responses=REFUSALS,
    )


for request_class in REQUESTS.values():
    _add_submit_route(request_class)


@router.get("")
def list_jobs(cursor: IdCursor, caller: Caller, server: Server) -> Page[Job]:
    with server.database.read() as session:
        rows = newest_first(session, owned(JobRow, caller.id), cursor.after, cursor.fetch)
        return cursor.page(Job, waiting.describe(session, server.settings, rows))


@router.get("/{id}", responses=documented(NotFound))
def get_job(id: str, caller: Caller, server: Server) -> Job:
    with server.database.read() as session:
        return _describe(session, server, find(session, JobRow, caller.id, id))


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
        job = find(session, JobRow, caller.id, id, lock=True)
        deletion.delete_job(session, job)


def _change(server: Server, owner_id: str, id: str, change: Callable[[Session, JobRow], None]) -> Job:
    """Apply a change to a job under its lock, and return the job as it then is."""
    with server.database.write() as session:
        job = jobs.locked(session, owner_id, id)
        change(session, job)
        return _describe(session, server, job)


def _describe(session: Session, server: Server, job: JobRow) -> Job:
    return waiting.describe(session, server.settings, [job])[0]
