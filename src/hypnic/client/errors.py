"""A server's refusal as the exception that it raised there, and the failures that only a client meets."""

from collections.abc import Iterator

import httpx2
from pydantic import ValidationError

from hypnic.errors import HypnicError, Unavailable
from hypnic.schemas.base import Problem
from hypnic.schemas.jobs import Job

OUTAGE = 502, 503, 504


class Unreachable(Unavailable):
    """No server answered."""


class JobFailed(HypnicError):
    """A job that was waited for has failed, or was cancelled."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        return f"{self.job.id} " + (f"failed: {self.job.error.detail}" if self.job.error else "was cancelled.")


def refusal(response: httpx2.Response) -> HypnicError:
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        kind = Unreachable if response.status_code in OUTAGE else HypnicError  # a proxy's own page
        answer = f"{response.status_code} {response.reason_phrase}"
        return kind(f"{response.url.netloc.decode()} answered {answer}, and not as Hypnic does. Check the address.")
    return next((kind for kind in _family(HypnicError) if kind.code == problem.code), HypnicError)(problem.detail)


def _family(kind: type[HypnicError]) -> Iterator[type[HypnicError]]:
    yield kind
    for child in kind.__subclasses__():
        yield from _family(child)
