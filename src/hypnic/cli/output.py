"""Commands' results, as tables or JSON. They alone go to standard output."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from hypnic.client.terminal import note, printable

if TYPE_CHECKING:
    from pydantic import BaseModel

Item = TypeVar("Item", bound="BaseModel")

LONGEST_LIST = 20


def table(items: Iterable[Item], row: Callable[[Item], Mapping[str, object]], as_json: bool) -> None:
    """Aligned under headings for a person; for a pipe, cells between tabs."""
    if as_json:
        print(json.dumps([item.model_dump(mode="json") for item in items], indent=2))
    elif not sys.stdout.isatty():
        for item in items:
            print(*map(_cell, row(item).values()), sep="\t")
    elif rows := [row(item) for item in items]:
        _align([[name.upper() for name in rows[0]], *([_cell(cell) for cell in each.values()] for each in rows)])
    else:
        note("There are none.")


def details(item: "BaseModel", as_json: bool) -> None:
    if as_json:
        print(json.dumps(item.model_dump(mode="json"), indent=2))
    else:
        _align([[printable(name), _cell(value)] for name, value in _fields(item.model_dump(), "")])


def made(item: Any, as_json: bool) -> None:
    """Just its id, for a script to keep."""
    if as_json:
        details(item, as_json)
    else:
        print(item.id)


def size(count: int | None) -> str | None:
    from rich.filesize import decimal

    return None if count is None else decimal(count)


def _fields(record: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        elif value and isinstance(value, list) and isinstance(value[0], dict | list):
            yield from ((f"{prefix}{name}[{number}]", each) for number, each in enumerate(value))
        elif value not in (None, []):
            yield f"{prefix}{name}", value


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.6g}"
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M}"
        case [*items]:
            more = [f"... ({len(items):,} in all)"] * (len(items) > LONGEST_LIST)
            return ",".join([*map(_cell, items[:LONGEST_LIST]), *more])
        case dict():
            return " ".join(f"{name}={_cell(cell)}" for name, cell in _fields(value, ""))
    return printable(value)


def _align(lines: list[list[str]]) -> None:
    """No cell is ever cut or folded, so that an id can be copied from the narrowest terminal."""
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for *cells, last in lines:
        print("  ".join([*map(set_cell_size, cells, widths), last]).rstrip())
