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
        self.settings, self.database, self.claim, self.device = settings, database, claim, device
        self._threads, self._tell_worker = threads, tell_worker
        self._heartbeat = Heartbeat(database, claim, settings.lease_seconds)
        self._unsaved: list[Metric] = []  # they commit with the next checkpoint, so a resumed run never repeats one

    def run(self) -> None:
        """An exception is a crash."""
        self._heartbeat.start()
        with suppress(ClaimLost):
            try:
                self._work(with_retries(self._resume))
            except HypnicError as error:
                self._fail(error)
            finally:
                self._heartbeat.over.set()

    def _resume(self) -> Run:
        with self.database.read() as session:
            job = session.get_one(JobRow, self.claim.job_id)
            checkpoint = history.last_checkpoint(session, job.id)
        kernels = self._kernels(job)
        here = Environment(
            backend=kernels.name,
            device=device_model(self.device),
            torch=torch.__version__,
            threads=torch.get_num_threads(),
        )
        self._write(lambda session, job: history.record_environment(session, job, here))
        inputs = JobInputs(job.plan, self.database, DatasetCache(self.settings, self.database), self.device)
        run = start_run(job.plan, inputs, kernels)
        if checkpoint:
            run.restore(blobs.read(self.database, checkpoint.blob_id))
        return run

    def _kernels(self, job: JobRow) -> Kernels:
        """On its own kind of device a begun job keeps its back end and threads, since both decide how it rounds."""
        threads = max(self._threads // self.settings.slots, 1)
        precision = job.plan.precision
        if (begun := job.environment) and begun.device == device_model(self.device):
            threads = min(begun.threads, self._threads)
            precision = "float32" if begun.backend.endswith("float32") else precision
        torch.set_num_threads(threads)
        return kernels_for(self.device, precision)

    def _work(self, run: Run) -> None:
        started, started_fraction = time.monotonic(), run.fraction_done
        checkpoint_due = started + min(FIRST_CHECKPOINT_SECONDS, self.settings.checkpoint_seconds)
        while not run.finished:
            place = self._steps(run, until=min(time.monotonic() + PULSE_SECONDS, checkpoint_due))
            stop = self._heartbeat.stop
            self._tell_worker(Pulse(stopping=stop is not None))
            if stop == Stop.CANCEL:  # it never resumes, so a checkpoint would only delay it
                return self._write(self._abandon)

            now, fraction = time.monotonic(), run.fraction_done
            seconds_left = (now - started) * (1 - fraction) / (fraction - started_fraction)
            self._heartbeat.progress = Progress(
                stage=place.stage, epoch=place.epoch, fraction=fraction, seconds_left=seconds_left
            )
            if place.ends_stage or stop or now >= checkpoint_due:
                self._checkpoint(run, place)
                checkpoint_due = time.monotonic() + self._checkpoint_gap(now - started, time.monotonic() - now)
            if stop:
                return self._write(jobs.release)
        return self._publish(run)

    def _steps(self, run: Run, until: float) -> Position:
        """One or more, up to the end of a stage."""
        while True:
            place = run.step(STEP_SECONDS, self._unsaved.append)
            if place.ends_stage or run.finished or self._heartbeat.stop or time.monotonic() >= until:
                return place

    def _checkpoint_gap(self, age: float, cost: float) -> float:
        """Short while the attempt is young, so that metrics appear early, but never so short that saving dominates."""
        return max(min(max(age / 10, FIRST_CHECKPOINT_SECONDS, 30 * cost), self.settings.checkpoint_seconds), cost)

    def _checkpoint(self, run: Run, place: Position) -> None:
        def record(session: Session, job: JobRow, blob_id: str) -> None:
            history.add_metrics(session, job, self._unsaved)
            history.add_checkpoint(session, job, blob_id, *place)
            job.progress = self._heartbeat.progress or job.progress

        self._write_blob(run.checkpoint(), record)
        self._unsaved = []

    def _publish(self, run: Run) -> None:
        result, model = run.outcome()

        def succeed(session: Session, job: JobRow, blob_id: str | None = None) -> None:
            job.progress = self._heartbeat.progress or job.progress
            final = history.metric(session, job.id, result) if isinstance(result, int) else result
            jobs.succeed(session, job, final, blob_id)

        return self._write(succeed) if model is None else self._write_blob(model, succeed)

    def _abandon(self, session: Session, job: JobRow) -> None:
        history.add_metrics(session, job, self._unsaved)
        jobs.release(session, job)

    def _fail(self, error: HypnicError) -> None:
        def record(session: Session, job: JobRow) -> None:
            if isinstance(error, Diverged):  # they show how it went wrong, and it is never resumed
                history.add_metrics(session, job, self._unsaved)
            jobs.fail(session, job, Failure(code=error.code, detail=str(error)))

        self._write(record)

    def _write(self, change: Callable[[Session, JobRow], None]) -> None:
        def transaction() -> None:
            with self.database.write() as session:
                change(session, jobs.claimed(session, self.claim))

        with_retries(transaction)

    def _write_blob(self, content: bytes, change: Callable[[Session, JobRow, str], None]) -> None:
        def transaction() -> None:
            with blobs.publishing(self.database, self.claim.owner_id, content) as (session, blob_id):
                change(session, jobs.claimed(session, self.claim), blob_id)

        with_retries(transaction)
