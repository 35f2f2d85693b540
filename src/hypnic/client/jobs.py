"""Submitting jobs, and following them."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from http import HTTPStatus
from typing import Any, Concatenate, NamedTuple, ParamSpec, Self

import httpx2
from pydantic import PrivateAttr

from hypnic.client.collection import Collection
from hypnic.client.connection import Connection
from hypnic.client.errors import JobFailed
from hypnic.client.ids import Ref, path_segment
from hypnic.client.models import resolve_model
from hypnic.client.replies import parse
from hypnic.client.terminal import show_progress
from hypnic.errors import HypnicError, InvalidRequest, Unavailable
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

LONGEST_OUTAGE_SECONDS = 600  # a job outlives a restart of its server, and so does waiting for it
POLL_TIMEOUT_SECONDS = 10
SHORTEST_POLL_SECONDS = 0.03
LONGEST_POLL_SECONDS = 0.5

Fields = ParamSpec("Fields")


class Event(NamedTuple):
    name: str
    data: Any


class Job(jobs.Job):
    """A job as it was when last fetched. The methods that return the job also bring it up to date."""

    _connection: Connection = PrivateAttr()

    @property
    def finished(self) -> bool:
        """Whether the job has ended. This holds for a newer server's statuses too, which `status.finished` cannot."""
        return self.finished_at is not None

    def wait(self, *, timeout: float | None = None, progress: bool = True) -> Self:
        """Wait for the job to end, and raise `JobFailed` unless it succeeds. A timeout or Ctrl-C leaves it running."""
        started = time.monotonic()
        last_answer = started
        with show_progress(self, enabled=progress) as update:
            while not self.finished:
                waited = time.monotonic() - started
                if timeout is not None and waited >= timeout:
                    raise TimeoutError(f"{self.id} is still {self.status} after {timeout:g} s.")
                time.sleep(self._poll_interval(waited))
                try:
                    self.refresh()
                except Unavailable:
                    if time.monotonic() - last_answer > LONGEST_OUTAGE_SECONDS:
                        raise
                    update(connected=False)
                else:
                    last_answer = time.monotonic()
                    update(connected=True)
        if self.status != Status.SUCCEEDED:
            raise JobFailed(self)
        return self

    def refresh(self) -> Self:
        """Fetch the job again."""
        return self._update(self._connection.send("GET", f"/jobs/{self.id}", timeout=POLL_TIMEOUT_SECONDS))

    def cancel(self) -> Self:
        """Stop the job for good."""
        return self._update(self._connection.send("POST", f"/jobs/{self.id}/cancel"))

    def pause(self) -> Self:
        """Have the job save its work and give up its worker."""
        return self._update(self._connection.send("POST", f"/jobs/{self.id}/pause"))

    def resume(self) -> Self:
        """Queue a paused or failed job again."""
        return self._update(self._connection.send("POST", f"/jobs/{self.id}/resume"))

    def snapshot(self, checkpoint: int | None = None, *, best: bool = False) -> StoredModel:
        """Make a model of a checkpoint, by default the latest."""
        query: dict[str, int] = {"best": best}
        if checkpoint is not None:
            query["checkpoint"] = checkpoint
        response = self._connection.send("POST", f"/jobs/{self.id}/snapshot", params=query)
        return parse(StoredModel, response.json())

    def metrics(self) -> Iterator[Metric]:
        """Yield each epoch's metrics, oldest first."""
        for fields in self._connection.paginate(f"/jobs/{self.id}/metrics"):
            yield parse(Metric, fields)

    def checkpoints(self) -> Iterator[Checkpoint]:
        """Yield the checkpoints that the job still has."""
        for fields in self._connection.paginate(f"/jobs/{self.id}/checkpoints"):
            yield parse(Checkpoint, fields)

    def events(self) -> Iterator[Event]:
        """Yield past events and then new ones, until the job ends. A broken connection loses and repeats none."""
        last_id = "0"
        while True:
            # A stream also closes when its server stops, so only one begun after the job's end is known to be whole.
            had_finished = self.refresh().finished
            headers = {"Last-Event-ID": last_id}
            response = self._connection.send("GET", f"/jobs/{self.id}/events", stream=True, headers=headers)
            with closing(response), suppress(httpx2.TransportError):
                for event in httpx2.EventSource(response):
                    last_id = event.id or last_id
                    if event.event != "progress":
                        yield Event(event.event, event.json())
                if had_finished:
                    return
            time.sleep(0.1)

    def _poll_interval(self, waited: float) -> float:
        """Return a short pause at first and near the end, and a long one between: each poll takes CPU from the job."""
        seconds_left = self.progress.seconds_left
        interval = waited / 6 if seconds_left is None else seconds_left / 3
        return min(max(interval, SHORTEST_POLL_SECONDS), LONGEST_POLL_SECONDS)

    def _update(self, response: httpx2.Response) -> Self:
        latest = parse(Job, response.json())
        vars(self).update(vars(latest))
        self.__pydantic_extra__ = latest.model_extra
        return self


