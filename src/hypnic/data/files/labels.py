"""Labels as positions in a sorted list of classes, each in the user's spelling."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.files.cells import MISSING, shown
from hypnic.data.files.limits import check_classes
from hypnic.data.table import Label
from hypnic.errors import InvalidData

_LARGEST = 2**63 - 1  # JSON writers and databases stop at 64 bits
# How programs write numbers: 3, 3.0, 3.000e+00. People write 007, +1 and 1e3, and mean them as names.
_PRINTED = re.compile(r"-?(0|[1-9]\d{0,18})(\.\d{1,30}(e[+-]\d\d)?)?", re.ASCII)


class Labels(NamedTuple):
    codes: NDArray[np.int32]  # [rows], positions in `classes`
    classes: tuple[Label, ...]


def from_array(array: NDArray[Any], names: Sequence[str] | None = None) -> Labels:
    """One value a row, or a one-hot matrix whose columns may have `names`."""
    matrix = array.reshape(len(array), -1)
    if matrix.shape[1] > 1:
        column = _hot_positions(matrix)
        return from_text(column, names) if names else from_array(column)
    column = matrix[:, 0]
    if column.dtype.kind in "SU":
        return _from_strings(column)
    if column.dtype.kind == "f" and not (known := np.isfinite(column)).all():
        raise _missing(~known, str(column[known.argmin()]))
    distinct = np.unique(column)
    check_classes(len(distinct))
    return Labels(np.searchsorted(distinct, column).astype(np.int32), tuple(map(_number, distinct)))


def from_text(codes: NDArray[Any], spellings: Sequence[str]) -> Labels:
    """Labels from a file with no types: numbers if that loses nothing, else text. `codes` point into `spellings`."""
    used = np.unique(codes)
    check_classes(len(used))
    texts = [spellings[code] for code in used]
    numbers = [number for text in texts if (number := _parsed(text)) is not None]
    classes: Sequence[Any] = numbers if len(set(numbers)) == len(texts) else texts
    return _sorted(codes, used, classes)


def _sorted(codes: NDArray[Any], used: NDArray[Any], classes: Sequence[Any]) -> Labels:
    order = sorted(range(len(classes)), key=classes.__getitem__)
    ranks = np.zeros(used.max() + 1, np.int32)
    ranks[used[order]] = range(len(order))
    return Labels(ranks[codes], tuple(classes[position] for position in order))


def _from_strings(column: NDArray[Any]) -> Labels:
    distinct = np.unique(column)
    check_classes(len(distinct))
    # Decoded here because NumPy lets through code points that are not text.
    little = distinct.astype(distinct.dtype.newbyteorder("<"))
    encoding = "utf-32-le" if column.dtype.kind == "U" else "utf-8"
    try:
        texts = [raw.tobytes().decode(encoding).rstrip("\0") for raw in little[:, None]]
    except UnicodeDecodeError:
        raise InvalidData("The labels are not valid Unicode. Save them with .astype(str), or as numbers.") from None
    codes = np.searchsorted(distinct, column)
    for code, text in enumerate(texts):
        if text.strip() in MISSING:
            raise _missing(codes == code, text)
        if "\0" in text:
            raise InvalidData(f"The label {shown(text)} holds a NUL character, which cannot be stored. Remove it.")
    return _sorted(codes, np.arange(len(texts)), texts)


def _hot_positions(matrix: NDArray[Any]) -> NDArray[np.intp]:
    good = np.zeros(len(matrix), bool)
    if matrix.dtype.kind not in "SU":
        good = (np.count_nonzero(matrix, axis=1) == 1) & (matrix == 1).any(axis=1)
    if not good.all():
        raise InvalidData(
            f"The labels have {matrix.shape[1]:,} columns, but row {good.argmin() + 1} is not one-hot. "
            "Give one label a row, or rows of zeros with a single 1."
        )
    return np.asarray(matrix.argmax(axis=1))


def _number(value: Any) -> int | float:
    if isinstance(value, np.floating) and not (value.is_integer() and abs(float(value)) <= _LARGEST):
        return float(str(value))  # float32's 0.1 stays 0.1
    return int(value)


def _parsed(text: str) -> int | float | None:
    if not _PRINTED.fullmatch(text):
        return None
    if (exact := Decimal(text)) == int(exact) and abs(exact) <= _LARGEST:
        return int(exact)
    return float(text) if str(float(text)) == text else None


def _missing(rows: NDArray[np.bool], spelling: str) -> InvalidData:
    return InvalidData(
        f"The label of row {rows.argmax() + 1} is missing: it is {shown(spelling)}. "
        "Give every row a label, and rename a class that is spelled this way."
    )
