"""One of a worker's slots: it claims a job, has its training process run it, and records what that process cannot."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import structlog

from hypnic.settings import Settings
from hypnic.store.database.connections import Database, with_retries
from hypnic.store.queue import jobs, scheduling
from hypnic.store.queue.jobs import Claim, ClaimLost
from hypnic.store.queue.scheduling import Memory
from hypnic.worker.messages import Ending
from hypnic.worker.supervisor import watchdog
from hypnic.worker.supervisor.trainer_process import TrainerProcess

POLL_SECONDS = 0.5  # a message may be lost, or reach a worker that is busy
LINGER_SECONDS = 10  # an idle GPU's process is then replaced, since only its exit gives back all of its memory
START_SECONDS = 600

log = structlog.get_logger()


class Slot:
    """A slot keeps its process from job to job, so that none waits for torch to load. Any trouble replaces it."""

    def __init__(self, settings: Settings, database: Database, device: str, closing: threading.Event) -> None:
        self.settings = settings
        self.database = database
        self.device = device
        self.closing = closing
        self.woken = threading.Event()
        self.trainer = TrainerProcess(settings, device)
        self._last_used: float | None = None

    def serve(self, worker_id: str, memory: Callable[[], Memory]) -> None:
        """Claim and run one job after another, until the worker closes."""
        while not self.closing.is_set():
            self.woken.clear()
            try:
                self._renew_trainer()  # before the claim, so that its lease is not spent on starting torch
                claim = self._claim_next(worker_id, memory().free)
                if claim:
                    self._run(claim, memory)
                    continue
            except Exception as error:  # nothing may end this thread; a job that it leaves behind loses its lease
                log.warning("could not take a job", cause=repr(error))
            self.woken.wait(POLL_SECONDS)

    def _claim_next(self, worker_id: str, free_bytes: int) -> Claim | None:
        with self.database.write() as session:
            if self.closing.is_set():  # it may have been set in the seconds that a process takes to start
                return None
            return scheduling.claim_next(session, self.settings, worker_id, free_bytes)

    def _renew_trainer(self) -> None:
        """Replace the process if it has died, or if it holds a GPU's memory and has had nothing to do."""
        idle_seconds = time.monotonic() - self._last_used if self._last_used else 0
        if self.device != "cpu" and idle_seconds > LINGER_SECONDS:
            self.trainer.kill()
        if not self.trainer.alive:
            self.trainer = TrainerProcess(self.settings, self.device)
            self._last_used = None
            self.trainer.wait_until_ready(START_SECONDS)

    def _run(self, claim: Claim, memory: Callable[[], Memory]) -> None:
        attempt_log = log.bind(job=claim.job_id, attempt=claim.attempt, device=self.device)
        attempt_log.info("attempt started")
        self.trainer.start(claim)
        ending = Ending(cause="Its worker lost sight of it.")
        try:
            ending = watchdog.watch(self.settings, self.database, self.trainer, claim, self.closing)
        finally:
            self._last_used = time.monotonic()
            attempt_log.info("attempt ended", cause=ending.cause)
            cause = ending.cause
            if cause:
                self.trainer.kill()
                with_retries(lambda: self._record_crash(claim, cause, memory() if ending.out_of_memory else None))

    def _record_crash(self, claim: Claim, cause: str, exhausted: Memory | None) -> None:
        """Record an attempt that its process could not. `exhausted` is the device's memory, if that ran out."""
        with suppress(ClaimLost), self.database.write() as session:
            job = jobs.claimed(session, claim)
            if exhausted:
                scheduling.out_of_memory(session, job, exhausted)
            else:
                jobs.crash(session, job, cause)
