"""Printing commands' results, as tables or JSON. Nothing else goes to standard output."""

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


def print_table(items: Iterable[Item], row: Callable[[Item], Mapping[str, object]], as_json: bool) -> None:
    """Print a line for each item: aligned under headings in a terminal, and with tabs between cells in a pipe."""
    if as_json:
        _print_json([_as_dict(item) for item in items])
        return
    if not sys.stdout.isatty():
        for item in items:
            print(*map(_format, row(item).values()), sep="\t")
        return

    rows = [row(item) for item in items]
    if not rows:
        note("There are none.")
        return
    headings = [name.upper() for name in rows[0]]
    lines = [[_format(value) for value in cells.values()] for cells in rows]
    print_aligned([headings, *lines])


def print_details(item: "BaseModel", as_json: bool) -> None:
    """Print every field of one item."""
    fields = _as_dict(item)
    if as_json:
        _print_json(fields)
    else:
        print_aligned([[printable(name), _format(value)] for name, value in _flatten(fields)])


def print_id(item: Any, as_json: bool) -> None:
    """Print a new item's id alone, for a script to keep."""
    if as_json:
        print_details(item, as_json)
    else:
        print(item.id)


def format_bytes(count: int | None) -> str | None:
    from rich.filesize import decimal

    return None if count is None else decimal(count)


def _as_dict(item: "BaseModel") -> dict[str, Any]:
    from hypnic.client.replies import as_dict

    return as_dict(item)


def _print_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2))  # json.dumps escapes all that could steer a terminal


def _flatten(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yield nested fields under names such as `options.epochs` and `kinds[0]`. Empty ones are left out."""
    for name, value in fields.items():
        match value:
            case None | []:
                continue
            case dict():
                yield from _flatten(value, f"{prefix}{name}.")
            case [dict() | list(), *_]:
                for index, item in enumerate(value):
                    yield f"{prefix}{name}[{index}]", item
            case _:
                yield f"{prefix}{name}", value


def _format(value: object) -> str:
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
            shown = [_format(item) for item in items[:LONGEST_LIST]]
            if len(items) > LONGEST_LIST:
                shown.append(f"... ({len(items):,} in all)")
            return ",".join(shown)
        case dict():
            return " ".join(f"{printable(name)}={_format(item)}" for name, item in _flatten(value))
    return printable(value)


def print_aligned(lines: list[list[str]]) -> None:
    """Print lines of cells in columns. No cell is cut or folded, so an id can be copied from the narrowest terminal."""
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for *cells, last in lines:
        padded = map(set_cell_size, cells, widths)
        print("  ".join([*padded, last]).rstrip())
