"""A CSV file as rows or as labels."""

from contextlib import closing
from itertools import islice
from typing import IO

import numpy as np

from hypnic.data.files import labels
from hypnic.data.files.cells import is_label_name, is_name, is_number, listed, shown
from hypnic.data.files.content import Content
from hypnic.data.files.csv.body import Body
from hypnic.data.files.csv.header import Layout, ambiguous, find_layout
from hypnic.data.files.csv.lines import Line, batches
from hypnic.errors import InvalidData


def read_content(stream: IO[bytes], label_column: str | None) -> Content:
    layout = find_layout(*_opening(stream), label_column)
    if name := next(filter(is_label_name, layout.data_names or ()), None):
        raise InvalidData(
            f"The column {shown(name)} looks like labels, and would be learned as data. "
            "Give it as label_column, remove it, or rename it if it is data."
        )
    body = _body(stream, layout)
    if not layout.names:
        # pandas' header for two columns, unless the data is binary
        if layout.first.cells() == ["0", "1"] and not np.isin(body.values, (0, 1)).all():
            raise ambiguous(layout.first)
        if layout.label is not None and _starts_with_name(body):
            raise ambiguous(layout.first)
    found = None if layout.label is None else labels.from_text(body.codes, body.spellings)
    return Content(body.values, layout.data_names, found)


def read_labels(stream: IO[bytes], rows: int) -> labels.Labels:
    first, second = _opening(stream)
    cells = first.cells()
    if len(cells) == 1:
        body = _body(stream, Layout(first, 1, label=0))
        # Above text labels, a header shows only as one line too many, whose text does not recur as theirs does.
        spare = len(body.codes) == rows + 1 and is_name(cells[0]) and len(body.spellings) <= rows
        header = _starts_with_name(body) or (spare and body.codes[1:].all())
        return labels.from_text(body.codes[int(header) :], body.spellings)
    if len(cells) == 2 and not cells[0]:  # a pandas Series with its index
        body = _body(stream, Layout(first, 2, tuple(cells), label=1))
        return labels.from_text(body.codes, body.spellings)
    if any(map(is_label_name, cells)):
        raise InvalidData(f"It has the columns {listed(cells)}. Keep the labels alone, in the order of the rows.")
    layout = find_layout(first, second, None)
    return labels.from_array(_body(stream, layout).values, layout.data_names)


def _opening(stream: IO[bytes]) -> tuple[Line, list[str]]:
    """The first line, and the cells of the second."""
    with closing(batches(stream)) as source:
        lines = list(islice((line for batch in source for line in batch.lines()), 2))
    if not lines:
        raise InvalidData("The file has no rows, only blank lines. Send at least one row.")
    if len(cells := lines[0].cells()) == 1:
        lines[0].refuse_other_separators(cells[0])
    return lines[0], lines[1].cells() if lines[1:] else []


def _body(stream: IO[bytes], layout: Layout) -> Body:
    with closing(batches(stream)) as source:
        return Body(source, layout)


def _starts_with_name(body: Body) -> bool:
    """Whether the first label reads as the name of its column."""
    first, *others = body.spellings
    once = bool(others and body.codes[1:].all())
    return once and (is_label_name(first) or (is_name(first) and all(map(is_number, others))))
