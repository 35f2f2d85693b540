"""Rows in the user's spelling, as the files that they came from."""

import csv as csv_module
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from hypnic.data.spelling import escaped
from hypnic.spec.columns import Binary, Categorical
from hypnic.spec.layout import Layout


def csv(names: Sequence[object] | None, rows: NDArray[Any], *, header: bool = True) -> bytes:
    """With no header if there are no names. No text in it is a formula to a spreadsheet."""
    writer = csv_module.writer(file := io.StringIO(), lineterminator="\r\n")
    if header and names:
        writer.writerow(escaped(str(name)) for name in names)
    if rows.dtype.kind in "OU":
        writer.writerows([escaped(cell) if isinstance(cell, str) else cell for cell in row] for row in rows.tolist())
        return file.getvalue().encode()
    # JSON's lists of numbers are nearly CSV, and orjson writes them ten times as fast, in their fewest digits.
    text = orjson.dumps(np.ascontiguousarray(rows), option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].replace(b"],[", b"\r\n")
    return file.getvalue().encode() + (text + b"\r\n").replace(b".0,", b",").replace(b".0\r", b"\r")


def is_sequence(layout: Layout) -> bool:
    """Whether every column holds a letter or a gap."""
    return all(
        isinstance(run, Binary | Categorical) and all(_is_letter(value) for value in run.values) for run in layout.kinds
    )


def _is_letter(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value.isascii() and (value.isalpha() or value in "-.*")


def fasta(rows: NDArray[Any], *, start: int = 0) -> bytes:
    """The sequences are named by their numbers, from `start` + 1."""
    return "".join(f">{number}\n{''.join(row)}\n" for number, row in enumerate(rows.tolist(), start + 1)).encode()
