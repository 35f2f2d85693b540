"""`hypnic datasets`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

import hypnic
from hypnic.cli import output
from hypnic.cli.commands.arguments import (
    AsJson,
    LabelColumn,
    Labels,
    Limit,
    ReadOptions,
    Yes,
    check_names,
    confirm,
    split_pairs,
)
from hypnic.client.terminal import report_upload
from hypnic.errors import HypnicError

if TYPE_CHECKING:
    from hypnic.schemas.datasets import Dataset, DatasetDetails

app = typer.Typer(name="datasets", help="Uploaded data.")

DatasetId = Annotated[str, typer.Argument(metavar="DATASET", help="A data set's id.")]


@app.command("list")
def list_datasets(limit: Limit = None, as_json: AsJson = False) -> None:
    """List your data sets, newest first."""

    def row(dataset: "Dataset") -> dict[str, object]:
        return {
            "id": dataset.id,
            "rows": dataset.rows,
            "columns": dataset.columns,
            "classes": len(dataset.classes),
            "created": dataset.created_at,
            "name": dataset.name,
        }

    output.print_table(hypnic.Client().datasets.list(limit), row, as_json)


@app.command()
def view(id: DatasetId, as_json: AsJson = False) -> None:
    """Show one data set."""
    output.print_details(hypnic.Client().datasets.get(id), as_json)


@app.command()
def upload(
    file: Annotated[str, typer.Argument(metavar="FILE")],
    labels: Labels = None,
    label_column: LabelColumn = None,
    weights: Annotated[str | None, typer.Option(metavar="FILE", help="How much each row counts.")] = None,
    read_options: ReadOptions = None,
    as_json: AsJson = False,
) -> None:
    """Upload a file. Prints the data set's id."""
    dataset = _upload(hypnic.Client(), file, labels, label_column, read_options, weights)
    output.print_id(dataset, as_json)


@app.command()
def delete(id: DatasetId, yes: Yes = False) -> None:
    """Delete a data set. Models trained on it stay."""
    datasets = hypnic.Client().datasets
    confirm(f"Delete {datasets.get(id).name!r} for good?", yes)
    datasets.delete(id)


@contextmanager
def as_dataset(
    client: "hypnic.Client", data: str, labels: str | None, label_column: str | None, read_options: list[str] | None
) -> Iterator[str]:
    """Yield a data set's id, given that id or a file to upload. If the block fails, say how to reuse the upload."""
    if re.fullmatch(r"dataset_[0-9a-f]{20,}", data):
        if labels or label_column or read_options:
            raise typer.BadParameter("a data set has been read already, so give no --labels, --label-column or --read")
        yield data
        return

    dataset = _upload(client, data, labels, label_column, read_options)
    try:
        yield dataset.id
    except HypnicError as error:
        raise HypnicError(f"{error} The upload is kept: give {dataset.id} in place of the file.") from None


def _upload(
    client: "hypnic.Client",
    file: str,
    labels: str | None,
    label_column: str | None,
    read_options: list[str] | None,
    weights: str | None = None,
) -> "DatasetDetails":
    from hypnic.schemas.datasets import ReadingOptions

    options: dict[str, Any] = defaultdict(list)  # an option may be repeated
    for name, value in split_pairs(read_options):
        options[name.replace("-", "_")].append(value)
    check_names(options, ReadingOptions, client.datasets.option_names)
    options.setdefault("label_column", label_column)

    dataset = client.datasets.upload(file, labels, weights=weights, **options)
    report_upload(dataset)
    return dataset
