"""Writing rows, in the user's spelling, as the files that they came from."""

import csv as csv_module
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from hypnic.data.spelling import escaped
from hypnic.spec.layout import Layout


def csv(names: Sequence[object] | None, rows: NDArray[Any], *, header: bool = True) -> bytes:
    """Return the rows as CSV, under a header if there are names. No text in it is a formula to a spreadsheet."""
    file = io.StringIO()
    writer = csv_module.writer(file, lineterminator="\r\n")
    if header and names:
        writer.writerow(escaped(str(name)) for name in names)
    if rows.dtype.kind not in "OU":
        return file.getvalue().encode() + _numeric_lines(rows)
    writer.writerows([escaped(value) if isinstance(value, str) else value for value in row] for row in rows.tolist())
    return file.getvalue().encode()


def _numeric_lines(rows: NDArray[Any]) -> bytes:
    # JSON's lists of numbers are nearly CSV, and orjson writes them ten times as fast, in their fewest digits.
    json = orjson.dumps(np.ascontiguousarray(rows), option=orjson.OPT_SERIALIZE_NUMPY)
    lines = json[2:-2].replace(b"],[", b"\r\n") + b"\r\n"
    return lines.replace(b".0,", b",").replace(b".0\r", b"\r")


def fasta(rows: NDArray[Any], *, start: int = 0) -> bytes:
    """Return the rows as FASTA. The sequences are named by their numbers, from `start` + 1."""
    return "".join(f">{number}\n{''.join(row)}\n" for number, row in enumerate(rows.tolist(), start + 1)).encode()


def is_sequence(layout: Layout) -> bool:
    """Return whether every column holds a letter or a gap, so that a row can be written as FASTA."""
    return all(spec.words and all(map(_is_letter, spec.words)) for spec in layout.kinds)


def _is_letter(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value.isascii() and (value.isalpha() or value in "-.*")
