"""Writing rows, in the user's spelling, as the files that they came from."""

import csv as csv_module
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from hypnic.data.spelling import LABEL_NAMES, escaped
from hypnic.spec.layout import Layout
from hypnic.spec.transform import Transform


def csv(names: Sequence[object] | None, rows: NDArray[Any], *, header: bool = True, separator: str = ",") -> bytes:
    """Return the rows as CSV, under a header if there are names. No text in it is a formula to a spreadsheet."""
    file = io.StringIO()
    writer = csv_module.writer(file, delimiter=separator, lineterminator="\r\n")
    if header and names:
        writer.writerow(escaped(str(name)) for name in names)
    if rows.dtype.kind not in "OU":
        return file.getvalue().encode() + _numeric_lines(rows).replace(b",", separator.encode())
    writer.writerows([escaped(value) if isinstance(value, str) else value for value in row] for row in rows.tolist())
    return file.getvalue().encode()


def _numeric_lines(rows: NDArray[Any]) -> bytes:
    # JSON's lists of numbers are nearly CSV, and orjson writes them ten times as fast, in their fewest digits.
    json = orjson.dumps(np.ascontiguousarray(rows), option=orjson.OPT_SERIALIZE_NUMPY)
    blank = b'""' if rows.shape[1] == 1 else b""  # or the row would be a blank line
    lines = json[2:-2].replace(b"],[", b"\r\n").replace(b"null", blank) + b"\r\n"
    return lines.replace(b".0,", b",").replace(b".0\r", b"\r")


def fasta(rows: NDArray[Any], names: Sequence[object]) -> bytes:
    """Return the rows as FASTA, with ? for a blank."""
    sequences = ("".join(str(letter or "?") for letter in row) for row in rows.tolist())
    return "".join(f">{name}\n{sequence}\n" for name, sequence in zip(names, sequences, strict=True)).encode()


def label_name(transform: Transform) -> str:
    """Return the name of the column that holds a sample's label."""
    if transform.label_column and transform.label_column not in (transform.column_names or ()):
        return transform.label_column
    for name in transform.other_columns:
        if isinstance(name, str) and name.lower() in LABEL_NAMES:
            return name
    name = "label"
    while name in (transform.column_names or ()):
        name += "_"
    return name


def is_sequence(layout: Layout) -> bool:
    """Return whether every column holds a letter or a gap, so that a row can be written as FASTA."""
    return all(spec.words and all(map(_is_letter, spec.words)) for spec in layout.kinds)


def _is_letter(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value.isascii() and (value.isalpha() or value in "-.*")
