"""`hypnic jobs`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

import hypnic
from hypnic.cli import output
from hypnic.cli.commands.arguments import AsJson, JobId, Limit, Name, Yes, confirm, fields
from hypnic.client.terminal import state

if TYPE_CHECKING:
    from hypnic.schemas.jobs import Job, Metric

app = typer.Typer(name="jobs", help="Training and evaluation, past and present.")

JobIds = Annotated[list[str], typer.Argument(metavar="JOB...", help="One or more jobs' ids.")]


@app.command("list")
def list_jobs(limit: Limit = None, as_json: AsJson = False) -> None:
    """Your jobs, newest first."""
    output.table(hypnic.Client().jobs.list(limit), _row, as_json)


@app.command()
def view(id: JobId, as_json: AsJson = False) -> None:
    """All about one job."""
    output.details(hypnic.Client().jobs.get(id), as_json)


@app.command()
def submit(
    kind: Annotated[Literal["pretrain", "wake-sleep", "finetune", "evaluate"], typer.Argument()],
    request: Annotated[list[str], typer.Argument(metavar="NAME=VALUE...", help="Such as dataset=ID hidden=[200].")],
    as_json: AsJson = False,
) -> None:
    """Submit any job, as the API takes it. Prints its id."""
    from hypnic.client.jobs import REQUESTS

    job = hypnic.Client().jobs.submit(kind, **fields(request, REQUESTS[kind]))
    if as_json:
        output.details(job, as_json)
    else:
        print(job.id)


@app.command()
def watch(ids: JobIds, name: Name = None, as_json: AsJson = False) -> None:
    """Follow jobs to their end. Prints the last one's model."""
    from hypnic.cli.watching import watch

    client = hypnic.Client()
    watch(client, [client.jobs.get(id) for id in ids], name=name, as_json=as_json)


@app.command()
def metrics(id: JobId, as_json: AsJson = False) -> None:
    """A job's figures for each epoch. They are of its validation rows, if it has any."""

    def row(metric: "Metric") -> dict[str, object]:
        fit = {name.replace("_", " "): figure for name, figure in metric.validation or metric.training}
        return {"stage": metric.stage, "epoch": metric.epoch, **fit, "rows/s": round(metric.rows_per_second)}

    output.table(hypnic.Client().jobs.get(id).metrics(), row, as_json)


@app.command()
def cancel(ids: JobIds, as_json: AsJson = False) -> None:
    """Stop jobs for good."""
    client = hypnic.Client()
    output.table((client.jobs.get(id).cancel() for id in ids), _row, as_json)


@app.command()
def pause(ids: JobIds, as_json: AsJson = False) -> None:
    """Have jobs save their work and give up their workers."""
    client = hypnic.Client()
    output.table((client.jobs.get(id).pause() for id in ids), _row, as_json)


@app.command()
def resume(ids: JobIds, as_json: AsJson = False) -> None:
    """Queue paused or failed jobs again."""
    client = hypnic.Client()
    output.table((client.jobs.get(id).resume() for id in ids), _row, as_json)


@app.command()
def snapshot(
    id: JobId,
    checkpoint: Annotated[int | None, typer.Option(help="Its id.", show_default="the latest")] = None,
    best: Annotated[bool, typer.Option("--best", help="Take the best epoch until then.")] = False,
) -> None:
    """Make a model of a job's checkpoint. Prints its id."""
    print(hypnic.Client().jobs.get(id).snapshot(checkpoint, best=best).id)


@app.command()
def delete(id: JobId, yes: Yes = False) -> None:
    """Delete a finished job's record. Its model stays."""
    confirm("Delete the job, its metrics and its checkpoints for good?", yes)
    hypnic.Client().jobs.delete(id)


def _row(job: "Job") -> dict[str, object]:
    done = f"{job.progress.fraction:.0%}"
    what = {"id": job.id, "kind": job.kind, "hidden": job.hidden}
    return {**what, "status": job.status, "done": done, "created": job.created_at, "note": state(job)}