def _submit_method(kind: Kind, request: Callable[Fields, JobRequest]) -> Callable[Concatenate["Jobs", Fields], Job]:
    """Return a method that submits one kind of job. A type checker takes its keywords from `request`."""

    def submit(self: "Jobs", /, *args: Fields.args, **fields: Fields.kwargs) -> Job:
        return self.submit(kind, *args, **fields)  # type: ignore[arg-type]

    return submit


class Jobs(Collection[Job]):
    _path = "/jobs"
    _schema = Job

    pretrain = _submit_method(Kind.PRETRAIN, PretrainRequest)
    wake_sleep = _submit_method(Kind.WAKE_SLEEP, WakeSleepRequest)
    finetune = _submit_method(Kind.FINETUNE, FinetuneRequest)
    evaluate = _submit_method(Kind.EVALUATE, EvaluateRequest)

    def submit(self, kind: str, /, *, idempotency_key: str | None = None, **fields: Any) -> Job:
        """Submit a job of any kind. However often the request has to be sent, it makes one job.

        Only the server checks the kind and the fields, so they may be newer than this client.
        """
        body = {name: getattr(value, "id", value) for name, value in fields.items()}
        if body.get("model"):
            body["model"] = resolve_model(self._connection, body["model"])
        headers = {"Idempotency-Key": idempotency_key or str(uuid.uuid4())}
        try:
            return self._call("POST", f"/{path_segment(kind)}", json=body, headers=headers, idempotent=True)
        except HypnicError as error:
            if error.status == HTTPStatus.METHOD_NOT_ALLOWED:  # the server took the kind for a job's id
                raise InvalidRequest(f"This server has no kind of job {kind!r}.") from None
            raise

    def pipeline(self, dataset: Ref, *, wake_sleep: bool | Mapping[str, Any] = True, **options: Any) -> Sequence[Job]:
        """Queue pretraining and, if there is more than one layer, wake-sleep after it. This does not wait.

        Both jobs take the options. `wake_sleep` may hold others for the second job, or be False to leave it out.
        """
        first = self.submit(Kind.PRETRAIN, dataset=dataset, **options)
        if wake_sleep is False or len(first.hidden) == 1:
            return [first]
        try:
            fields = self._wake_sleep_options(options)
            if wake_sleep is not True:
                fields.update(wake_sleep)
            fields.update(dataset=dataset, model=first.model, hidden=None, idempotency_key=f"after {first.id}")
            second = self.submit(Kind.WAKE_SLEEP, **fields)
        except BaseException:
            with suppress(HypnicError):
                first.cancel()  # or it would run on with no one knowing of it
            raise
        return [first, second]

    def option_names(self, kind: str) -> set[str]:
        """Ask the server which fields a kind of job takes."""
        return self._connection.request_fields(f"{self._path}/{kind}")

    def _wake_sleep_options(self, pretrain_options: dict[str, Any]) -> dict[str, Any]:
        """Return those of the pretraining's options that wake-sleep takes too."""
        names = set(WakeSleepRequest.model_fields)
        newer_options = pretrain_options.keys() - PretrainRequest.model_fields.keys() - {"idempotency_key"}
        if newer_options:
            names = self.option_names(Kind.WAKE_SLEEP)
        return {name: value for name, value in pretrain_options.items() if name in names}

    def _parse(self, fields: dict[str, Any]) -> Job:
        job = super()._parse(fields)
        job._connection = self._connection
        return job
