"""The values under a CSV file's header. np.loadtxt reads clean batches; a plain loop reads or explains the rest."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.data.files.cells import MISSING, is_number, shown
from hypnic.data.files.csv.header import Layout
from hypnic.data.files.csv.lines import Batch, Line
from hypnic.data.files.limits import check_classes
from hypnic.errors import InvalidData

_OVERFLOW = 2.0**128 - 2.0**103  # the least number that float32 rounds to infinity


class Body:
    values: NDArray[Any]  # [rows, data columns]
    codes: NDArray[np.int16]  # [rows], positions in `spellings`; empty where there is no label column

    def __init__(self, batches: Iterable[Batch], layout: Layout) -> None:
        self._layout = layout
        self._codes: dict[str, int] = {}
        self._converters: dict[int | str, Callable[[str], float]] = dict.fromkeys(layout.index, lambda _: 0)
        labels = [] if layout.label is None else [layout.label]
        self._converters |= dict.fromkeys(labels, self._code)
        data, values, codes = np.array(layout.data, np.intp), [], []
        for batch in batches:
            rows = batch.after(layout.first.number) if layout.names else batch
            if texts := rows.texts():
                block = self._read_fast(texts)
                if block is None:
                    block = np.array([self._read_line(line) for line in rows.lines()], np.float32)
                values.append(block.take(data, axis=1))
                codes.append(block[:, labels].astype(np.int16).ravel())
        if not values:
            raise InvalidData(f"The file has no rows, only the header {shown(layout.first.text)}. Add rows under it.")
        self.values, self.codes = np.concatenate(values), np.concatenate(codes)

    @property
    def spellings(self) -> list[str]:
        return list(self._codes)

    def _code(self, cell: str) -> int:
        if (spelling := cell.strip()) not in self._codes:
            if spelling in MISSING:
                raise ValueError(spelling)
            check_classes(len(self._codes))  # one to spare, for the header of a labels file
        return self._codes.setdefault(spelling, len(self._codes))

    def _read_fast(self, texts: list[str]) -> NDArray[Any] | None:
        # loadtxt takes a quote after a space as text, and lets an open quote run into the next line.
        if any('"' in text and (' "' in text or text.count('"') % 2) for text in texts):
            return None
        # Bytes parse several times faster than floats. From NumPy 2.3, what is not a byte fails and is not rounded.
        for dtype in (np.uint8, np.float32):
            with suppress(ValueError), np.errstate(over="ignore"):
                block = np.loadtxt(
                    texts, dtype, comments=None, delimiter=",", quotechar='"', converters=self._converters, ndmin=2
                )
                if block.shape == (len(texts), self._layout.width) and np.isfinite(block).all():
                    return block
        return None

    def _read_line(self, line: Line) -> list[float]:
        cells = line.cells()
        if len(cells) != self._layout.width:
            line.refuse_other_separators(max(cells, key=len))
            raise InvalidData(
                f"Line {line.number} has {len(cells):,} columns, but line {self._layout.first.number} has "
                f"{self._layout.width:,}. Give every line the same columns, and remove any title or notes."
            )
        row = []
        for column, cell in enumerate(cells):
            try:
                row.append(self._converters.get(column, _number)(cell))
            except ValueError:
                line.refuse_other_separators(cell)
                raise InvalidData(
                    f"Line {line.number}, column {column + 1} has {shown(cell)}, {self._fault(line, column, cell)}."
                ) from None
        return row

    def _fault(self, line: Line, column: int, cell: str) -> str:
        if column == self._layout.label:
            return "a missing label. Give every row a label, and rename a class that is spelled this way"
        if cell in MISSING:
            fault = "a missing value. Fill it in, or remove its row or column"
        elif is_number(cell):
            fault = "which is not a finite number within float32's range of ±3.4e38. Replace it, or remove the row"
        else:
            fault = "which is not a number. Correct it, remove the column, or give the column as label_column"
        if line == self._layout.first:
            return f"{fault}. If the line is a header, give every column a name that is not a number"
        return fault


def _number(cell: str) -> float:
    if not (is_number(cell) and abs(value := float(cell)) < _OVERFLOW):
        raise ValueError(cell)
    return value
