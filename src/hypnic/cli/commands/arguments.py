"""The arguments and options that several commands take."""

import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from pydantic import BaseModel


def _alias(name: str | None) -> str | None:
    """Checked at once, since the server would see it only after the training."""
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
Name = Annotated[
    str | None, typer.Option(metavar="ALIAS", callback=_alias, help="A name for the model, such as digits@production.")
]
Labels = Annotated[str | None, typer.Option(metavar="FILE", help="One label for each row.")]
LabelColumn = Annotated[str | None, typer.Option(metavar="NAME", help="Or the column that holds the labels.")]
Reading = Annotated[
    list[str] | None,
    typer.Option("--read", "-r", metavar="NAME=VALUE", help="How to read the file, such as drop=notes. Repeatable."),
]
Options = Annotated[
    list[str] | None,
    typer.Option("--set", "-s", metavar="NAME=VALUE", help="Any option of the job, such as sampler=pcd. Repeatable."),
]


def pairs(given: list[str] | None) -> list[tuple[str, str]]:
    for pair in given or []:
        if "=" not in pair:
            raise typer.BadParameter(f"write NAME=VALUE, not {pair!r}")
    return [(name, value) for name, _, value in (pair.partition("=") for pair in given or [])]


def named(given: list[str] | None, names: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs whose names are among these. A slip is caught here, before a large upload and not after it."""
    known, found = sorted(names), [(name.replace("-", "_"), value) for name, value in pairs(given)]
    for name, _ in found:
        if name not in known:
            raise typer.BadParameter(f"{name!r} is none of {', '.join(known)}")
    return found


def fields(given: list[str] | None, request: type["BaseModel"], **flags: Any) -> dict[str, Any]:
    """A request's fields, from the flags that were given and NAME=VALUE pairs. A value that is not JSON is text."""
    chosen = {name: value for name, value in flags.items() if value is not None}
    return chosen | {
        name: _value(name, text) for name, text in named(given, request.model_fields.keys() - chosen.keys())
    }


def confirm(question: str, yes: bool) -> None:
    """A script is not asked."""
    if not yes and sys.stdin.isatty():
        typer.confirm(question, abort=True, err=True)


def _value(name: str, text: str) -> Any:
    if name == "hidden":
        sizes = text.strip("[]").split(",")
        if not all(size.strip().isdecimal() for size in sizes):
            raise typer.BadParameter("write whole numbers between commas, such as 500,500,2000", param_hint="hidden")
        return [int(size) for size in sizes]
    try:
        return json.loads(text)
    except ValueError:
        return text
