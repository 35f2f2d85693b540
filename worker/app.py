"""The Celery worker of one device. It claims jobs and hands them to a training process; it never loads torch."""

import math
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

import structlog
from celery.exceptions import SecurityWarning
from celery.signals import worker_shutting_down

from hypnic.broker import TASK, Broker
from hypnic.settings import Settings
from hypnic.store import blobs, jobs
from hypnic.store.database import OUTAGE, Database, patiently
from hypnic.store.jobs import Claim, ClaimLost
from hypnic.worker.dataset_cache import DatasetCache
from hypnic.worker.trainer_process import TrainerProcess

RECONCILE_SECONDS = 1
WATCH_SECONDS = 0.25
GRACE_SECONDS = 2  # for a healthy job to renew a lease that ran out while the database was away
DRAIN_SECONDS = 25  # for the running job to save a checkpoint, once the worker is told to stop

log = structlog.get_logger()


class Worker:
    def __init__(self, settings: Settings, device: str) -> None:
        self.settings, self.device = settings, device
        self.database, self.broker = Database(settings), Broker(settings)
        self._trainer = TrainerProcess(settings, device)
        self._claim: Claim | None = None
        self._draining = threading.Event()

    def run(self) -> None:
        """Until SIGTERM or SIGINT."""
        try:
            self._trainer.wait_until_ready()
            log.info("worker ready", device=self.device)
            self._consume()
        finally:
            self._trainer.kill()

    def _consume(self) -> None:
        celery = self.broker.celery
        warnings.simplefilter("ignore", SecurityWarning)  # it is about pickled tasks run as root, and we accept none

        @celery.task(name=TASK, shared=False)
        def work() -> None:
            self._work()

        worker_shutting_down.connect(self._drain)
        threading.Thread(target=self._reconcile_forever, daemon=True).start()
        celery.Worker(
            pool="threads",
            concurrency=1,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        ).start()

    def _work(self) -> None:
        """Run jobs until none is waiting."""
        while not self._draining.is_set():
            if not self._trainer.alive:
                self._trainer = TrainerProcess(self.settings, self.device)
            self._trainer.wait_until_ready()  # before the claim, so that its lease is not spent on starting torch
            self._claim = None if self._draining.is_set() else patiently(self._claim_next)
            if self._claim is None:
                return
            try:
                self._run(self._claim)
            finally:
                self._claim = None

    def _claim_next(self) -> Claim | None:
        with self.database.write() as session:
            return jobs.claim_next(session, self.settings.lease_seconds)

    def _run(self, claim: Claim) -> None:
        log.info("job claimed", job=claim.job_id, attempt=claim.attempt, device=self.device)
        self._trainer.start(claim)
        ending = self._watch(claim)

        def record_crash() -> None:
            # A process that ended the job itself has also ended the claim.
            with suppress(ClaimLost), self.database.write() as session:
                jobs.crash(session, jobs.claimed(session, claim), ending)

        patiently(record_crash)

    def _watch(self, claim: Claim) -> str:
        """Wait for the training process to end, and end it if it freezes or will not drain. Returns how it ended."""
        lapsed_for = draining_for = 0.0
        while (ending := self._trainer.wait(WATCH_SECONDS)) is None:
            with suppress(*OUTAGE), self.database.read() as session:
                lapsed_for = 0 if jobs.has_lease(session, claim) else lapsed_for + WATCH_SECONDS
            if self._draining.is_set():
                draining_for += WATCH_SECONDS
                with suppress(ClaimLost, *OUTAGE), self.database.write() as session:
                    jobs.ask_to_requeue(jobs.claimed(session, claim))
            if lapsed_for > GRACE_SECONDS or draining_for > DRAIN_SECONDS:
                self._trainer.kill()
                return "Its process stopped answering."
        return ending

    def _drain(self, **_: Any) -> None:
        self._draining.set()

    def _reconcile_forever(self) -> None:
        """Put right what crashes and lost messages leave behind."""
        cache = DatasetCache(self.settings, self.database)
        last_failure = -math.inf
        while True:
            try:
                with self.database.write() as session:
                    if time.monotonic() - last_failure > RECONCILE_SECONDS + GRACE_SECONDS:
                        jobs.crash_expired(session)
                    blobs.remove_expired(session)
                    waiting = jobs.any_queued(session)
                if waiting and self._claim is None:
                    self.broker.wake_a_worker()
                self.broker.prune()
                cache.prune()
                (self.settings.home / "worker.alive").touch()  # for a container's health check
            except Exception as error:  # nothing may end this thread
                last_failure = time.monotonic() if isinstance(error, OUTAGE) else last_failure
                log.warning("could not reconcile", cause=repr(error))
            if self._draining.wait(RECONCILE_SECONDS):
                return
