"""`hypnic train`, `finetune` and `evaluate`: each takes a file, submits jobs on it, and watches them."""

from functools import partial
from typing import Annotated, Any

import typer

import hypnic
from hypnic.cli.commands.arguments import (
    AliasOption,
    AsJson,
    JobOptions,
    LabelColumn,
    Labels,
    ModelId,
    ReadOptions,
    Seed,
    check_names,
    parse_fields,
)
from hypnic.cli.commands.datasets import as_dataset

app = typer.Typer()

Data = Annotated[str, typer.Argument(metavar="FILE", help="A file of rows, or the id of a data set.")]
Epochs = Annotated[int | None, typer.Option(help="Passes in each stage.", show_default="to suit the data")]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Submit, and do not wait.")]


@app.command()
def train(
    data: Data,
    labels: Labels = None,
    label_column: LabelColumn = None,
    hidden: Annotated[
        str | None,
        typer.Option(metavar="SIZES", help="Such as 500,500,2000. One makes an RBM.", show_default="to suit the data"),
    ] = None,
    epochs: Epochs = None,
    wake_sleep: Annotated[bool, typer.Option(help="Whether wake-sleep follows the pretraining of a DBN.")] = True,
    alias: AliasOption = None,
    seed: Seed = None,
    options: JobOptions = None,
    read_options: ReadOptions = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """From a file to a model: upload, pretrain and wake-sleep. Prints the model's id.

    Ctrl-C only stops the watching: the jobs go on.
    """
    from hypnic.cli.watching import watch
    from hypnic.schemas.jobs import PretrainRequest

    if hidden is not None:
        options = [*(options or []), f"hidden={hidden}"]
    request = _request(options, dataset=data, epochs=epochs, seed=seed)
    client = hypnic.Client()
    check_names(request, PretrainRequest, partial(client.jobs.option_names, PretrainRequest.kind))
    with as_dataset(client, data, labels, label_column, read_options) as dataset:
        request["dataset"] = dataset
        jobs = client.jobs.pipeline(wake_sleep=wake_sleep, **request)
    watch(client, jobs, alias=alias, as_json=as_json, detach=detach)


@app.command()
def finetune(
    model: ModelId,
    data: Data,
    labels: Labels = None,
    label_column: LabelColumn = None,
    epochs: Epochs = None,
    alias: AliasOption = None,
    seed: Seed = None,
    options: JobOptions = None,
    read_options: ReadOptions = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Give a model a classifier, trained by backpropagation. Prints the new model's id."""
    from hypnic.cli.watching import watch
    from hypnic.schemas.jobs import FinetuneRequest

    request = _request(options, dataset=data, model=model, epochs=epochs, seed=seed)
    client = hypnic.Client()
    check_names(request, FinetuneRequest, partial(client.jobs.option_names, FinetuneRequest.kind))
    with as_dataset(client, data, labels, label_column, read_options) as dataset:
        request["dataset"] = dataset
        job = client.jobs.finetune(**request)
    watch(client, [job], alias=alias, as_json=as_json, detach=detach)


@app.command()
def evaluate(
    model: ModelId,
    data: Data,
    labels: Labels = None,
    label_column: LabelColumn = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="For trees to learn from a table's samples.", show_default="the label"),
    ] = None,
    seed: Seed = None,
    options: JobOptions = None,
    read_options: ReadOptions = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Measure a model's likelihood, labels and samples on a file."""
    from hypnic.cli.watching import watch
    from hypnic.schemas.jobs import EvaluateRequest

    request = _request(options, dataset=data, model=model, target=target, seed=seed)
    client = hypnic.Client()
    check_names(request, EvaluateRequest, partial(client.jobs.option_names, EvaluateRequest.kind))
    with as_dataset(client, data, labels, label_column, read_options) as dataset:
        request["dataset"] = dataset
        job = client.jobs.evaluate(**request)
    watch(client, [job], alias=None, as_json=as_json, detach=detach)


def _request(options: list[str] | None, **arguments: Any) -> dict[str, Any]:
    """Return a job's fields: those from `--set`, and the command's own arguments that were given."""
    request = parse_fields(options)
    for name, value in arguments.items():
        if value is None:
            continue
        if name in request:
            raise typer.BadParameter(f"{name} is given twice", param_hint="--set")
        request[name] = value
    return request
