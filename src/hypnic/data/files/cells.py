"""What a piece of a user's text stands for, and how to quote it in a message."""

import re
from collections.abc import Sequence

from hypnic.errors import InvalidData

MISSING = frozenset({"", "?", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"})
_LABEL_NAMES = frozenset({"label", "labels", "class", "target"})
# Narrower than float(), which also takes "1_000".
_NUMBER = re.compile(r"[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf|infinity)", re.ASCII | re.IGNORECASE)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_name(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def is_label_name(cell: str) -> bool:
    return cell.lower() in _LABEL_NAMES


def label_position(label_column: str, width: int) -> int | None:
    """The column that `label_column` counts to, or None if it is a name."""
    if not re.fullmatch(r"-?[0-9]{1,18}", label_column):
        return None
    if not -width <= int(label_column) < width:
        raise InvalidData(f"There is no column {label_column}. Give label_column a position from 0 to {width - 1}.")
    return int(label_column) % width


def no_header(label_column: str) -> InvalidData:
    return InvalidData(
        f"The file has no header, so no column is named {shown(label_column)}. "
        "Give label_column a position: 0 is the first column and -1 the last."
    )


def shown(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else f"{cell[:40]}...")


def listed(cells: Sequence[str]) -> str:
    return ", ".join(map(shown, cells[:10])) + (f" and {len(cells) - 10:,} more" if len(cells) > 10 else "")
