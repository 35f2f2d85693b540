"""What a job has recorded: its metrics, its checkpoints and its events."""

import asyncio
from collections.abc import AsyncIterable
from typing import Annotated

from fastapi import Depends, Header
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from hypnic.errors import NotFound
from hypnic.schemas.base import Page
from hypnic.schemas.jobs import Checkpoint, Metric, Progress
from hypnic.service.context import Server
from hypnic.service.http.auth import Caller, CallerKey, keyed_router
from hypnic.service.http.paging import NumberCursor
from hypnic.service.http.problems import documented
from hypnic.store.catalog.access import find, oldest_first
from hypnic.store.database.tables import CheckpointRow, EventRow, JobRow, KeyRow, MetricRow

router = keyed_router("jobs")

EVENTS_PER_READ = 1000


def _own_job_id(id: str, caller: Caller, server: Server) -> str:
    with server.database.read() as session:
        return find(session, JobRow, caller.id, id).id


JobId = Annotated[str, Depends(_own_job_id)]


@router.get("/{id}/metrics", responses=documented(NotFound))
def list_metrics(job_id: JobId, cursor: NumberCursor, server: Server) -> Page[Metric]:
    """One for each epoch, oldest first. An epoch appears with the checkpoint that follows it."""
    with server.database.read() as session:
        return cursor.page(Metric, oldest_first(session, MetricRow, job_id, cursor.after, cursor.fetch))


@router.get("/{id}/checkpoints", responses=documented(NotFound))
def list_checkpoints(job_id: JobId, cursor: NumberCursor, server: Server) -> Page[Checkpoint]:
    """The end of each stage, and the latest."""
    with server.database.read() as session:
        return cursor.page(Checkpoint, oldest_first(session, CheckpointRow, job_id, cursor.after, cursor.fetch))


@router.get("/{id}/events", response_class=EventSourceResponse, responses=documented(NotFound))
async def stream_events(
    job_id: JobId, key: CallerKey, server: Server, last_event_id: Annotated[int, Header(ge=0, lt=2**63)] = 0
) -> AsyncIterable[ServerSentEvent]:
    """Everything that has happened to the job, and then what happens, until it finishes.

    `status`, `metric`, `checkpoint` and `environment` events have ids: send the last as `Last-Event-ID` to go on from
    there. `progress` events have none, and are not replayed.
    """

    def read() -> tuple[JobRow | None, list[EventRow]]:
        with server.database.read() as session:
            if session.get(KeyRow, key.id) is None:  # revoked since the stream began
                return None, []
            job = session.get(JobRow, job_id)
            events = oldest_first(session, EventRow, job_id, last_event_id, EVENTS_PER_READ)
            return job, events

    progress = Progress()
    while not server.closing.is_set():
        job, events = await run_in_threadpool(read)
        if job and job.progress != progress:
            progress = job.progress
            yield ServerSentEvent(event="progress", data=progress)
        for event in events:
            last_event_id = event.id
            yield ServerSentEvent(id=str(event.id), event=event.name, data=event.data)
        if job is None or (job.status.finished and last_event_id >= job.last_event):
            return
        if len(events) < EVENTS_PER_READ:
            await asyncio.sleep(_poll_seconds(progress))


def _poll_seconds(progress: Progress) -> float:
    """Return the pause between reads. Polling takes CPU from the job, so it is frequent only near the job's end."""
    if progress.seconds_left is None:
        return 0.25
    return min(max(progress.seconds_left / 4, 0.05), 0.5)
