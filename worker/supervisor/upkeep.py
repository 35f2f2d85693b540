"""What every worker does once a second: report in, make way for those who wait, and clear out what has grown old."""

import math
import threading
import time
from collections.abc import Callable

import structlog

from hypnic.broker import Broker
from hypnic.settings import Settings
from hypnic.store import blobs
from hypnic.store.catalog import deletion
from hypnic.store.database.connections import Database
from hypnic.store.database.tables import WorkerRow
from hypnic.store.queue import scheduling, workers
from hypnic.worker.trainer.dataset_cache import DatasetCache

ROUND_SECONDS = 1
TIDY_SECONDS = 10

log = structlog.get_logger()


class Upkeep(threading.Thread):
    def __init__(
        self,
        settings: Settings,
        database: Database,
        broker: Broker,
        describe_worker: Callable[[], WorkerRow],
        closing: threading.Event,
    ) -> None:
        super().__init__(daemon=True)
        self.over = threading.Event()
        self.settings = settings
        self.database = database
        self.broker = broker
        self.closing = closing
        self._describe_worker = describe_worker
        self._cache = DatasetCache(settings, database)
        self._tidy_at = -math.inf

    def run(self) -> None:
        while not self.over.wait(ROUND_SECONDS / 10):
            self.closing.wait(ROUND_SECONDS * 9 / 10)  # a worker that is closing asks its jobs to stop at once
            try:
                self.report()
                if time.monotonic() >= self._tidy_at:
                    self._tidy()
            except Exception as error:  # nothing may end this thread
                log.warning("could not keep up", cause=repr(error))

    def report(self) -> None:
        """Renew the worker's lease, and ask any of its jobs that should give up their slots to do so."""
        with self.database.write() as session:
            worker = workers.report(session, self._describe_worker(), self.settings.lease_seconds)
            worker.drained |= self.closing.is_set()
            if worker.drained:
                workers.hand_back(session, worker)
            else:
                job = scheduling.make_way(session, self.settings, worker)
                if job:
                    log.info("job gives way", job=job.id)
        (self.settings.home / "worker.alive").touch()  # for a container's health check

    def _tidy(self) -> None:
        """Remove what has expired from the database, the broker and the cache of data sets."""
        self._tidy_at = time.monotonic() + TIDY_SECONDS
        with self.database.write() as session:
            blobs.remove_expired(session)
            workers.forget_lost(session)
            if deletion.delete_old(session, self.settings):
                self._tidy_at = -math.inf  # there may be more
        self.broker.prune()
        self._cache.prune()
