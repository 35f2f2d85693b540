"""One attempt at a job: resume it, work, save checkpoints, and record how it ended."""

import time
from collections.abc import Callable
from contextlib import suppress

import torch
from sqlalchemy.orm import Session

from hypnic.engine.backend import kernels_for
from hypnic.engine.kernels.plain import Kernels
from hypnic.errors import Diverged, HypnicError
from hypnic.schemas.jobs import Environment, Failure, Metric, Progress, Stop
from hypnic.settings import Settings
from hypnic.store import blobs
from hypnic.store.database.connections import Database, with_retries
from hypnic.store.database.tables import JobRow
from hypnic.store.queue import history, jobs
from hypnic.store.queue.jobs import Claim, ClaimLost
from hypnic.worker.messages import Pulse
from hypnic.worker.trainer.dataset_cache import DatasetCache
from hypnic.worker.trainer.devices import device_model
from hypnic.worker.trainer.heartbeat import Heartbeat
from hypnic.worker.trainer.job_inputs import JobInputs
from hypnic.worker.trainer.runs.base import Position, Run, start_run

FIRST_CHECKPOINT_SECONDS = 2
PULSE_SECONDS = 0.2
STEP_SECONDS = 0.02  # the engine runs batches for this long before it is asked to stop


class Attempt:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        claim: Claim,
        device: torch.device,
        threads: int,  # all that the worker has, for its slots to share
        tell_worker: Callable[[Pulse], None],
    ) -> None:
        self.settings = settings
        self.database = database
        self.claim = claim
        self.device = device
        self._threads = threads
        self._tell_worker = tell_worker
        self._heartbeat = Heartbeat(database, claim, settings.lease_seconds)
        # These commit with the next checkpoint, so that a resumed run never repeats one.
        self._unsaved_metrics: list[Metric] = []

    def run(self) -> None:
        """Work on the job until it ends or is asked to stop. An exception from here counts as a crash."""
        self._heartbeat.start()
        with suppress(ClaimLost):
            try:
                run = with_retries(self._resume)
                self._work(run)
            except HypnicError as error:
                self._fail(error)
            finally:
                self._heartbeat.over.set()

    def _resume(self) -> Run:
        """Return the job's run, at its last checkpoint if it has one."""
        with self.database.read() as session:
            job = session.get_one(JobRow, self.claim.job_id)
            checkpoint = history.last_checkpoint(session, job.id)
        kernels = self._kernels(job)
        environment = Environment(
            backend=kernels.name,
            device=device_model(self.device),
            torch=torch.__version__,
            threads=torch.get_num_threads(),
        )
        self._write(lambda session, job: history.record_environment(session, job, environment))

        cache = DatasetCache(self.settings, self.database)
        inputs = JobInputs(job.plan, self.database, cache, self.device)
        run = start_run(job.plan, inputs, kernels)
        if checkpoint:
            run.restore(blobs.read(self.database, checkpoint.blob_id))
        return run

    def _kernels(self, job: JobRow) -> Kernels:
        """Set the number of threads, and return the kernels.

        Both decide how a job rounds, so one that began on this model of device keeps those that it had.
        """
        threads = max(self._threads // self.settings.slots, 1)
        precision = job.plan.precision
        earlier = job.environment
        if earlier and earlier.device == device_model(self.device):
            threads = min(earlier.threads, self._threads)
            if earlier.backend.endswith("float32"):
                precision = "float32"
        torch.set_num_threads(threads)
        return kernels_for(self.device, precision)

    def _work(self, run: Run) -> None:
        started_at = time.monotonic()
        fraction_at_start = run.work.fraction_done
        checkpoint_due = started_at + min(FIRST_CHECKPOINT_SECONDS, self.settings.checkpoint_seconds)
        while not run.work.finished:
            pulse_due = time.monotonic() + PULSE_SECONDS
            position = self._steps(run, until=min(pulse_due, checkpoint_due))
            stop = self._heartbeat.stop
            self._tell_worker(Pulse(stopping=stop is not None))
            if stop == Stop.CANCEL:  # it never resumes, so a checkpoint would only delay it
                self._write(self._abandon)
                return

            now = time.monotonic()
            age = now - started_at
            fraction = run.work.fraction_done
            seconds_left = age * (1 - fraction) / (fraction - fraction_at_start)
            self._heartbeat.progress = Progress(
                stage=position.stage, epoch=position.epoch, fraction=fraction, seconds_left=seconds_left
            )
            if position.ends_stage or stop or now >= checkpoint_due:
                self._checkpoint(run, position)
                saved_at = time.monotonic()
                checkpoint_due = saved_at + self._checkpoint_gap(age, cost=saved_at - now)
            if stop:
                self._write(jobs.release)
                return
        self._publish(run)

    def _steps(self, run: Run, until: float) -> Position:
        """Take one step, and more until the time is up, a stage ends, or the job is asked to stop."""
        while True:
            position = run.step(STEP_SECONDS, self._unsaved_metrics.append)
            if position.ends_stage or run.work.finished or self._heartbeat.stop or time.monotonic() >= until:
                return position

    def _checkpoint_gap(self, age: float, cost: float) -> float:
        """Return the seconds until the next checkpoint, given the attempt's age and what the last one took.

        The gap is short while the attempt is young, so that metrics appear early.
        """
        gap = max(age / 10, FIRST_CHECKPOINT_SECONDS, 30 * cost)
        gap = min(gap, self.settings.checkpoint_seconds)
        return max(gap, cost)  # whatever the setting, saving takes at most half of the time

    def _checkpoint(self, run: Run, position: Position) -> None:
        def record(session: Session, job: JobRow, blob_id: str) -> None:
            history.add_metrics(session, job, self._unsaved_metrics)
            history.add_checkpoint(session, job, blob_id, position.stage, position.epoch, position.ends_stage)
            job.progress = self._heartbeat.progress or job.progress

        self._write_blob(run.checkpoint(), record)
        self._unsaved_metrics = []

    def _publish(self, run: Run) -> None:
        """Store a finished run's result, and its model if it has one."""
        result, model = run.outcome()

        def succeed(session: Session, job: JobRow, blob_id: str | None = None) -> None:
            job.progress = self._heartbeat.progress or job.progress
            final = history.metric(session, job.id, result) if isinstance(result, int) else result
            jobs.succeed(session, job, final, blob_id)

        if model is None:
            self._write(succeed)
        else:
            self._write_blob(model, succeed)

    def _abandon(self, session: Session, job: JobRow) -> None:
        """Give up a cancelled job, keeping its metrics."""
        history.add_metrics(session, job, self._unsaved_metrics)
        jobs.release(session, job)

    def _fail(self, error: HypnicError) -> None:
        def record(session: Session, job: JobRow) -> None:
            if isinstance(error, Diverged):  # they show how it went wrong, and it is never resumed
                history.add_metrics(session, job, self._unsaved_metrics)
            jobs.fail(session, job, Failure(code=error.code, detail=str(error)))

        self._write(record)

    def _write(self, change: Callable[[Session, JobRow], None]) -> None:
        """Change the job in one transaction, if the claim still holds."""

        def transaction() -> None:
            with self.database.write() as session:
                change(session, jobs.claimed(session, self.claim))

        with_retries(transaction)

    def _write_blob(self, content: bytes, change: Callable[[Session, JobRow, str], None]) -> None:
        """Store a blob, and change the job in the transaction that publishes it."""

        def transaction() -> None:
            with blobs.publishing(self.database, self.claim.owner_id, content) as (session, blob_id):
                change(session, jobs.claimed(session, self.claim), blob_id)

        with_retries(transaction)
