"""What Prometheus scrapes. It names no user, job or model, since it needs no key."""

from collections.abc import Iterator

import structlog
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from hypnic.schemas.jobs import Status
from hypnic.store.database import clock
from hypnic.store.database.connections import OUTAGE, Database
from hypnic.store.database.tables import JobRow, UserRow
from hypnic.store.queue import workers

log = structlog.get_logger()


class Metrics(Collector):
    """The queue's figures come from SQL, so every API gives the same. Those of requests are this process's own."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.requests = Histogram(
            "hypnic_request_seconds", "Time to a reply's start.", ["method", "route", "status"], registry=self.registry
        )

    def collect(self) -> Iterator[Metric]:
        try:
            with self._database.read() as session:
                from_database = [*_job_metrics(session), *_worker_metrics(session)]
        except OUTAGE as error:
            log.warning("the database is out of reach", cause=str(error.orig))
            from_database = []
        yield GaugeMetricFamily("hypnic_database_up", "Whether the database answered.", bool(from_database))
        yield from from_database


def _job_metrics(session: Session) -> Iterator[Metric]:
    unfinished = GaugeMetricFamily("hypnic_jobs", "Unfinished jobs.", labels=["status"])
    finished = CounterMetricFamily("hypnic_jobs_finished", "Jobs that have ended.", labels=["status"])
    # Each user's row counts their jobs of each status, and their crashes.
    sums = [func.sum(getattr(UserRow, name)) for name in ("crashes", *Status)]
    crashes, *counts = (float(total or 0) for total in session.execute(select(*sums)).one())
    for status, count in zip(Status, counts, strict=True):
        family = finished if status.finished else unfinished
        family.add_metric([status], count)
    yield unfinished
    yield finished
    yield CounterMetricFamily("hypnic_crashes", "Attempts that crashed.", crashes)

    oldest = session.scalar(select(JobRow.created_at).filter_by(status=Status.QUEUED).order_by(JobRow.id).limit(1))
    age = clock.now(session) - oldest if oldest else 0
    yield GaugeMetricFamily("hypnic_oldest_queued_job_seconds", "Since it was submitted.", age)


def _worker_metrics(session: Session) -> Iterator[Metric]:
    listed = workers.describe(session, viewer=None)
    by_status = GaugeMetricFamily("hypnic_workers", "Workers.", labels=["status"])
    for status in ("ready", "drained", "lost"):
        by_status.add_metric([status], sum(worker.status == status for worker in listed))
    yield by_status

    live = [worker for worker in listed if worker.status != "lost"]
    for field in ("slots", "busy_slots", "free_bytes", "total_bytes"):
        gauge = GaugeMetricFamily(f"hypnic_worker_{field}", "Of a live worker.", labels=["worker", "host", "device"])
        for worker in live:
            gauge.add_metric([worker.id, worker.host, worker.device], getattr(worker, field))
        yield gauge
