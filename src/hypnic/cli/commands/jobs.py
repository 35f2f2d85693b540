"""`hypnic jobs`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

import hypnic
from hypnic.cli import output
from hypnic.cli.commands.arguments import AliasOption, AsJson, JobId, Limit, Yes, confirm, parse_fields
from hypnic.client.terminal import status_detail
from hypnic.errors import Conflict

if TYPE_CHECKING:
    from hypnic.client.jobs import Job
    from hypnic.schemas.jobs import Metric

app = typer.Typer(name="jobs", help="Training and evaluation, past and present.")

JobIds = Annotated[list[str], typer.Argument(metavar="JOB...", help="One or more jobs' ids.")]


@app.command("list")
def list_jobs(limit: Limit = None, as_json: AsJson = False) -> None:
    """List your jobs, newest first."""
    output.print_table(hypnic.Client().jobs.list(limit), _row, as_json)


@app.command()
def view(id: JobId, as_json: AsJson = False) -> None:
    """Show one job."""
    output.print_details(hypnic.Client().jobs.get(id), as_json)


@app.command()
def submit(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="Such as pretrain, wake-sleep, finetune or evaluate.")],
    request: Annotated[list[str], typer.Argument(metavar="NAME=VALUE...", help="Such as dataset=ID hidden=200.")],
    as_json: AsJson = False,
) -> None:
    """Submit any job, as the API takes it. Prints its id."""
    fields = parse_fields(request)
    output.print_id(hypnic.Client().jobs.submit(kind, **fields), as_json)


@app.command()
def watch(ids: JobIds, alias: AliasOption = None, as_json: AsJson = False) -> None:
    """Follow jobs to their end. Prints the last one's model."""
    from hypnic.cli.watching import watch

    client = hypnic.Client()
    jobs = [client.jobs.get(id) for id in ids]
    watch(client, jobs, alias=alias, as_json=as_json)


@app.command()
def metrics(id: JobId, as_json: AsJson = False) -> None:
    """List a job's metrics for each epoch. They are of its validation rows, if it has any."""

    def row(metric: "Metric") -> dict[str, object]:
        fit = metric.validation or metric.training
        figures = {name.replace("_", " "): figure for name, figure in fit}
        return {"stage": metric.stage, "epoch": metric.epoch, **figures, "rows/s": round(metric.rows_per_second)}

    output.print_table(hypnic.Client().jobs.get(id).metrics(), row, as_json)


@app.command()
def cancel(ids: JobIds, as_json: AsJson = False) -> None:
    """Stop jobs for good."""
    _change(ids, lambda job: job.cancel(), as_json)


@app.command()
def pause(ids: JobIds, as_json: AsJson = False) -> None:
    """Have jobs save their work and give up their workers."""
    _change(ids, lambda job: job.pause(), as_json)


@app.command()
def resume(ids: JobIds, as_json: AsJson = False) -> None:
    """Queue paused or failed jobs again."""
    _change(ids, lambda job: job.resume(), as_json)


@app.command()
def snapshot(
    id: JobId,
    checkpoint: Annotated[int | None, typer.Option(help="Its id.", show_default="the latest")] = None,
    best: Annotated[bool, typer.Option("--best", help="Take the best epoch until then.")] = False,
) -> None:
    """Make a model of a job's checkpoint. Prints its id."""
    job = hypnic.Client().jobs.get(id)
    print(job.snapshot(checkpoint, best=best).id)


@app.command()
def delete(id: JobId, yes: Yes = False) -> None:
    """Delete a finished job's record. Its model stays."""
    confirm(f"Delete {id!r}, its metrics and its checkpoints for good?", yes)
    hypnic.Client().jobs.delete(id)


def _change(ids: list[str], change: Callable[["Job"], "Job"], as_json: bool) -> None:
    """Change several jobs. A wrong id changes none of them, and a job that cannot be changed holds up no other."""
    client = hypnic.Client()
    jobs = [client.jobs.get(id) for id in ids]
    conflicts = []
    for job in jobs:
        try:
            change(job)
        except Conflict as error:
            conflicts.append(f"{job.id}: {error}")
    if conflicts:
        raise Conflict(" ".join(conflicts))
    output.print_table(jobs, _row, as_json)


def _row(job: "Job") -> dict[str, object]:
    return {
        "id": job.id,
        "kind": job.kind,
        "hidden": job.hidden,
        "status": job.status,
        "done": f"{job.progress.fraction:.0%}",
        "created": job.created_at,
        "note": status_detail(job),
    }
