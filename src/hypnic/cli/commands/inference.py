"""The commands that call a model: `hypnic sample`, `impute`, `classify` and the like."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Annotated, Any

import typer

import hypnic
from hypnic.cli.commands.arguments import ModelId, Seed, parse_fields, split_pairs
from hypnic.client import files
from hypnic.client.formats import MEDIA_TYPES, TEXT_FORMATS, Call, Format, format_of
from hypnic.client.terminal import describe_unknown_cells, note, printable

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
AnswerOnly = Annotated[bool, typer.Option("--answer-only", help="Leave out the columns that are not the answer.")]
ReadOptions = Annotated[
    list[str] | None,
    typer.Option("--read", "-r", metavar="NAME=VALUE", help="How to read the file, such as header=true. Repeatable."),
]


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
    answer_only: AnswerOnly = False,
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
        "answer_only": answer_only or None,
    }
    if probabilities is not None:
        options["output"] = "probabilities" if probabilities else "states"
    _call_model("sample", model, None, output, format, options)


@app.command()
def reconstruct(
    model: ModelId,
    rows: Rows,
    output: Output = None,
    format: OutputFormat = None,
    across: Across = None,
    answer_only: AnswerOnly = False,
    read_options: ReadOptions = None,
) -> None:
    """Pass rows up to the top hidden layer and down again."""
    options = {"across": across, **_file_options(answer_only, read_options)}
    _call_model("reconstruct", model, rows, output, format, options)


@app.command()
def impute(
    model: ModelId,
    rows: Rows,
    steps: Steps = None,
    seed: Seed = None,
    expected: Annotated[bool, typer.Option("--expected", help="Give expected values, such as 0.7 for 0 or 1.")] = False,
    output: Output = None,
    format: OutputFormat = None,
    across: Across = None,
    answer_only: AnswerOnly = False,
    read_options: ReadOptions = None,
) -> None:
    """Fill in the missing cells of rows."""
    options = {"steps": steps, "seed": seed, "expected": expected or None, "across": across}
    _call_model("impute", model, rows, output, format, options | _file_options(answer_only, read_options))


@app.command()
def encode(
    model: ModelId, rows: Rows, output: Output = None, format: OutputFormat = None, read_options: ReadOptions = None
) -> None:
    """Give each row's features: its top hidden layer."""
    _call_model("encode", model, rows, output, format, _file_options(False, read_options))


@app.command()
def classify(
    model: ModelId,
    rows: Rows,
    output: Output = None,
    format: OutputFormat = None,
    answer_only: AnswerOnly = False,
    read_options: ReadOptions = None,
) -> None:
    """Give each row's label, and each label's probability."""
    _call_model("classify", model, rows, output, format, _file_options(answer_only, read_options))


@app.command()
def score(
    model: ModelId,
    rows: Rows,
    output: Output = None,
    format: OutputFormat = None,
    answer_only: AnswerOnly = False,
    read_options: ReadOptions = None,
) -> None:
    """Give each row's free energy. The lower it is, the more familiar the row."""
    _call_model("score", model, rows, output, format, _file_options(answer_only, read_options))


def _file_options(answer_only: bool, read_options: list[str] | None) -> dict[str, Any]:
    return {"answer_only": answer_only or None, **parse_fields(read_options)}


def _call_model(
    call: Call, model: str, rows: str | None, output: Path | None, format: Format | None, options: dict[str, Any]
) -> None:
    """Make a call, and write its answer to a file or to standard output."""
    format = format or _format_of(output)
    if _is_same_file(rows, output):
        raise typer.BadParameter("the answer would replace the rows, so name another file", param_hint="--output")
    to_terminal = output is None and sys.stdout.isatty()
    if to_terminal and format not in TEXT_FORMATS:
        raise typer.BadParameter(f"a terminal cannot show {format}: name a file with --output", param_hint="--format")

    destination: AbstractContextManager[IO[bytes]] = nullcontext(sys.stdout.buffer)
    if output:
        destination = files.write_atomically(output)
    elif to_terminal:
        destination = _shown_afterwards()
    with destination as file:
        saved = hypnic.Client().model(model).save(call, file, rows, format=format, **options)
        if format == "json":
            file.write(b"\n")

    if saved.unknown_cells:
        note(describe_unknown_cells(saved.unknown_cells))
    if saved.seed is not None and options.get("seed") is None:
        note(f"To get the same again, add --seed {saved.seed}")


@contextmanager
def _shown_afterwards() -> Iterator[IO[bytes]]:
    """Yield a file, and then print its lines so that they cannot steer the terminal."""
    with TemporaryFile() as file:
        yield file
        file.seek(0)
        for line in file:
            cells = line.decode().rstrip("\r\n").split("\t")
            print(*map(printable, cells), sep="\t")


def _format_of(output: Path | None) -> Format:
    """Return the format that the output's name ends in."""
    format = format_of(output) if output else "csv"
    if format is None:
        endings = ", ".join(f".{format}" for format in MEDIA_TYPES)
        raise typer.BadParameter(f"give --format, or end the name in one of {endings}", param_hint="--output")
    return format


def _is_same_file(rows: str | None, output: Path | None) -> bool:
    if rows is None or rows == "-" or output is None:
        return False
    return output.is_file() and output.samefile(rows)
