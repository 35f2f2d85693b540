import asyncio

import structlog
from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import false, func, select, update
from sqlalchemy.exc import DBAPIError

from hypnic.errors import Unavailable
from hypnic.schemas.workers import Readiness
from hypnic.service.context import Server
from hypnic.service.http.problems import documented
from hypnic.store.database.connections import Database
from hypnic.store.database.tables import WorkerRow
from hypnic.store.queue import workers

router = APIRouter(tags=["health"])

READY_SECONDS = 3

log = structlog.get_logger()


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses=documented(Unavailable))
async def check_readiness(server: Server) -> Readiness:
    """The database takes writes, so calls can be answered. The reply says whether jobs would also start promptly."""
    database = asyncio.create_task(run_in_threadpool(_ready_workers, server.database))
    broker = asyncio.create_task(asyncio.to_thread(server.broker.answers))  # not in the threads that serve calls
    _, late = await asyncio.wait([database, broker], timeout=READY_SECONDS)
    for check in late:
        check.cancel()
    if database in late or (ready := database.result()) is None:
        raise Unavailable("The database is out of reach, or takes no writes.")
    answers = broker not in late and broker.result()
    return Readiness(status="ok" if answers and ready else "degraded", broker=answers, workers=ready)


@router.get("/metrics", response_class=PlainTextResponse)
def scrape(server: Server) -> Response:
    """For Prometheus."""
    return Response(generate_latest(server.metrics.registry), media_type=CONTENT_TYPE_LATEST)


def _ready_workers(database: Database) -> int | None:
    try:
        with database.write() as session:
            session.execute(update(WorkerRow).where(false()).values(slots=0))  # a read-only database refuses even this
            return session.scalar(select(func.count()).where(workers.takes_jobs()))
    except DBAPIError as error:
        log.warning("not ready", cause=str(error.orig))
        return None
