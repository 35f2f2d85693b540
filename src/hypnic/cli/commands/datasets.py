"""`hypnic datasets`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

import hypnic
from hypnic.cli import output
from hypnic.cli.commands.arguments import AsJson, LabelColumn, Labels, Limit, Reading, Yes, confirm, named
from hypnic.client.terminal import report_upload
from hypnic.errors import HypnicError

if TYPE_CHECKING:
    from hypnic.schemas.datasets import Dataset, DatasetDetails

app = typer.Typer(name="datasets", help="Uploaded data.")

DatasetId = Annotated[str, typer.Argument(metavar="DATASET", help="A data set's id.")]


@app.command("list")
def list_datasets(limit: Limit = None, as_json: AsJson = False) -> None:
    """Your data sets, newest first."""

    def row(dataset: "Dataset") -> dict[str, object]:
        sizes = {"rows": dataset.rows, "columns": dataset.columns, "classes": len(dataset.classes)}
        return {"id": dataset.id, **sizes, "created": dataset.created_at, "name": dataset.name}

    output.table(hypnic.Client().datasets.list(limit), row, as_json)


@app.command()
def view(id: DatasetId, as_json: AsJson = False) -> None:
    """All about one data set."""
    output.details(hypnic.Client().datasets.get(id), as_json)


@app.command()
def upload(
    file: Annotated[str, typer.Argument(metavar="FILE")],
    labels: Labels = None,
    label_column: LabelColumn = None,
    weights: Annotated[str | None, typer.Option(metavar="FILE", help="How much each row counts.")] = None,
    reading: Reading = None,
    as_json: AsJson = False,
) -> None:
    """Upload a file. Prints the data set's id."""
    output.made(_upload(hypnic.Client(), file, labels, label_column, reading, weights), as_json)


@app.command()
def delete(id: DatasetId, yes: Yes = False) -> None:
    """Delete a data set. Models trained on it stay."""
    datasets = hypnic.Client().datasets
    confirm(f"Delete {datasets.get(id).name!r} for good?", yes)
    datasets.delete(id)


@contextmanager
def stored(
    client: "hypnic.Client", data: str, labels: str | None, label_column: str | None, reading: list[str] | None
) -> Iterator[str]:
    """The id of a data set, or of a file once it is uploaded."""
    if re.fullmatch(r"dataset_[0-9a-f]{20,}", data):
        if labels or label_column or reading:
            raise typer.BadParameter("a data set has been read already, so give no --labels, --label-column or --read")
        yield data
        return
    id = _upload(client, data, labels, label_column, reading).id
    try:
        yield id
    except HypnicError as error:
        raise HypnicError(f"{error} The upload is kept: give {id} in place of the file.") from None


def _upload(
    client: "hypnic.Client",
    file: str,
    labels: str | None,
    label_column: str | None,
    reading: list[str] | None,
    weights: str | None = None,
) -> "DatasetDetails":
    from hypnic.schemas.datasets import ReadingOptions

    options: dict[str, Any] = defaultdict(list)
    for name, value in named(reading, ReadingOptions.model_fields):
        options[name].append(value)
    dataset = client.datasets.upload(file, labels, **{"label_column": label_column, "weights": weights, **options})
    report_upload(dataset)
    return dataset
