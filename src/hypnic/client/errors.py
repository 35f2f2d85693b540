"""The errors that only a client meets, and the exception for each of the server's."""

import warnings
from collections.abc import Iterator

import httpx2
from pydantic import ValidationError

from hypnic.client.terminal import describe_unknown_cells
from hypnic.errors import HypnicError, Unavailable
from hypnic.schemas.base import Problem
from hypnic.schemas.jobs import Job, Status

OUTAGE_STATUSES = (502, 503, 504)


class Unreachable(Unavailable):
    """No server answered."""


class JobFailed(HypnicError):
    """A job that was waited for has ended without success."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        if self.job.error:
            return f"{self.job.id} failed: {self.job.error.detail}"
        if self.job.status == Status.CANCELLED:
            return f"{self.job.id} was cancelled."
        return f"{self.job.id} ended as {self.job.status}."


class UnknownCellsWarning(UserWarning):
    """Some cells held values that the model does not know, such as new categories, so it could not use them."""

    @classmethod
    def give(cls, count: int) -> None:
        """Warn, if there were any such cells."""
        if count:
            warnings.warn(describe_unknown_cells(count), cls, stacklevel=4)


def error_from(response: httpx2.Response) -> HypnicError:
    """Return the exception for an error response: the class that the server raised, if this client has it."""
    is_outage = response.status_code in OUTAGE_STATUSES
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:  # such as a proxy's own page
        host = response.url.netloc.decode()
        answer = f"{response.status_code} {response.reason_phrase}"
        message = f"{host} answered {answer}, and not as Hypnic does. Check the address."
        return Unreachable(message) if is_outage else HypnicError(message)

    for error_class in _with_subclasses(HypnicError):
        if error_class.code == problem.code:
            return error_class(problem.detail)

    error = Unavailable(problem.detail) if is_outage else HypnicError(problem.detail)
    vars(error).update(code=problem.code, status=problem.status)  # the code is newer than this client
    return error


def _with_subclasses(error_class: type[HypnicError]) -> Iterator[type[HypnicError]]:
    yield error_class
    for subclass in error_class.__subclasses__():
        yield from _with_subclasses(subclass)
