"""The arguments and options that several commands take."""

import json
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from pydantic import BaseModel


def _check_alias(name: str | None) -> str | None:
    """Refuse a bad alias at once, since the server would see it only after the training."""
    from hypnic.schemas import aliases

    if name is not None and not aliases.is_alias(name):
        raise typer.BadParameter(aliases.RULE)
    return name


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, with every field.")]
Limit = Annotated[int | None, typer.Option("--limit", "-L", min=1, help="Only the newest so many.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
JobId = Annotated[str, typer.Argument(metavar="JOB", help="A job's id.")]
ModelId = Annotated[str, typer.Argument(metavar="MODEL", help="A model's id, an alias, or the id of its job.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.", show_default="a new one")]
AliasOption = Annotated[
    str | None,
    typer.Option(
        "--name", metavar="ALIAS", callback=_check_alias, help="A name for the model, such as digits@production."
    ),
]
Labels = Annotated[str | None, typer.Option(metavar="FILE", help="One label for each row.")]
LabelColumn = Annotated[str | None, typer.Option(metavar="NAME", help="Or the column that holds the labels.")]
ReadOptions = Annotated[
    list[str] | None,
    typer.Option("--read", "-r", metavar="NAME=VALUE", help="How to read the file, such as drop=notes. Repeatable."),
]
JobOptions = Annotated[
    list[str] | None,
    typer.Option("--set", "-s", metavar="NAME=VALUE", help="Any option of the job, such as sampler=pcd. Repeatable."),
]


def split_pairs(arguments: list[str] | None) -> list[tuple[str, str]]:
    """Split each NAME=VALUE argument at its first `=`."""
    pairs = []
    for argument in arguments or []:
        if "=" not in argument:
            raise typer.BadParameter(f"write NAME=VALUE, not {argument!r}")
        name, _, value = argument.partition("=")
        pairs.append((name, value))
    return pairs


def parse_fields(arguments: list[str] | None) -> dict[str, Any]:
    """Return a request's fields from NAME=VALUE arguments. A value that is not JSON is text."""
    fields = {}
    for name, text in split_pairs(arguments):
        field = name.replace("-", "_")
        fields[field] = _parse_sizes(text) if field == "hidden" else _parse_value(text)
    return fields


def check_names(names: Iterable[str], schema: type["BaseModel"], ask_server: Callable[[], set[str]]) -> None:
    """Refuse a misspelt option before a long upload. The server is asked about any that is not in our own schema."""
    unknown = set(names) - schema.model_fields.keys()
    if not unknown:
        return
    accepted = ask_server()
    unknown -= accepted
    if unknown:
        raise typer.BadParameter(f"{min(unknown)!r} is none of {', '.join(sorted(accepted))}")


def confirm(question: str, yes: bool) -> None:
    """Ask a person before going on. A script is not asked."""
    if not yes and sys.stdin.isatty():
        typer.confirm(question, abort=True, err=True)


def _parse_sizes(text: str) -> list[int]:
    sizes = text.strip("[]").split(",")
    if not all(size.strip().isdecimal() for size in sizes):
        raise typer.BadParameter("write whole numbers between commas, such as 500,500,2000", param_hint="hidden")
    return [int(size) for size in sizes]


def _parse_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
