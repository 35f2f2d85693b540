"""Taking jobs back from workers that have died or frozen. Every API and worker does it, so any one is enough."""

import math
import threading
import time

import structlog

from hypnic.store.database.connections import Database, disconnect_frozen
from hypnic.store.queue import jobs

ROUND_SECONDS = 1
GRACE_SECONDS = 2  # for a healthy job to renew a lease that ran out while the database was away

log = structlog.get_logger()


class Reconciler(threading.Thread):
    def __init__(self, database: Database, lease_seconds: float, closing: threading.Event) -> None:
        super().__init__(daemon=True)
        self._database = database
        self._lease_seconds = lease_seconds
        self._closing = closing
        self._last_round = -math.inf
        self._steady_since = -math.inf  # since when the rounds have had no gap

    def run(self) -> None:
        while not self._closing.wait(ROUND_SECONDS):
            try:
                self._reconcile()
            except Exception as error:  # nothing may end this thread
                self._last_round = -math.inf
                log.warning("could not reconcile", cause=repr(error))

    def _reconcile(self) -> None:
        with self._database.write() as session:
            disconnect_frozen(session, self._lease_seconds)
            session.connection()  # on SQLite, this is what waits for a frozen writer
            now = time.monotonic()
            # A gap in our rounds may have been an outage, in which no job could renew its lease.
            if now - self._last_round > 2 * ROUND_SECONDS:
                self._steady_since = now
            self._last_round = now
            if now - self._steady_since >= GRACE_SECONDS:
                for job_id in jobs.crash_expired(session):
                    log.warning("job lost its worker", job=job_id)
