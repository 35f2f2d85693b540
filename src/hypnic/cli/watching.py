"""Following submitted jobs to their end, or letting go of them."""

import shlex
import sys
from collections.abc import Sequence

import typer

from hypnic import Client
from hypnic.cli import output
from hypnic.client.errors import JobFailed, Unreachable
from hypnic.client.jobs import Job
from hypnic.client.terminal import note
from hypnic.errors import HypnicError
from hypnic.schemas.jobs import Evaluation, Metric

INTERRUPTED = 130


def watch(client: Client, jobs: Sequence[Job], *, name: str | None, as_json: bool, detach: bool = False) -> None:
    """Prints what the last job makes: its model's id, or its evaluation. If `detach`, the jobs' ids instead."""
    last = jobs[-1]
    if detach:
        _explain_leaving(jobs, name)
        output.table(jobs, lambda job: {"job": job.id, "kind": job.kind}, as_json)
        return
    try:
        for job in jobs:
            if not sys.stderr.isatty():
                note(f"Waiting for {job.id} ({job.kind}).")
            if isinstance(result := job.wait().result, Metric):
                note(_summary(job, result))
    except KeyboardInterrupt:
        _explain_leaving(jobs, name)
        raise typer.Exit(INTERRUPTED) from None
    except Unreachable as error:
        raise Unreachable(f"{error} Then `{_reattach(jobs, name)}`.") from None
    except JobFailed as error:
        raise HypnicError(f"{error} See `hypnic jobs view {error.job.id}`.") from None

    if as_json:
        output.details(last, as_json)
    elif isinstance(last.result, Evaluation):
        output.details(last.result, as_json)
    else:
        print(last.model)
    if name and last.model:
        client.aliases.set(name, last.model)
    if last.model:
        note(f"Try `hypnic sample {name or last.model}`, or open {client.url}/#/models/{last.model}")


def _summary(job: Job, metric: Metric) -> str:
    fit, rows = (metric.validation, "validation") if metric.validation else (metric.training, "training")
    figures = {
        "label error {:.2%}": fit.label_error,
        "reconstruction error {:.3g}": fit.reconstruction_error,
        "description length {:.4g} nats": fit.description_length,
    }
    said = ", ".join(words.format(figure) for words, figure in figures.items() if figure is not None)
    return f"Finished {job.kind}" + (f". On the {rows} rows: {said}." if said else ".")


def _explain_leaving(jobs: Sequence[Job], name: str | None) -> None:
    if left := [job.id for job in jobs if not job.status.finished]:
        paused = [job.id for job in jobs if job.status == "paused"]
        note(f"Detached. To go on: hypnic jobs resume {' '.join(paused)}" if paused else "Detached. The work goes on.")
        note(f"  {'To watch it, and name its model' if name else 'To watch it'}: {_reattach(jobs, name)}")
        note(f"  To stop it: hypnic jobs cancel {' '.join(reversed(left))}")


def _reattach(jobs: Sequence[Job], name: str | None) -> str:
    return shlex.join(["hypnic", "jobs", "watch", *(job.id for job in jobs), *(["--name", name] if name else [])])
