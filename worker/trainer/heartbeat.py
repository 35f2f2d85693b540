"""The thread that keeps a job's lease, shows its progress, and hears when it should stop."""

import threading

import structlog

from hypnic.schemas.jobs import Progress, Stop
from hypnic.store.database.connections import OUTAGE, Database
from hypnic.store.queue import jobs
from hypnic.store.queue.jobs import Claim, ClaimLost

BEAT_SECONDS = 0.5

log = structlog.get_logger()


class Heartbeat(threading.Thread):
    def __init__(self, database: Database, claim: Claim, lease_seconds: float) -> None:
        super().__init__(daemon=True)
        self._database = database
        self._claim = claim
        self._lease_seconds = lease_seconds
        self.progress: Progress | None = None  # set by the attempt, and stored with the next beat
        self.stop: Stop | None = None  # set by a beat, and read by the attempt
        self.over = threading.Event()

    def run(self) -> None:
        while not self.over.wait(BEAT_SECONDS):
            try:
                self._beat()
            except ClaimLost:
                self.stop = Stop.CANCEL  # for this attempt, which can save nothing
                return
            except OUTAGE as error:
                log.warning("missed a heartbeat", job=self._claim.job_id, cause=str(error.orig))

    def _beat(self) -> None:
        with self._database.write() as session:
            job = jobs.renew_lease(session, self._claim, self._lease_seconds)
            job.progress = self.progress or job.progress
            self.stop = job.stop or self.stop
