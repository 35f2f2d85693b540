"""Probes for load balancers and Prometheus. They need no key."""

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

CHECK_SECONDS = 3

log = structlog.get_logger()


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses=documented(Unavailable))
async def check_readiness(server: Server) -> Readiness:
    """The database takes writes, so calls can be answered. The reply says whether jobs would also start promptly."""
    database_check = asyncio.create_task(run_in_threadpool(_count_ready_workers, server.database))
    # Not in the threads that run routes, which a frozen broker would use up.
    broker_check = asyncio.create_task(asyncio.to_thread(server.broker.is_reachable))
    _, late = await asyncio.wait([database_check, broker_check], timeout=CHECK_SECONDS)
    for check in late:
        check.cancel()

    ready_workers = None if database_check in late else database_check.result()
    if ready_workers is None:
        raise Unavailable("The database is out of reach, or takes no writes.")
    broker_up = broker_check not in late and broker_check.result()
    return Readiness(
        status="ok" if broker_up and ready_workers else "degraded", broker=broker_up, workers=ready_workers
    )


@router.get("/metrics", response_class=PlainTextResponse)
def scrape(server: Server) -> Response:
    """For Prometheus."""
    return Response(generate_latest(server.metrics.registry), media_type=CONTENT_TYPE_LATEST)


def _count_ready_workers(database: Database) -> int | None:
    """Return the number of workers that take jobs, or None if the database takes no writes."""
    try:
        with database.write() as session:
            session.execute(update(WorkerRow).where(false()).values(slots=0))  # a read-only database refuses even this
            return session.scalar(select(func.count()).where(workers.takes_jobs()))
    except DBAPIError as error:
        log.warning("not ready", cause=str(error.orig))
        return None
