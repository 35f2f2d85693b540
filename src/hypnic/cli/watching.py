"""Following submitted jobs to their end, or detaching from them."""

import shlex
import sys
from collections.abc import Sequence

import typer

from hypnic import Client
from hypnic.cli import output
from hypnic.cli.evaluation import print_evaluation
from hypnic.client.errors import JobFailed, Unreachable
from hypnic.client.jobs import Job
from hypnic.client.terminal import note
from hypnic.errors import HypnicError
from hypnic.schemas.jobs import Evaluation, Metric

INTERRUPTED = 130


def watch(client: Client, jobs: Sequence[Job], *, alias: str | None, as_json: bool, detach: bool = False) -> None:
    """Wait for the jobs, and print the last one's model or result. With `detach`, print the jobs' ids at once."""
    if detach:
        _explain_detaching(jobs, alias)
        output.print_table(jobs, lambda job: {"job": job.id, "kind": job.kind}, as_json)
        return

    try:
        for job in jobs:
            _wait(job)
    except KeyboardInterrupt:
        _explain_detaching(jobs, alias)
        raise typer.Exit(INTERRUPTED) from None
    except Unreachable as error:
        raise Unreachable(f"{error} Then `{_watch_command(jobs, alias)}`.") from None
    except JobFailed as error:
        raise HypnicError(f"{error} See `hypnic jobs view {error.job.id}`.") from None

    last = jobs[-1]
    if as_json:
        output.print_details(last, as_json)
    elif last.model:
        print(last.model)
    elif isinstance(last.result, Evaluation):
        print_evaluation(last.result)
    elif last.result:
        output.print_details(last.result, as_json)

    if last.model:
        if alias:
            client.aliases.set(alias, last.model)
        note(f"Try `hypnic sample {alias or last.model}`, or open {client.url}/#/models/{last.model}")


def _wait(job: Job) -> None:
    if not sys.stderr.isatty():  # a terminal gets a progress bar
        note(f"Waiting for {job.id} ({job.kind}).")
    job.wait()
    if isinstance(job.result, Metric):
        note(_summary(job, job.result))


def _summary(job: Job, metric: Metric) -> str:
    fit = metric.validation or metric.training
    figures = []
    if fit.label_error is not None:
        figures.append(f"label error {fit.label_error:.2%}")
    if fit.reconstruction_error is not None:
        figures.append(f"reconstruction error {fit.reconstruction_error:.3g}")
    if fit.description_length is not None:
        figures.append(f"description length {fit.description_length:.4g} nats")
    if not figures:
        return f"Finished {job.kind}."
    rows = "validation" if metric.validation else "training"
    return f"Finished {job.kind}. On the {rows} rows: {', '.join(figures)}."


def _explain_detaching(jobs: Sequence[Job], alias: str | None) -> None:
    """Print the commands that watch and cancel the unfinished jobs."""
    unfinished = [job.id for job in jobs if not job.finished]
    if not unfinished:
        return
    paused = [job.id for job in jobs if job.status == "paused"]
    if paused:
        note(f"Detached. To go on: hypnic jobs resume {' '.join(paused)}")
    else:
        note("Detached. The work goes on.")
    purpose = "To watch it, and name its model" if alias else "To watch it"
    note(f"  {purpose}: {_watch_command(jobs, alias)}")
    note(f"  To stop it: hypnic jobs cancel {' '.join(reversed(unfinished))}")


def _watch_command(jobs: Sequence[Job], alias: str | None) -> str:
    command = ["hypnic", "jobs", "watch", *(job.id for job in jobs)]
    if alias:
        command += ["--name", alias]
    return shlex.join(command)
