"""The commands that call a model: `hypnic sample`, `impute`, `classify` and the like."""

import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import hypnic
from hypnic.cli.commands.arguments import ModelId, Seed, split_pairs
from hypnic.client import files
from hypnic.client.formats import MEDIA_TYPES, Call, Format
from hypnic.client.terminal import note, printable
from hypnic.errors import HypnicError

app = typer.Typer()

Rows = Annotated[str, typer.Argument(metavar="FILE", help="Rows, in any format that uploads take; - is stdin.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Where to write.", show_default="standard output")
]
OutputFormat = Annotated[
    Format | None, typer.Option("--format", "-f", show_default="as the output's name ends, or csv")
]
Across = Annotated[int | None, typer.Option(help="Images in each line of a PNG.")]
Steps = Annotated[int | None, typer.Option(help="Gibbs steps.", show_default="the model's")]


@app.command()
def sample(
    model: ModelId,
    count: Annotated[int, typer.Option("--count", "-n", help="How many rows.")] = 16,
    label: Annotated[str | None, typer.Option(help="Only rows of this label.")] = None,
    clamp: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Hold a named column still. Repeatable.")
    ] = None,
    steps: Steps = None,
    temperature: Annotated[float | None, typer.Option(help="Lower gives more typical rows.", show_default="1")] = None,
    probabilities: Annotated[
        bool | None, typer.Option("--probabilities/--states", help="What a cell holds.", show_default="to suit it")
    ] = None,
    seed: Seed = None,
    output: Output = None,
    format: OutputFormat = None,
    across: Across = None,
) -> None:
    """Draw new rows."""
    options: dict[str, Any] = {
        "count": count,
        "label": label,
        "clamp": dict(split_pairs(clamp)) or None,
        "steps": steps,
        "temperature": temperature,
        "seed": seed,
        "across": across,
    }
    if probabilities is not None:
        options["output"] = "probabilities" if probabilities else "states"
    _call_model("sample", model, None, output, format, options)


@app.command()
def reconstruct(
    model: ModelId, rows: Rows, output: Output = None, format: OutputFormat = None, across: Across = None
) -> None:
    """Pass rows up to the top hidden layer and down again."""
    _call_model("reconstruct", model, rows, output, format, {"across": across})


@app.command()
def impute(
    model: ModelId,
    rows: Rows,
    steps: Steps = None,
    seed: Seed = None,
    output: Output = None,
    format: OutputFormat = None,
    across: Across = None,
) -> None:
    """Fill in the missing cells of rows."""
    _call_model("impute", model, rows, output, format, {"steps": steps, "seed": seed, "across": across})
    with suppress(HypnicError):  # a key that can only serve may not look
        left_out = hypnic.Client().models.get(model).transform.other_columns
        if left_out:
            note(f"The rows are in their order, without the columns that the model has not learned: {left_out[:20]}")


@app.command()
def encode(model: ModelId, rows: Rows, output: Output = None, format: OutputFormat = None) -> None:
    """Give each row's features: its top hidden layer."""
    _call_model("encode", model, rows, output, format, {})


@app.command()
def classify(model: ModelId, rows: Rows, output: Output = None, format: OutputFormat = None) -> None:
    """Give each row's label, and each label's probability."""
    _call_model("classify", model, rows, output, format, {})


@app.command()
def score(model: ModelId, rows: Rows, output: Output = None, format: OutputFormat = None) -> None:
    """Give each row's free energy. The lower it is, the more familiar the row."""
    _call_model("score", model, rows, output, format, {})


def _call_model(
    call: Call, model: str, rows: str | None, output: Path | None, format: Format | None, options: dict[str, Any]
) -> None:
    """Make one call, and write its answer to a file or to standard output."""
    format = format or _format_of(output)
    if _is_same_file(rows, output):
        raise typer.BadParameter("the answer would replace the rows, so name another file", param_hint="--output")
    to_terminal = output is None and sys.stdout.isatty()
    if to_terminal and format in ("npy", "png"):
        raise typer.BadParameter(f"a terminal cannot show {format}: name a file with --output", param_hint="--format")

    destination = files.write_atomically(output) if output else nullcontext(sys.stdout.buffer)
    with destination as file:
        answer = hypnic.Client().model(model).render(call, format, rows, **options)
        if to_terminal:
            for line in answer.content.decode().splitlines():
                print(printable(line))
        else:
            file.write(answer.content)
            if format == "json":
                file.write(b"\n")

    if answer.seed is not None and options.get("seed") is None:
        note(f"To get the same again, add --seed {answer.seed}")


def _format_of(output: Path | None) -> Format:
    """Return the format that the output's name ends in."""
    if output is None:
        return "csv"
    for format in MEDIA_TYPES:
        if output.suffix.lower() == f".{format}":
            return format
    endings = ", ".join(f".{format}" for format in MEDIA_TYPES)
    raise typer.BadParameter(f"give --format, or end the name in one of {endings}", param_hint="--output")


def _is_same_file(rows: str | None, output: Path | None) -> bool:
    if rows is None or rows == "-" or output is None:
        return False
    return output.is_file() and output.samefile(rows)
