"""The commands that take a file to a trained or measured model."""

from typing import Annotated

import typer

import hypnic
from hypnic.cli.commands.arguments import (
    AsJson,
    LabelColumn,
    Labels,
    ModelId,
    Name,
    Options,
    Reading,
    Seed,
    fields,
)
from hypnic.cli.commands.datasets import stored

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
    name: Name = None,
    seed: Seed = None,
    options: Options = None,
    reading: Reading = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """From a file to a model: upload, pretrain and wake-sleep. Prints the model's id.

    Ctrl-C only stops the watching: the jobs go on.
    """
    from hypnic.cli.watching import watch
    from hypnic.schemas.jobs import PretrainRequest

    options = [*(options or []), *([] if hidden is None else [f"hidden={hidden}"])]
    request = fields(options, PretrainRequest, dataset=data, epochs=epochs, seed=seed)
    client = hypnic.Client()
    with stored(client, data, labels, label_column, reading) as request["dataset"]:
        jobs = client.jobs.pipeline(wake_sleep=wake_sleep, **request)
    watch(client, jobs, name=name, as_json=as_json, detach=detach)


@app.command()
def finetune(
    model: ModelId,
    data: Data,
    labels: Labels = None,
    label_column: LabelColumn = None,
    epochs: Epochs = None,
    name: Name = None,
    seed: Seed = None,
    options: Options = None,
    reading: Reading = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Give a model a classifier, trained by backpropagation. Prints the new model's id."""
    from hypnic.cli.watching import watch
    from hypnic.schemas.jobs import FinetuneRequest

    request = fields(options, FinetuneRequest, dataset=data, model=model, epochs=epochs, seed=seed)
    client = hypnic.Client()
    with stored(client, data, labels, label_column, reading) as request["dataset"]:
        jobs = [client.jobs.finetune(**request)]
    watch(client, jobs, name=name, as_json=as_json, detach=detach)


@app.command()
def evaluate(
    model: ModelId,
    data: Data,
    labels: Labels = None,
    label_column: LabelColumn = None,
    seed: Seed = None,
    options: Options = None,
    reading: Reading = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Measure a model's likelihood and error rate on a file."""
    from hypnic.cli.watching import watch
    from hypnic.schemas.jobs import EvaluateRequest

    request = fields(options, EvaluateRequest, dataset=data, model=model, seed=seed)
    client = hypnic.Client()
    with stored(client, data, labels, label_column, reading) as request["dataset"]:
        jobs = [client.jobs.evaluate(**request)]
    watch(client, jobs, name=None, as_json=as_json, detach=detach)
