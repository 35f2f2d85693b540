"""What a person sees in a terminal or a notebook."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `hypnic --help` loads this module
    from hypnic.schemas.datasets import DatasetDetails
    from hypnic.schemas.jobs import Job


def printable(text: object) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal or break a line."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def watched() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def report_upload(dataset: "DatasetDetails") -> None:
    """With whatever the server decided for itself, while there is still time to stop."""
    kinds = Counter(run.kind for run in dataset.each_kind())
    columns = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    labels = f"{len(dataset.classes):,} classes" if dataset.classes else "no labels"
    note(f"Uploaded {dataset.id}: {dataset.rows:,} rows, {labels}. Columns: {columns}.")
    if reading := dataset.reading:
        for line in [*(f"Left out column {each.column!r}: {each.reason}" for each in reading.left_out), *reading.notes]:
            note(f"  {line}")


def state(job: "Job") -> str:
    """What there is to add to the job's status: why it waits or failed, or how far it is."""
    if cause := job.waiting or job.error:
        return cause.detail
    if job.stop:
        return f"about to {job.stop}"
    if job.status == "paused":
        return f"paused until `hypnic jobs resume {job.id}`"
    if job.status != "running":
        return ""
    now = job.progress
    parts = [
        now.stage or "starting",
        now.epoch and f"epoch {now.epoch}",
        now.seconds_left is not None and f"{timedelta(seconds=round(now.seconds_left))} left",
    ]
    return ", ".join(part for part in parts if isinstance(part, str))


@contextmanager
def progress_bar(job: "Job", *, wanted: bool) -> Iterator[Callable[[bool], None]]:
    """Call the result when the job has changed, with whether the server answers."""
    if not (wanted and watched()):
        yield _outage_lines() if wanted else lambda connected: None
        return

    from rich import progress
    from rich.console import Console
    from rich.table import Column

    text = progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False))
    columns = f"{job.kind:10}", progress.BarColumn(16), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        *columns, text, console=Console(stderr=True), refresh_per_second=4, redirect_stdout=False
    ) as bars:
        bar = bars.add_task("", total=1)

        def show(connected: bool) -> None:
            done = 1 if job.status == "succeeded" else job.progress.fraction
            words = printable(state(job) or job.status) if connected else "reconnecting"
            bars.update(bar, completed=done, description=words)

        show(True)
        yield show


def _outage_lines() -> Callable[[bool], None]:
    """For a log, which has no bar."""
    answered = True

    def show(connected: bool) -> None:
        nonlocal answered
        if connected != answered:
            note("The server answers again." if connected else "The server does not answer. Waiting for it.")
        answered = connected

    return show
