"""Messages and progress bars, for a terminal or a notebook. They all go to standard error."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from typing import TYPE_CHECKING, Protocol, Self

if TYPE_CHECKING:  # `hypnic --help` loads this module, and must not load pydantic
    from rich.progress import Progress

    from hypnic.schemas.datasets import DatasetDetails
    from hypnic.schemas.jobs import Job


class UpdateProgress(Protocol):
    def __call__(self, *, connected: bool) -> None:
        """Show the job as it is now, and whether its server answers."""


def printable(text: object) -> str:
    """Return text with its control characters escaped, so that it cannot steer a terminal or break a line."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in str(text))


def is_interactive() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def note(text: str) -> None:
    """Print one line for the user."""
    print(printable(text), file=sys.stderr, flush=True)


def report_upload(dataset: "DatasetDetails") -> None:
    """Print what the server made of a file, while there is still time to stop the training."""
    counts: Counter[str] = Counter()
    for columns in dataset.kinds:
        counts[columns.kind] += columns.count
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    labels = f"{len(dataset.classes):,} classes" if dataset.classes else "no labels"
    note(f"Uploaded {dataset.id}: {dataset.rows:,} rows, {labels}. Columns: {kinds}.")

    if dataset.reading:
        for left_out in dataset.reading.left_out:
            note(f"  Left out column {left_out.column!r}: {left_out.reason}")
        for line in dataset.reading.notes:
            note(f"  {line}")


def describe_unknown_cells(count: int) -> str:
    return f"Cells with a value that the model does not know, and so could not use: {count:,}."


def status_detail(job: "Job") -> str:
    """Return what there is to add to a job's status: why it waits or failed, or how far it has come."""
    cause = job.waiting or job.error
    if cause:
        return cause.detail
    if job.stop:
        return f"about to {job.stop}"
    if job.status == "paused":
        return f"paused until `hypnic jobs resume {job.id}`"
    if job.status != "running":
        return ""

    parts = [job.progress.stage or "starting"]
    if job.progress.epoch:
        parts.append(f"epoch {job.progress.epoch}")
    if job.progress.seconds_left is not None:
        parts.append(f"{timedelta(seconds=round(job.progress.seconds_left))} left")
    return ", ".join(parts)


def show_progress(job: "Job", *, enabled: bool) -> AbstractContextManager[UpdateProgress]:
    """Show a progress bar to a person. A log gets only a line when the server goes away or comes back."""
    if not enabled:
        return nullcontext(lambda connected: None)
    if is_interactive():
        return _progress_bar(job)
    return _outage_log()


class CallProgress:
    """A progress bar for a call on a model. It appears only to a person, and only if the call has several parts."""

    def __init__(self, call: str, *, enabled: bool) -> None:
        self._call = call
        self._enabled = enabled
        self._display: Progress | None = None

    def update(self, fraction: float, rows: int) -> None:
        if self._display is None:
            if fraction >= 1 or not self._enabled or not is_interactive():
                return
            self._display = _new_display()
            self._bar = self._display.add_task("", total=1, kind=self._call)
            self._display.start()
        self._display.update(self._bar, completed=fraction, description=f"{rows:,} rows")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._display is not None:
            self._display.stop()


def _new_display() -> "Progress":
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    return progress.Progress(
        progress.TextColumn("{task.fields[kind]:10}", markup=False),
        progress.BarColumn(16),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False)),
        console=Console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=False,
    )


@contextmanager
def _progress_bar(job: "Job") -> Iterator[UpdateProgress]:
    display = _new_display()
    bar = display.add_task("", total=1, kind=printable(job.kind))

    def update(*, connected: bool) -> None:
        fraction = 1 if job.status == "succeeded" else job.progress.fraction
        description = printable(status_detail(job) or job.status) if connected else "reconnecting"
        display.update(bar, completed=fraction, description=description)

    with display:
        update(connected=True)
        yield update


@contextmanager
def _outage_log() -> Iterator[UpdateProgress]:
    was_connected = True

    def update(*, connected: bool) -> None:
        nonlocal was_connected
        if connected != was_connected:
            note("The server answers again." if connected else "The server does not answer. Waiting for it.")
        was_connected = connected

    yield update
