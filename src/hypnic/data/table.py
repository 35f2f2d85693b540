"""A data set as the user gave it: raw values, and labels in their own spelling."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from hypnic.schemas.datasets import Reading
from hypnic.spec.column_base import MIN_ROWS
from hypnic.spec.notation import AmountNotation, DateNotation

Label = int | float | str
BLOCK_CELLS = 2**21  # how much of a table is in memory at once
_STORED_TYPES = {"uint8": "U8", "int32": "I32", "float32": "F32", "float64": "F64"}


class Array(Protocol):
    """A NumPy array, or one on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, rows: slice, /) -> NDArray[Any]: ...


def blocks(array: Array) -> Iterator[NDArray[Any]]:
    """Yield an array's rows, about BLOCK_CELLS cells at a time."""
    step = max(1, BLOCK_CELLS // max(1, math.prod(array.shape[1:])))
    return (array[start : start + step] for start in range(0, array.shape[0], step))


@dataclass(frozen=True)
class Table:
    values: Array  # [rows, columns]; uint8, float32 or float64, whichever loses nothing. NaN is a missing cell
    row_shape: tuple[int, ...]  # (28, 28) for images, (columns,) for flat rows
    column_names: tuple[str, ...] | None = None
    labels: Array | None = None  # [rows], int32 positions in `classes`
    classes: tuple[Label, ...] = ()  # sorted; all numbers or all text
    weights: Array | None = None  # [rows], float32
    words: Mapping[int, tuple[str, ...]] = field(default_factory=dict)  # a text column holds positions in its words
    kinds: Mapping[int, str] = field(default_factory=dict)  # by name, where the user or the format chose one
    notations: Mapping[int, AmountNotation | DateNotation] = field(default_factory=dict)  # of numbers that were text
    remarks: Mapping[int, tuple[str, ...]] = field(default_factory=dict)  # the words among a column's numbers
    other_columns: tuple[str | int, ...] = ()
    missing_as: tuple[str, ...] = ()
    min_category_rows: int = MIN_ROWS
    reading: Reading | None = None

    def stored(self) -> tuple[int, Iterator[bytes]]:
        """Return the size and the pieces of a safetensors file. That library's writer needs it all in memory."""
        named = {"weights": self.weights, "labels": self.labels, "values": self.values}
        arrays = {name: array for name, array in named.items() if array is not None}
        arrays = dict(sorted(arrays.items(), key=lambda item: -item[1].dtype.itemsize))  # so that all stay aligned
        entries = {}
        end = 0
        for name, array in arrays.items():
            start = end
            end += math.prod(array.shape) * array.dtype.itemsize
            dtype = _STORED_TYPES[array.dtype.name]
            entries[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [start, end]}
        header = json.dumps(entries).encode()
        header += b" " * (-len(header) % 8)
        pieces = (block.tobytes() for array in arrays.values() for block in blocks(array))
        return 8 + len(header) + end, chain([len(header).to_bytes(8, "little"), header], pieces)
