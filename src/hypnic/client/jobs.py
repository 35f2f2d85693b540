"""Submitting jobs, and following them."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, Concatenate, NamedTuple, ParamSpec, Self

import httpx2
from pydantic import PrivateAttr

from hypnic.client.collection import Collection
from hypnic.client.connection import Connection, Ref, json_body, segment
from hypnic.client.errors import JobFailed
from hypnic.client.models import model_id
from hypnic.client.terminal import progress_bar
from hypnic.errors import HypnicError, Unavailable
from hypnic.schemas import jobs
from hypnic.schemas.jobs import (
    Checkpoint,
    EvaluateRequest,
    FinetuneRequest,
    JobRequest,
    Kind,
    Metric,
    PretrainRequest,
    Status,
    WakeSleepRequest,
)
from hypnic.schemas.models import StoredModel

PATIENCE_SECONDS = 600  # a job outlives a restart of its server, and so does waiting for it
POLL_TIMEOUT_SECONDS = 10

REQUESTS: dict[str, type[JobRequest]] = {
    Kind.PRETRAIN: PretrainRequest,
    Kind.WAKE_SLEEP: WakeSleepRequest,
    Kind.FINETUNE: FinetuneRequest,
    Kind.EVALUATE: EvaluateRequest,
}

Fields = ParamSpec("Fields")


class Event(NamedTuple):
    name: str
    data: Any


class Job(jobs.Job):
    """A job as it was when last asked for. The methods that return it bring it up to date."""

    _connection: Connection = PrivateAttr()

    def wait(self, *, timeout: float | None = None, progress: bool = True) -> Self:
        """Until it has succeeded; else raises `JobFailed`. A timeout or Ctrl-C leaves it running."""
        started = heard = time.monotonic()
        with progress_bar(self, wanted=progress) as show:
            while not self.status.finished:
                waited = time.monotonic() - started
                if timeout is not None and waited >= timeout:
                    raise TimeoutError(f"{self.id} is still {self.status} after {timeout:g} s.")
                # Often at first and near the end; seldom between, since each look takes CPU from the job.
                left = self.progress.seconds_left
                time.sleep(min(max(waited / 6 if left is None else left / 3, 0.03), 0.5))
                try:
                    self.refresh()
                    heard = time.monotonic()
                    show(True)
                except Unavailable:
                    if time.monotonic() - heard > PATIENCE_SECONDS:
                        raise
                    show(False)
        if self.status != Status.SUCCEEDED:
            raise JobFailed(self)
        return self

    def refresh(self) -> Self:
        return self._update(self._connection.send("GET", f"/jobs/{self.id}", timeout=POLL_TIMEOUT_SECONDS))

    def cancel(self) -> Self:
        return self._update(self._connection.send("POST", f"/jobs/{self.id}/cancel"))

    def pause(self) -> Self:
        return self._update(self._connection.send("POST", f"/jobs/{self.id}/pause"))

    def resume(self) -> Self:
        return self._update(self._connection.send("POST", f"/jobs/{self.id}/resume"))

    def snapshot(self, checkpoint: int | None = None, *, best: bool = False) -> StoredModel:
        """Make a model of a checkpoint, by default the latest."""
        query = {"best": best} | ({} if checkpoint is None else {"checkpoint": checkpoint})
        return StoredModel(**self._connection.send("POST", f"/jobs/{self.id}/snapshot", params=query).json())

    def metrics(self) -> Iterator[Metric]:
        """One for each epoch, oldest first."""
        return map(Metric.model_validate, self._connection.pages(f"/jobs/{self.id}/metrics"))

    def checkpoints(self) -> Iterator[Checkpoint]:
        return map(Checkpoint.model_validate, self._connection.pages(f"/jobs/{self.id}/checkpoints"))

    def events(self) -> Iterator[Event]:
        """All that has happened and then all that happens, until the job ends. None is lost or repeated by a break."""
        last = "0"
        while True:
            # A stream also closes when its server stops, so only one begun after the job's end is known to be whole.
            finished = self.refresh().status.finished
            headers = {"Last-Event-ID": last}
            response = self._connection.send("GET", f"/jobs/{self.id}/events", stream=True, headers=headers)
            with closing(response), suppress(httpx2.TransportError):
                for event in httpx2.EventSource(response):
                    last = event.id or last
                    if event.event != "progress":
                        yield Event(event.event, event.json())
                if finished:
                    return
            time.sleep(0.1)

    def _update(self, response: httpx2.Response) -> Self:
        vars(self).update(jobs.Job.model_validate_json(response.content))
        return self


def _submitter(kind: Kind, request: Callable[Fields, JobRequest]) -> Callable[Concatenate["Jobs", Fields], Job]:
    """A method whose keywords, to a type checker, are the request's fields."""

    def submit(self: "Jobs", /, *none: Fields.args, **fields: Fields.kwargs) -> Job:
        return self.submit(kind, *none, **fields)  # type: ignore[arg-type]

    return submit


class Jobs(Collection[Job]):
    _path, _item = "/jobs", Job

    pretrain = _submitter(Kind.PRETRAIN, PretrainRequest)
    wake_sleep = _submitter(Kind.WAKE_SLEEP, WakeSleepRequest)
    finetune = _submitter(Kind.FINETUNE, FinetuneRequest)
    evaluate = _submitter(Kind.EVALUATE, EvaluateRequest)

    def submit(self, kind: str, /, *, idempotency_key: str | None = None, **fields: Any) -> Job:
        """However often the request has to be sent, it makes one job. A data set, model or job stands for its id."""
        fields = {name: getattr(value, "id", value) for name, value in fields.items()}
        if fields.get("model"):
            fields["model"] = model_id(self._connection, fields["model"])
        body = json_body(fields, {"Idempotency-Key": idempotency_key or str(uuid.uuid4())})
        return self._call("POST", f"/{segment(kind)}", repeatable=True, **body)

    def pipeline(self, dataset: Ref, *, wake_sleep: bool | Mapping[str, Any] = True, **options: Any) -> Sequence[Job]:
        """Pretraining and then, for more than one layer, wake-sleep. Both are queued at once, so no one need wait.

        Both take the options. `wake_sleep` may hold others for the second job, or be False.
        """
        first = self.submit(Kind.PRETRAIN, dataset=dataset, **options)
        if wake_sleep is False or len(first.hidden) == 1:
            return [first]
        shared = {name: value for name, value in options.items() if name in WakeSleepRequest.model_fields}
        own = {} if wake_sleep is True else wake_sleep
        fixed = {"dataset": dataset, "hidden": None, "model": first.model, "idempotency_key": f"after {first.id}"}
        try:
            return [first, self.submit(Kind.WAKE_SLEEP, **{**shared, **own, **fixed})]
        except BaseException:
            with suppress(HypnicError):
                first.cancel()  # or it would run on with no one knowing of it
            raise

    def _read(self, fields: Any) -> Job:
        job = super()._read(fields)
        job._connection = self._connection
        return job
