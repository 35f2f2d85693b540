"""A thin client for the HTTP API, as the demo and the benchmarks use it. It loads no torch."""

import json
from collections.abc import Iterator
from typing import Any

import httpx2

from hypnic.errors import HypnicError
from hypnic.schemas.jobs import Job, Progress


class Refused(HypnicError):
    """The server answered with a problem document."""


class Client:
    def __init__(self, url: str, key: str) -> None:
        # No proxy from the environment: the key goes to this address and nowhere else.
        headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx2.Client(base_url=f"{url}/v1", headers=headers, timeout=300, trust_env=False)

    def get(self, path: str, **query: Any) -> Any:
        return _checked(self.http.get(path, params=query)).json()

    def post(self, path: str, **body: Any) -> Any:
        return _checked(self.http.post(path, json=body)).json()

    def upload(self, file: bytes, labels: bytes | None = None) -> str:
        files = {"file": file} | ({"labels": labels} if labels else {})
        return str(_checked(self.http.post("/datasets", files=files)).json()["id"])

    def import_model(self, file: bytes) -> str:
        return str(_checked(self.http.post("/models", files={"file": file})).json()["id"])

    def submit(self, kind: str, **request: Any) -> Job:
        return Job.model_validate(self.post(f"/jobs/{kind}", **request))

    def watch(self, job: Job) -> Iterator[Progress]:
        """The job's progress, until it finishes."""
        with self.http.sse(f"/jobs/{job.id}/events") as events:
            yield from (Progress(**json.loads(event.data)) for event in events if event.event == "progress")

    def wait(self, job: Job) -> Job:
        """The job, once it has succeeded."""
        for _ in self.watch(job):
            pass
        job = Job.model_validate(self.get(f"/jobs/{job.id}"))
        if job.result is None:
            raise Refused(job.error.detail if job.error else f"The job is {job.status}.")
        return job


def _checked(response: httpx2.Response) -> httpx2.Response:
    if response.is_error:
        raise Refused(response.json()["detail"])
    return response
